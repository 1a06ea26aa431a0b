"""A short cut through dissection for packets whose headers repeat those of a sound packet.

A connection sends the same few headers over and over, apart from the PSN, the IPv4 identification
and the checksums. What was proved about them once need not be proved again, which leaves the ICRC.
"""

from struct import Struct
from typing import NamedTuple
from zlib import crc32

from goldwire.capture import Record
from goldwire.check.packet import Packet
from goldwire.wire import ICRC_SIZE, PSN_MASK, Framing
from goldwire.wire.crc import BTH_OFFSETS, VARIANT_FIELDS, icrc_prefix, masked
from goldwire.wire.transport import BTH_SIZE

_MAX_TEMPLATES = 16_384
_MAX_LAYOUTS = 4
#: The CRC of any bytes that end in their own CRC.
_RESIDUE = 0x2144DF1C
_PSN_SIZE = 4
#: Of the IP header or GRH: what precedes the IPv4 identification.
_FIRST_PART_SIZE = 4

#: Cuts a frame up to its PSN into: a fixed part, the IPv4 identification, a fixed part, the IPv4
#: checksum, two fixed parts around the UDP checksum, and the PSN's word. Some may be empty.
_LAYOUTS = {
    Framing.ROCE_V2_IPV4: "2s4s2s14s2x8sI",
    Framing.ROCE_V2_IPV6: "0s0s0s42s2x8sI",
    Framing.ROCE_V1: "0s0s0s36s8sI",
}


class _Template(NamedTuple):
    example: Packet
    #: Of the IPv4 identification and checksum, which the fixed parts determine.
    ones_complement_sum: int
    #: The ICRC of what precedes the identification, and what follows that up to the PSN, masked.
    first_crc: int
    masked_rest: bytes
    psn_at: int
    payload_at: int
    pad_at: int
    end: int


class Templates:
    """The headers of recent sound packets."""

    def __init__(self) -> None:
        self._layouts: dict[tuple[Framing, int], Struct] = {}
        self._templates: dict[tuple[int, int, bytes, bytes, bytes, bytes], _Template] = {}

    def forget(self) -> None:
        self._layouts.clear()
        self._templates.clear()

    def learn(self, record: Record, framing: Framing, start: int, packet: Packet) -> None:
        """Remember a whole packet, in no tunnel, whose dissection gave no finding."""
        layout = self._layout(framing, start)
        if layout is None:
            return
        if len(self._templates) == _MAX_TEMPLATES:
            self._templates.clear()
        first, ip_id, second, checksum, third, fourth, _ = layout.unpack_from(record.data)
        psn_at = layout.size - _PSN_SIZE
        headers = masked(record.data[start:psn_at], VARIANT_FIELDS[framing])
        payload_at = start + BTH_OFFSETS[framing] + BTH_SIZE + packet.info.extensions_size
        pad_at = payload_at + packet.size
        key = record.link_type, record.interface, first, second, third, fourth
        self._templates[key] = _Template(
            example=packet,
            ones_complement_sum=int.from_bytes(ip_id + checksum) % 0xFFFF,
            first_crc=crc32(icrc_prefix(framing) + headers[:_FIRST_PART_SIZE]),
            masked_rest=headers[_FIRST_PART_SIZE + len(ip_id) :],
            psn_at=psn_at,
            payload_at=payload_at,
            pad_at=pad_at,
            end=pad_at + -packet.size % 4 + ICRC_SIZE,
        )

    def match(self, record: Record) -> Packet | None:
        """Return the packet if it is sound and has known headers. None says nothing about it."""
        number, time_ns, data, _, link_type, interface = record
        for layout in self._layouts.values():
            if len(data) < layout.size:
                continue
            first, ip_id, second, checksum, third, fourth, psn_word = layout.unpack_from(data)
            key = link_type, interface, first, second, third, fourth
            if template := self._templates.get(key):
                break
        else:
            return None
        like, ip_sum, first_crc, masked_rest, psn_at, payload_at, pad_at, end = template
        seed = crc32(ip_id + masked_rest + data[psn_at:payload_at], first_crc)
        digest = crc32(data[payload_at:pad_at], seed)
        if end > len(data) or crc32(data[pad_at:end], digest) != _RESIDUE:
            return None
        if int.from_bytes(ip_id + checksum) % 0xFFFF != ip_sum:
            return None
        return Packet(
            number,
            time_ns,
            like.hosts,
            like.src_port,
            like.info,
            like.qp,
            psn_word & PSN_MASK,
            like.pkey,
            data[psn_at + _PSN_SIZE : payload_at],
            like.size,
            like.size,
            digest,
            seed,
            ip_id,
        )

    def _layout(self, framing: Framing, start: int) -> Struct | None:
        key = framing, start
        if key not in self._layouts and framing in _LAYOUTS and len(self._layouts) < _MAX_LAYOUTS:
            self._layouts[key] = Struct(f"!{start + _FIRST_PART_SIZE}s{_LAYOUTS[framing]}")
        return self._layouts.get(key)
