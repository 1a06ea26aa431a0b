"""The serial bridge at its pins, under `Board` and under raw bytes."""

from random import Random

import pytest
import serial

from goldwire.board import Board, BoardError
from goldwire.board.device import DEFAULT_BAUD
from goldwire.board.framing import END, frame, unframe
from goldwire.regs.board import SerialHeader, SerialOpcode, SerialResult, Window
from goldwire_tb.board.simulated import SimulatedBoard
from tests.board.command import BOARD_ADDRESS, BOARD_MAC, PATIENCE_S, run

pytestmark = pytest.mark.rtl
CORE = "bare"


@pytest.fixture
def board(simulated):
    with Board(simulated.port, timeout_s=PATIENCE_S) as opened:
        yield opened


def write_request(opcode=SerialOpcode.WRITE, words=1, data=b"evil"):
    header = SerialHeader(opcode, 7, words, Window.MEMORY, first_keep=15, last_keep=15)
    return frame(header.pack() + data)


def test_info_names_the_design(simulated):
    report = run("info", port=simulated.port)
    for fact in ("ECPIX-5", "bare, at 50 MHz", "64 KiB", f"{BOARD_ADDRESS} at {BOARD_MAC}"):
        assert fact in report


def test_the_bitstreams_own_baud_rate_works():
    with (
        SimulatedBoard(CORE, baud=DEFAULT_BAUD) as simulated,
        Board(simulated.port, timeout_s=PATIENCE_S) as board,
    ):
        assert board.memory.size == 65536


def test_memtest_passes(simulated):
    assert run("memtest", "--bytes", 530, port=simulated.port).count("passed") == 3


def test_writes_of_any_alignment_and_content_change_only_their_bytes(board):
    random, size = Random(1), 160
    start, expected = board.memory.size - size, bytearray(size)
    board.memory.write(start, bytes(size))
    contents = [b"\xc0\xdb\xdc\xdd" * 2, b"\xee" * 70, b"head" + bytes(61) + b"tail", b"x", b""]
    for data in contents * 4:
        offset = random.randrange(size - len(data) + 1)
        board.memory.write(start + offset, data)
        expected[offset : offset + len(data)] = data
    assert board.memory.read(start, size) == expected
    assert board.memory.read(start + 3, 6) == expected[3:9]


def test_every_address_bit_of_the_memory_counts(board):
    addresses = [0, *(1 << bit for bit in range(16))]
    for number, address in enumerate(addresses):
        board.memory.write(address, bytes([number]))
    assert [board.memory.read(address, 1)[0] for address in addresses] == list(range(17))


def test_damaged_requests_are_refused_whole_and_counted(simulated):
    with Board(simulated.port, timeout_s=PATIENCE_S) as board:
        board.memory.write(0, b"good")
    damaged = [
        write_request().replace(b"evil", b"evik"),
        write_request(words=2),
        write_request(words=0, data=b""),
        write_request(opcode=9),
        write_request(words=129, data=b"evil" * 129),
        write_request(data=b"evil" * 257),  # its length would wrap round to a right one
        write_request()[:5] + END,
    ]
    with serial.Serial(simulated.port, timeout=PATIENCE_S) as line:
        for request in damaged:
            line.write(request)
            assert unframe(line.read_until(END)[:-1])[-1] == SerialResult.BAD_REQUEST
    with Board(simulated.port, timeout_s=PATIENCE_S) as board:
        assert board.memory.read(0, 4) == b"good"
        assert board.counters()["bad_requests"] == len(damaged)


def test_a_program_that_died_in_mid_request_does_not_confuse_the_next(simulated):
    with serial.Serial(simulated.port) as line:
        line.write(write_request() + write_request()[:6] + b"\xdb")
    with Board(simulated.port, timeout_s=PATIENCE_S) as board:
        assert board.name == "ECPIX-5"


@pytest.mark.parametrize("address", [Window.HCA, Window.GENERATOR, Window.MEMORY + 65536])
def test_an_empty_address_is_an_error_that_the_board_survives(board, address):
    with pytest.raises(BoardError, match=f"nothing at address {address:#x}"):
        board.bridge.read(address, 4)
    assert board.name == "ECPIX-5"


def test_a_second_program_is_told_that_the_port_is_taken(simulated, board):
    assert "another program is using it" in run("info", port=simulated.port, status=2)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["connect", "--listen"], "build and load it with `make bitstream CORE=hca`"),
        (["rules", "examples/vxlan.rules"], "make bitstream CORE=flow"),
        (["memtest", "--bytes", 70000], "the memory has only 65536"),
        (["address", "224.0.0.1"], "cannot be the address of a host"),
        (["address", "192.0.2.9", "--mac", "01:00:00:00:00:01"], "is a multicast address"),
    ],
)
def test_what_the_design_cannot_do_is_refused(simulated, arguments, complaint):
    assert complaint in run(*arguments, port=simulated.port, status=2)
