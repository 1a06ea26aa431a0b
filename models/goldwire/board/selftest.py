"""Tests that need only the board. Each yields a line for every check that passes."""

from collections.abc import Iterator
from contextlib import ExitStack
from enum import StrEnum
from random import Random

from goldwire.board import traffic
from goldwire.board.device import Board
from goldwire.board.errors import CheckFailed
from goldwire.board.phy import Phy
from goldwire.board.rping import complete
from goldwire.regs.board import Window
from goldwire.verbs import Access, SendWR, WrOpcode, connect_qps
from goldwire.wire import ETHERNET_SIZE, MIN_FRAME_SIZE, Ethernet

_EXPERIMENTAL_TYPE = 0x88B5
_BEAT_BYTES = 8
_FAULTS = ("rx_bad_fcs", "rx_phy_errors", "rx_runts")
_WRAP = 1 << 32
_EVERY_RIGHT = Access.LOCAL_WRITE | Access.REMOTE_WRITE | Access.REMOTE_READ
_QUEUE_DEPTH = 2
_TRY_NS = 100_000_000


class Loop(StrEnum):
    """Where frames turn back."""

    INTERNAL = "internal"
    PHY = "phy"
    EXTERNAL = "external"


def check_memory(board: Board, length: int) -> Iterator[str]:
    """Random data shows up shared addresses, and its inverse puts each bit in its other state."""
    board.reset_core()
    memory, pattern = board.memory, Random(0).randbytes(length)
    inverse = bytes(byte ^ 0xFF for byte in pattern)
    for name, data in (("random data", pattern), ("its inverse", inverse)):
        memory.write(0, data)
        _compare(f"memory with {name}", memory.read(0, length), data)
        yield f"{length:,} bytes hold {name}"
    row = bytearray(inverse[:_BEAT_BYTES])
    for lane in range(len(row)):
        row[lane] = pattern[lane]
        memory.write(lane, pattern[lane : lane + 1])
        _compare(f"memory after a write of byte {lane}", memory.read(0, len(row)), bytes(row))
    yield "each byte lane is written alone"


def check_loop(
    board: Board, loop: Loop, *, frames: int, length: int, timeout_ns: int
) -> Iterator[str]:
    """Frames of up to `length` bytes without FCS must come back, and then so must RDMA."""
    with ExitStack() as undo:
        undo.callback(board.reset_core)
        board.reset_core(loopback=loop is Loop.INTERNAL)
        if loop is Loop.PHY:
            undo.enter_context(Phy.require(board).looped_back())
        if loop is not Loop.INTERNAL:
            _await_loop(board, timeout_ns)
        yield _check_contents(board, length, timeout_ns)
        yield _check_burst(board, frames, length, timeout_ns)
        if board.has(Window.HCA):
            yield _check_rdma(board, length, timeout_ns)


def _await_loop(board: Board, timeout_ns: int) -> None:
    """A PHY loses frames while it changes its mode, and may report its former link meanwhile."""
    frame, try_ns = _test_frame(board.mac, MIN_FRAME_SIZE), min(timeout_ns, _TRY_NS)
    board.clock.run_until(lambda: traffic.exchange(board, frame, try_ns), timeout_ns)


def _check_contents(board: Board, longest: int, timeout_ns: int) -> str:
    lengths = sorted({*range(MIN_FRAME_SIZE, MIN_FRAME_SIZE + _BEAT_BYTES), longest})
    mac, before = board.mac, board.counters()
    for length in lengths:
        frame = _test_frame(mac, length)
        returned = traffic.exchange(board, frame, timeout_ns)
        if returned is None:
            raise CheckFailed(
                f"a frame of {length} bytes did not return: {_changes(board, before)}"
            )
        _compare(f"a frame of {length} bytes", returned, frame)
    return f"frames of {len(lengths)} lengths return unchanged"


def _check_burst(board: Board, frames: int, length: int, timeout_ns: int) -> str:
    before = board.counters()
    traffic.generate(board, _test_frame(board.mac, length), frames)

    def have_returned() -> bool:
        return _growth(board, before)["rx_frames"] >= frames

    board.clock.run_until(have_returned, timeout_ns)
    growth = _growth(board, before)
    if growth["rx_frames"] != frames or any(growth[fault] for fault in _FAULTS):
        raise CheckFailed(f"{frames:,} frames did not all return: {_changes(board, before)}")
    return f"{frames:,} frames return, sent back to back"


def _check_rdma(board: Board, length: int, timeout_ns: int) -> str:
    pd = board.attach_hca(board.bus(Window.HCA)).pd
    near, far = (pd.create_qp(max_send_wr=_QUEUE_DEPTH, max_recv_wr=0) for _ in range(2))
    connect_qps(near, far, qp_access_flags=_EVERY_RIGHT)
    data = Random(1).randbytes(length)
    region = pd.reg_mr(data + bytes(2 * length), _EVERY_RIGHT)
    for opcode, offset in ((WrOpcode.RDMA_WRITE, 0), (WrOpcode.RDMA_READ, 2 * length)):
        request = SendWR(opcode=opcode, sg_list=[region.sge(length, offset)])
        request.remote_addr, request.rkey = region.addr + length, region.rkey
        complete(near, request, timeout_ns)
    _compare("the data of the WRITE and READ", region.read(length, 2 * length), data)
    return f"an RDMA WRITE and READ move {length:,} bytes between two QPs"


def _test_frame(mac: bytes, length: int) -> bytes:
    header = Ethernet(mac, mac, _EXPERIMENTAL_TYPE).pack()
    return header + Random(length).randbytes(length - ETHERNET_SIZE)


def _growth(board: Board, before: dict[str, int]) -> dict[str, int]:
    return {name: (count - before[name]) % _WRAP for name, count in board.counters().items()}


def _changes(board: Board, before: dict[str, int]) -> str:
    growth = _growth(board, before)
    counts = ", ".join(f"{name} +{growth[name]}" for name in ("tx_frames", "rx_frames", *_FAULTS))
    return f"{counts}; the link is {board.link}"


def _compare(subject: str, found: bytes, expected: bytes) -> None:
    if len(found) != len(expected):
        raise CheckFailed(f"{subject} came back with {len(found)}")
    wrong = [at for at in range(len(found)) if found[at] != expected[at]]
    if wrong:
        first = wrong[0]
        raise CheckFailed(
            f"{subject} differs in {len(wrong):,} of {len(found):,} bytes, first at {first:#x}: "
            f"{found[first]:#04x} for {expected[first]:#04x}"
        )
