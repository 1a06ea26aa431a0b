"""The transport part of a packet: BTH, extended headers, payload and pad."""

from dataclasses import dataclass
from struct import Struct
from typing import NamedTuple

from goldwire.wire.malformed import Malformed, Reason
from goldwire.wire.opcodes import CNP_OPCODE, OPCODES, OpcodeInfo
from goldwire.wire.psn import PSN_MASK
from goldwire.wire.syndrome import SYNDROME_CODE_MASK, SYNDROME_KIND_MASK

BTH_SIZE = 12
CNP_PAYLOAD_SIZE = 16
DEFAULT_PKEY = 0xFFFF
QPN_MASK = 0xFF_FFFF
MULTICAST_QPN = 0xFF_FFFF

_BTH = Struct("!BBHII")
_RETH = Struct("!QII")
_DETH = Struct("!II")
_ATOMIC_ETH = Struct("!QIQQ")
_PADS = tuple(bytes(count) for count in range(4))


class Reth(NamedTuple):
    """Where a READ or WRITE goes. `length` is that of the whole message."""

    address: int
    rkey: int
    length: int


class Aeth(NamedTuple):
    """An acknowledgement, positive or negative."""

    syndrome: int
    msn: int

    @property
    def kind(self) -> int:
        """An `AckKind`, or a reserved value."""
        return self.syndrome & SYNDROME_KIND_MASK

    @property
    def code(self) -> int:
        """The credit code of an ACK, or the timer code of an RNR NAK."""
        return self.syndrome & SYNDROME_CODE_MASK


class Deth(NamedTuple):
    """The key and origin of a datagram."""

    qkey: int
    src_qp: int


class AtomicEth(NamedTuple):
    """The target and operands of an atomic."""

    address: int
    rkey: int
    swap_or_add: int
    compare: int = 0


@dataclass(slots=True)
class Packet:
    """A transport packet. The pad and its count follow from the payload.

    Exactly the extended headers that are not None are encoded, whatever the opcode. For an opcode
    that is not in `OPCODES`, decoding leaves all that follows the BTH in `payload`.
    """

    opcode: int
    dest_qp: int
    psn: int
    payload: bytes = b""
    ack_request: bool = False
    solicited: bool = False
    pkey: int = DEFAULT_PKEY
    mig_req: bool = False
    fecn: bool = False
    becn: bool = False
    deth: Deth | None = None
    reth: Reth | None = None
    atomic_eth: AtomicEth | None = None
    aeth: Aeth | None = None
    #: The AtomicAckETH: the value that the target held.
    atomic_ack: int | None = None
    #: The ImmDt, read as a big-endian number.
    immediate: int | None = None
    #: The IETH.
    invalidate_key: int | None = None


def cnp(dest_qp: int, *, pkey: int = DEFAULT_PKEY) -> Packet:
    """Return the congestion notification that slows down `dest_qp`."""
    return Packet(CNP_OPCODE, dest_qp, 0, bytes(CNP_PAYLOAD_SIZE), pkey=pkey, becn=True)


def pack_transport(packet: Packet) -> bytes:
    """Return the bytes from the BTH through the pad."""
    pad = -len(packet.payload) & 3
    headers = _BTH.pack(
        packet.opcode,
        packet.solicited << 7 | packet.mig_req << 6 | pad << 4,
        packet.pkey,
        packet.fecn << 31 | packet.becn << 30 | packet.dest_qp,
        packet.ack_request << 31 | packet.psn,
    )
    if packet.deth is not None:
        headers += _DETH.pack(*packet.deth)
    if packet.reth is not None:
        headers += _RETH.pack(*packet.reth)
    if packet.atomic_eth is not None:
        headers += _ATOMIC_ETH.pack(*packet.atomic_eth)
    if packet.aeth is not None:
        headers += (packet.aeth.syndrome << 24 | packet.aeth.msn).to_bytes(4)
    if packet.atomic_ack is not None:
        headers += packet.atomic_ack.to_bytes(8)
    if packet.immediate is not None:
        headers += packet.immediate.to_bytes(4)
    if packet.invalidate_key is not None:
        headers += packet.invalidate_key.to_bytes(4)
    return headers + packet.payload + _PADS[pad]


def unpack_transport(data: bytes, start: int, end: int) -> Packet:
    """Decode `data[start:end]`, which runs from the BTH through the pad and holds a whole BTH."""
    opcode, flags, pkey, qp_word, psn_word = _BTH.unpack_from(data, start)
    if flags & 0x0F:
        raise Malformed(Reason.BAD_VERSION)
    info = OPCODES.get(opcode)
    payload_start = start + BTH_SIZE + (info.extensions_size if info else 0)
    payload_end = end - (flags >> 4 & 3)
    if payload_start > end:
        raise Malformed(Reason.BAD_LENGTH)
    if payload_start > payload_end or (end - start) & 3:
        raise Malformed(Reason.BAD_PAD)
    packet = Packet(
        opcode,
        qp_word & QPN_MASK,
        psn_word & PSN_MASK,
        data[payload_start:payload_end],
        psn_word >> 31 == 1,
        flags >> 7 == 1,
        pkey,
        flags >> 6 & 1 == 1,
        qp_word >> 31 == 1,
        qp_word >> 30 & 1 == 1,
    )
    if info and info.extensions:
        _unpack_extensions(packet, info, data, start + BTH_SIZE)
    return packet


def _unpack_extensions(packet: Packet, info: OpcodeInfo, data: bytes, offset: int) -> None:
    # No opcode has more than two extended headers, so each is the first or the last.
    end = offset + info.extensions_size
    for name in info.extensions:
        match name:
            case "aeth":
                packet.aeth = Aeth(data[offset], int.from_bytes(data[offset + 1 : offset + 4]))
            case "reth":
                packet.reth = Reth(*_RETH.unpack_from(data, offset))
            case "deth":
                qkey, qp_word = _DETH.unpack_from(data, offset)
                packet.deth = Deth(qkey, qp_word & QPN_MASK)
            case "atomic_eth":
                packet.atomic_eth = AtomicEth(*_ATOMIC_ETH.unpack_from(data, offset))
            case "atomic_ack":
                packet.atomic_ack = int.from_bytes(data[end - 8 : end])
            case "immediate":
                packet.immediate = int.from_bytes(data[end - 4 : end])
            case "invalidate_key":
                packet.invalidate_key = int.from_bytes(data[end - 4 : end])
