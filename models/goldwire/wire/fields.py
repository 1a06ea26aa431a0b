"""Names every bit of a frame, so that a mismatch can be reported by field."""

from contextlib import suppress
from ipaddress import ip_address
from itertools import zip_longest
from typing import NamedTuple

from goldwire.wire.crc import ICRC_SIZE, VCRC_SIZE
from goldwire.wire.malformed import Malformed, Reason
from goldwire.wire.network import (
    GENEVE_PORT,
    IPV4_SIZE,
    ROCE_V2_PORT,
    VLAN_TYPES,
    VXLAN_PORT,
    EtherType,
    IpProtocol,
)
from goldwire.wire.opcodes import OPCODES
from goldwire.wire.route import LNH_GLOBAL, LNH_LOCAL

_GLOBAL_HEADER = (
    "version:4 dscp:6 ecn:2 flow_label:20 payload_length:16 next_header:8 hop_limit:8 "
    "src:128 dst:128"
)
#: Each header's fields as name:bits, first transmitted first.
_LAYOUTS = {
    "eth": "dst:48 src:48 type:16",
    "vlan": "pcp:3 dei:1 vid:12 type:16",
    "ipv4": "version:4 ihl:4 dscp:6 ecn:2 total_length:16 id:16 flags:3 fragment_offset:13 "
    "ttl:8 protocol:8 checksum:16 src:32 dst:32",
    "ipv6": _GLOBAL_HEADER,
    "udp": "src_port:16 dst_port:16 length:16 checksum:16",
    "tcp": "src_port:16 dst_port:16 seq:32 ack:32 data_offset:4 flags:12 window:16 checksum:16 "
    "urgent:16",
    "vxlan": "flags:8 reserved1:24 vni:24 reserved2:8",
    "geneve": "version:2 options_length:6 flags:8 protocol:16 vni:24 reserved:8",
    "gre": "has_checksum:1 has_routing:1 has_key:1 has_sequence:1 reserved:9 version:3 protocol:16",
    "lrh": "vl:4 version:4 sl:4 reserved1:2 next_header:2 dlid:16 reserved2:5 words:11 slid:16",
    "grh": _GLOBAL_HEADER,
    "bth": "opcode:8 solicited:1 mig_req:1 pad_count:2 version:4 pkey:16 fecn:1 becn:1 "
    "reserved1:6 dest_qp:24 ack_request:1 reserved2:7 psn:24",
    "deth": "qkey:32 reserved:8 src_qp:24",
    "reth": "address:64 rkey:32 length:32",
    "atomic_eth": "address:64 rkey:32 swap_or_add:64 compare:64",
    "aeth": "syndrome:8 msn:24",
    "atomic_ack": "original:64",
    "immediate": "data:32",
    "invalidate_key": "rkey:32",
}
_GRE_OPTIONAL_WORDS = ("checksum", "key", "sequence")
_MAX_TUNNEL_DEPTH = 8
_MAC_BITS = 48
_LARGEST_DECIMAL = 9


