"""What the board's registers promise of its windows, its reset, its loopback and its counters."""

import pytest

from goldwire.board import Board, BoardError
from goldwire.flow import Attr, Item, Output, Rule
from goldwire.regs import board as regs
from goldwire.regs.board import Window
from tests.board.command import PATIENCE_S

pytestmark = pytest.mark.rtl
CORE = "flow"

FRAME_WINDOW_BYTES = 2048
ETHER_TYPE = 0x88B5
FRAME = bytes.fromhex(f"020000000009 020000000008 {ETHER_TYPE:x}") + bytes(range(86))


@pytest.fixture
def board(simulated):
    with Board(simulated.port, timeout_s=PATIENCE_S) as opened:
        yield opened


def can_read(board, address):
    try:
        board.bridge.read(address, 4)
    except BoardError as error:
        assert "nothing at address" in str(error)
        return False
    return True


def can_write(board, address):
    try:
        board.bridge.write(address, bytes(4))
        board.bridge.flush()
    except BoardError as error:
        assert "nothing at address" in str(error)
        return False
    return True


def counted(board):
    return {name: count for name, count in board.counters().items() if count}


def generate(board, frames):
    board.bridge.write(Window.GENERATOR, FRAME)
    board.registers.set(regs.GENERATOR_FRAME, last_byte=len(FRAME) - 1)
    board.registers.set(regs.GENERATOR_COUNT, frames=frames)
    board.bridge.flush()


@pytest.mark.parametrize(
    ("window", "size", "reads", "writes"),
    [
        (Window.GENERATOR, FRAME_WINDOW_BYTES, False, True),
        (Window.CAPTURE, FRAME_WINDOW_BYTES, True, False),
        (Window.MEMORY, 65536, True, True),
    ],
)
def test_a_window_answers_from_its_first_word_to_its_last(board, window, size, reads, writes):
    for address in (window, window + size - 4):
        assert (can_read(board, address), can_write(board, address)) == (reads, writes)
    assert not can_read(board, window + size)
    assert not can_write(board, window + size)


def test_a_held_core_is_out_of_reach_and_counts_nothing(simulated, board):
    assert can_read(board, Window.FLOW)
    board.registers.set(regs.CONTROL, hold=True)
    assert not can_read(board, Window.FLOW)
    simulated.send(FRAME)
    assert simulated.settle() == []
    board.registers.set(regs.CONTROL, hold=False)
    assert can_read(board, Window.FLOW)
    assert counted(board) == {}


def test_loopback_takes_effect_only_during_hold(simulated, board):
    board.registers.set(regs.CONTROL, loopback=True)
    generate(board, 1)
    assert [frame.data for frame in simulated.settle()] == [FRAME]

    board.reset_core(loopback=True)
    generate(board, 2)
    assert simulated.settle() == []
    assert counted(board) == {"generated": 3, "tx_frames": 3, "rx_frames": 2, "to_core": 2}


def test_the_first_good_frame_of_the_awaited_type_is_captured(simulated, board):
    board.registers.set(regs.CAPTURE, ether_type=ETHER_TYPE, armed=True)
    board.bridge.flush()
    simulated.send(FRAME[:13] + b"\xb4" + FRAME[14:70])
    simulated.settle()
    assert board.registers.get(regs.CAPTURE)["armed"]

    simulated.send(FRAME)
    simulated.send(FRAME[:14] + bytes(60))
    simulated.settle()
    assert not board.registers.get(regs.CAPTURE)["armed"]
    assert board.registers.get(regs.CAPTURE_STATUS)["length"] == len(FRAME)
    assert board.bridge.read(Window.CAPTURE, len(FRAME)) == FRAME


def test_each_frame_through_the_core_counts_once(simulated, board):
    board.open_pipeline().create(Rule(0, Attr(transfer=True), [Item("eth")], [Output(0)]))
    board.bridge.flush()
    frames = [FRAME, FRAME[:60], FRAME[:65]]
    for frame in frames:
        simulated.send(frame)
    assert [frame.data for frame in simulated.settle()] == frames
    assert counted(board) == dict.fromkeys(["rx_frames", "to_core", "from_core", "tx_frames"], 3)
