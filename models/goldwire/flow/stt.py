"""STT frames of more than one segment, which the pipeline upcalls and software handles."""

from collections import Counter
from dataclasses import dataclass, field
from struct import Struct

from goldwire.flow import tunnels
from goldwire.flow.actions import STANDARD_PORTS, Tunnel, TunnelType
from goldwire.flow.edits import push_vlan
from goldwire.flow.parser import STT_SIZE, TCP_SIZE, Headers, parse
from goldwire.flow.results import Dropped, DropReason
from goldwire.flow.settings import Settings
from goldwire.wire import ECN_MASK, ETHERNET_SIZE, IPV4_SIZE, IPV6_SIZE, Ecn, EtherType

_LONGEST_STT_FRAME = 0xFFFF
_SEQ_AND_ACK = Struct("!4xHHI")
_SETTINGS = Settings()


def stt_segments(frame: bytes, tunnel: Tunnel, *, mtu: int, frame_id: int) -> list[bytes]:
    """Cut a frame into packets of at most `mtu` IP bytes. `frame_id` must differ between frames."""
    room = mtu - (IPV6_SIZE if tunnel.ipv6 else IPV4_SIZE) - TCP_SIZE
    if tunnel.type is not TunnelType.STT:
        raise ValueError(f"{tunnel.type.value} has no segments")
    if room < STT_SIZE:
        raise ValueError(f"an MTU of {mtu} has no room for the STT header")
    if not ETHERNET_SIZE <= len(frame) <= _LONGEST_STT_FRAME - STT_SIZE:
        raise ValueError(f"STT cannot carry a frame of {len(frame)} bytes")
    headers = parse(frame, _SETTINGS)
    whole = tunnels.stt_frame(frame, headers, tunnel)
    flow_hash, ecn = headers.flow_hash(), headers.traffic_class & ECN_MASK
    return [
        tunnels.stt_segment(
            whole, slice(start, start + room), tunnel, flow_hash, ecn, frame_id=frame_id
        )
        for start in range(0, len(whole), room)
    ]


@dataclass(slots=True)
class _Partial:
    data: bytearray
    missing: int
    """One bit for each byte that has not come."""
    ecn: set[int] = field(default_factory=set)


class SttReassembler:
    """Joins upcalled segments, in any order. Past `capacity` open frames, the oldest is lost."""

    def __init__(self, *, capacity: int = 256) -> None:
        self.drops: Counter[DropReason] = Counter()
        self._capacity = capacity
        self._open: dict[tuple[int, ...], _Partial] = {}

    def add(self, packet: bytes) -> tuple[int, bytes] | None:
        """Return the context and the inner frame once it is whole. Bad packets count in `drops`."""
        try:
            return self._add(packet)
        except Dropped as dropped:
            self.drops[dropped.reason] += 1
            return None

    def _add(self, packet: bytes) -> tuple[int, bytes] | None:
        if len(packet) < ETHERNET_SIZE:
            raise Dropped(DropReason.RUNT)
        outer = parse(packet, _SETTINGS)
        if outer.fields.get("tcp.dst") != STANDARD_PORTS[TunnelType.STT] or outer.is_fragment:
            raise Dropped(DropReason.NOT_TUNNEL)
        tunnels.verify_checksums(packet, outer)
        length, offset, frame_id = _SEQ_AND_ACK.unpack_from(packet, outer.transport)
        part = packet[outer.transport + TCP_SIZE : outer.end]
        if length < STT_SIZE + ETHERNET_SIZE or offset + len(part) > length:
            raise Dropped(DropReason.NOT_TUNNEL)
        key = (*_endpoints(outer), frame_id, length)
        partial = self._partial(key, length)
        partial.data[offset : offset + len(part)] = part
        partial.missing &= ~((1 << len(part)) - 1 << offset)
        partial.ecn.add(outer.traffic_class & ECN_MASK)
        return None if partial.missing else _unwrapped(self._open.pop(key))

    def _partial(self, key: tuple[int, ...], length: int) -> _Partial:
        if key not in self._open:
            if len(self._open) >= self._capacity:
                del self._open[next(iter(self._open))]
                self.drops[DropReason.UPCALL_OVERFLOW] += 1
            self._open[key] = _Partial(bytearray(length), (1 << length) - 1)
        return self._open[key]


def _endpoints(outer: Headers) -> list[int]:
    return [outer.fields[name] for name in (f"{outer.ip}.src", f"{outer.ip}.dst", "tcp.src")]


def _unwrapped(partial: _Partial) -> tuple[int, bytes]:
    whole = bytes(partial.data)
    if whole[0]:  # the version
        raise Dropped(DropReason.NOT_TUNNEL)
    frame = whole[STT_SIZE:]
    # Congestion seen by any one segment is the whole frame's.
    ecn = next((mark for mark in (Ecn.CE, Ecn.ECT1) if mark in partial.ecn), Ecn.NOT_ECT)
    frame = tunnels.propagate_ecn(frame, parse(frame, _SETTINGS), ecn)
    if (tci := tunnels.stt_tag(whole)) is not None:
        frame = push_vlan(frame, EtherType.VLAN, tci)
    return int.from_bytes(whole[8:16]), frame