class Field(NamedTuple):
    """A named run of bits, which starts in byte `offset` of its frame."""

    name: str
    offset: int
    bits: int
    value: int

    @property
    def text(self) -> str:
        """The value as people write it."""
        if self.name.endswith((".src", ".dst")):
            raw = self.value.to_bytes(self.bits // 8)
            return raw.hex(":") if self.bits == _MAC_BITS else str(ip_address(raw))
        if self.name.endswith("bth.opcode") and self.value in OPCODES:
            return f"{self.value:#04x} ({OPCODES[self.value].name})"
        if self.value <= _LARGEST_DECIMAL:
            return str(self.value)
        return f"{self.value:#x} ({self.value})"


class Difference(NamedTuple):
    """A field in which two frames differ, with both values as text."""

    name: str
    offset: int
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"{self.name} (byte {self.offset}): expected {self.expected}, got {self.actual}"


def describe(frame: bytes, *, native: bool = False) -> list[Field]:
    """Return fields that cover the whole frame, in wire order. No input makes this raise.

    Names look like `eth.dst`, `bth.psn`, `inner.ipv4.ttl`, `payload[17]` and `icrc`. What cannot
    be parsed is payload, and what follows the IP packet is `trailer[n]`.
    """
    walker = _Walker(frame)
    with suppress(Malformed):
        if native:
            walker.infiniband()
        else:
            walker.ethernet()
    walker.finish()
    return walker.fields


def first_difference(expected: bytes, actual: bytes, *, native: bool = False) -> Difference | None:
    """Return the first field that differs, or None if the frames are equal.

    A checksum is named only if no other field differs, since it differs whenever they do.
    """
    if expected == actual:
        return None
    checksum = None
    pairs = zip_longest(describe(expected, native=native), describe(actual, native=native))
    for wanted, found in pairs:
        if wanted == found:
            continue
        if wanted is None or found is None or wanted.name != found.name:
            shared = min(len(expected), len(actual))
            return Difference("frame.length", shared, str(len(expected)), str(len(actual)))
        difference = Difference(wanted.name, wanted.offset, wanted.text, found.text)
        if not wanted.name.endswith(".checksum"):
            return difference
        checksum = checksum or difference
    return checksum


class _Walker:
    """Consumes a frame header by header. Raises `Malformed` where the bytes run out."""

    def __init__(self, frame: bytes) -> None:
        self.fields: list[Field] = []
        self._frame = frame
        self._offset = 0
        self._end = len(frame)
        self._depth = 0

    def finish(self) -> None:
        self._bytes("payload", self._end - self._offset)
        self._depth, self._end = 0, len(self._frame)
        self._bytes("trailer", self._end - self._offset)

    def ethernet(self) -> None:
        ethertype = self._header("eth")["type"]
        tags = 0
        while ethertype in VLAN_TYPES:
            tags += 1
            ethertype = self._header("vlan", suffix=str(tags) if tags > 1 else "")["type"]
        self._network(ethertype)

    def infiniband(self) -> None:
        next_header = self._header("lrh")["next_header"]
        if next_header == LNH_GLOBAL:
            self._header("grh")
        if next_header in (LNH_LOCAL, LNH_GLOBAL):
            self._transport(trailer_size=ICRC_SIZE + VCRC_SIZE)
            self._number("vcrc", VCRC_SIZE)

    def _network(self, ethertype: int) -> None:
        match ethertype:
            case EtherType.IPV4:
                ip = self._header("ipv4")
                self._limit(ip["total_length"] - IPV4_SIZE)
                self._bytes("ipv4.options", 4 * ip["ihl"] - IPV4_SIZE)
                if not ip["fragment_offset"]:
                    self._ip_payload(ip["protocol"])
            case EtherType.IPV6:
                ip = self._header("ipv6")
                self._limit(ip["payload_length"])
                self._ip_payload(ip["next_header"])
            case EtherType.ROCE_V1:
                self._limit(self._header("grh")["payload_length"])
                self._transport()

    def _ip_payload(self, protocol: int) -> None:
        match protocol:
            case IpProtocol.TCP:
                self._header("tcp")
            case IpProtocol.UDP:
                self._udp_payload(self._header("udp")["dst_port"])
            case IpProtocol.GRE:
                gre = self._header("gre")
                for word in _GRE_OPTIONAL_WORDS:
                    if gre[f"has_{word}"]:
                        self._number(f"gre.{word}", 4)
                self._tunnel(gre["protocol"])

    def _udp_payload(self, port: int) -> None:
        if port == ROCE_V2_PORT:
            self._transport()
        elif port == VXLAN_PORT:
            self._header("vxlan")
            self._tunnel(EtherType.BRIDGED_ETHERNET)
        elif port == GENEVE_PORT:
            geneve = self._header("geneve")
            self._bytes("geneve.options", 4 * geneve["options_length"])
            self._tunnel(geneve["protocol"])

    def _tunnel(self, protocol: int) -> None:
        if self._depth == _MAX_TUNNEL_DEPTH:
            return
        self._depth += 1
        if protocol == EtherType.BRIDGED_ETHERNET:
            self.ethernet()
        else:
            self._network(protocol)

    def _transport(self, trailer_size: int = ICRC_SIZE) -> None:
        bth = self._header("bth")
        info = OPCODES.get(bth["opcode"])
        for extension in info.extensions if info else ():
            self._header(extension)
        self._bytes("payload", self._end - self._offset - trailer_size - bth["pad_count"])
        self._bytes("pad", bth["pad_count"])
        self._number("icrc", ICRC_SIZE)

    def _limit(self, remaining: int) -> None:
        self._end = min(self._end, self._offset + max(remaining, 0))

    def _header(self, header: str, suffix: str = "") -> dict[str, int]:
        layout = [field.split(":") for field in _LAYOUTS[header].split()]
        widths = {name: int(bits) for name, bits in layout}
        start, bits_left = self._offset, sum(widths.values())
        whole = int.from_bytes(self._take(bits_left // 8))
        values = {}
        position = 8 * start
        for name, bits in widths.items():
            bits_left -= bits
            values[name] = whole >> bits_left & (1 << bits) - 1
            self._add(f"{header}{suffix}.{name}", position // 8, bits, values[name])
            position += bits
        return values

    def _number(self, name: str, size: int) -> None:
        start = self._offset
        self._add(name, start, 8 * size, int.from_bytes(self._take(size)))

    def _bytes(self, name: str, size: int) -> None:
        start = self._offset
        for index, value in enumerate(self._take(max(size, 0))):
            self._add(f"{name}[{index}]", start + index, 8, value)

    def _take(self, size: int) -> bytes:
        if self._offset + size > self._end:
            raise Malformed(Reason.TRUNCATED)
        self._offset += size
        return self._frame[self._offset - size : self._offset]

    def _add(self, name: str, offset: int, bits: int, value: int) -> None:
        self.fields.append(Field("inner." * self._depth + name, offset, bits, value))
