"""The board's frame generator and capture buffer, and what is built on them."""

from ipaddress import IPv4Address
from math import ceil

from goldwire.board.device import Board
from goldwire.board.errors import BoardError, CheckFailed
from goldwire.bridge import discovery
from goldwire.regs import board as regs
from goldwire.regs.board import Window
from goldwire.wire import (
    ETHERNET_SIZE,
    IPV4_SIZE,
    UDP_SIZE,
    Ethernet,
    EtherType,
    IpProtocol,
    Ipv4,
    Udp,
)

FCS_BYTES = 4
BUFFER_BYTES = 2048
LINE_MBPS = 1000

_PREAMBLE_AND_GAP_BYTES = 20
_ARP_TRIES = 5
_DISCARD_PORT = 9
_LONGEST_PERIOD = 2**32 - 1
_SLACK_NS = 100_000_000
_CORE_MBPS = 10  # slower than any pipeline that still moves


def require_link(board: Board) -> None:
    if not (link := board.link).is_usable:
        raise CheckFailed(f"the link is {link}")


def load_frame(board: Board, frame: bytes, *, into_core: bool = False) -> None:
    board.bridge.write(Window.GENERATOR, frame)
    board.registers.set(regs.GENERATOR_FRAME, last_byte=len(frame) - 1, into_core=into_core)


def generate(
    board: Board, frame: bytes, count: int, *, mbps: float = LINE_MBPS, into_core: bool = False
) -> None:
    """Send copies of a frame. The rate counts the preamble, FCS and gap, as a link's does."""
    bits = 8 * (len(frame) + FCS_BYTES + _PREAMBLE_AND_GAP_BYTES)
    # At the line's rate the MAC sets the pace, which a whole number of cycles would miss.
    is_paced = into_core or mbps < LINE_MBPS
    period = bits * board.build["core_mhz"] / mbps if is_paced else 0
    if period > _LONGEST_PERIOD:
        raise BoardError(f"{mbps:g} Mb/s is slower than the generator can go")
    cycles = ceil(period)
    limit_ns = ceil(count * bits * 1000 / min(mbps / 2, _CORE_MBPS)) + _SLACK_NS
    registers = board.registers
    registers.set(regs.GENERATOR_COUNT, frames=0)
    load_frame(board, frame, into_core=into_core)
    registers.set(regs.GENERATOR_INTERVAL, cycles=cycles)
    registers.set(regs.GENERATOR_COUNT, frames=count)
    try:
        if not board.clock.run_until(lambda: not _frames_left(board), limit_ns):
            raise CheckFailed(f"the generator is stuck with {_frames_left(board):,} frames to go")
    finally:
        registers.set(regs.GENERATOR_COUNT, frames=0)


def exchange(board: Board, frame: bytes, timeout_ns: int) -> bytes | None:
    """Send a frame, and return the next of its EtherType that arrives."""
    registers = board.registers
    registers.set(regs.GENERATOR_COUNT, frames=0)
    load_frame(board, frame)
    registers.set(regs.CAPTURE, armed=True, ether_type=Ethernet.unpack(frame).ethertype)
    registers.set(regs.GENERATOR_COUNT, frames=1)
    if not board.clock.run_until(lambda: not registers.get(regs.CAPTURE)["armed"], timeout_ns):
        return None
    length = registers.get(regs.CAPTURE_STATUS)["length"]
    return board.bridge.read(Window.CAPTURE, min(length, BUFFER_BYTES))


def resolve(board: Board, host: IPv4Address, timeout_ns: int) -> bytes:
    """Return the MAC address of a host on the board's link."""
    own = board.address
    question = discovery.question(discovery.Station(own.packed, board.mac, None), host.packed)
    for _ in range(_ARP_TRIES):
        heard = discovery.parse(exchange(board, question, timeout_ns // _ARP_TRIES) or b"")
        if heard and heard.sender.address == host.packed:
            return heard.sender.mac
    raise CheckFailed(f"{host} does not answer ARP from {own}: are the two on one subnet?")


def udp_frame(board: Board, host: IPv4Address, host_mac: bytes, length: int) -> bytes:
    """Return a datagram for the host's discard port, in a frame of this length without FCS."""
    payload = bytes(length - ETHERNET_SIZE - IPV4_SIZE - UDP_SIZE)
    udp = Udp(_DISCARD_PORT, _DISCARD_PORT, UDP_SIZE + len(payload))
    ip = Ipv4(board.address.packed, host.packed, IpProtocol.UDP, length - ETHERNET_SIZE)
    ethernet = Ethernet(host_mac, board.mac, EtherType.IPV4)
    return ethernet.pack() + ip.with_checksum().pack() + udp.pack() + payload


def _frames_left(board: Board) -> int:
    return board.registers.get(regs.GENERATOR_COUNT)["frames"]
