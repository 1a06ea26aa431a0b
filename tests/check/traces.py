"""Traces for the checker's tests: the Linux recordings, and ways to alter them.

A trace is a list of `Sent`. Frame numbers count from 1, as findings do.
"""

from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from goldwire import wire
from goldwire.capture import CaptureReader, LinkType, Record
from goldwire.check import Checker, Severity
from tests.wire.captures import DATA, RECORDINGS

MILLISECOND = 1_000_000
SECOND = 1000 * MILLISECOND

#: The recordings whose wire proves a violation, with its rule and frame.
BROKEN_ON_PURPOSE = {
    "scapy_nak_misaligned_atomic": ("atomic-alignment", 1),
    "scapy_nak_opcode_switch": ("opcode-order", 2),
    "scapy_short_first_packet": ("path-mtu", 1),
    "scapy_write_length_mismatch": ("dma-length", 1),
}
LEGAL = [path.stem for path in RECORDINGS if path.stem not in BROKEN_ON_PURPOSE]


_decode = lru_cache(maxsize=4096)(wire.decode)


class Sent(NamedTuple):
    time_ns: int
    frame: bytes

    @property
    def route(self):
        return _decode(self.frame).route

    @property
    def packet(self):
        return _decode(self.frame).packet

    @property
    def info(self):
        return wire.OPCODES[self.packet.opcode]

    @property
    def is_from_a(self):
        return self.route.src[-1] == 1

    def with_packet(self, **changes):
        """Return the frame with other transport fields, and a right ICRC."""
        return self._replace(frame=wire.encode(self.route, replace(self.packet, **changes)))

    def with_route(self, **changes):
        return self._replace(frame=wire.encode(self.route._replace(**changes), self.packet))

    def with_opcode(self, opcode):
        """Return the frame under another opcode, with the extended headers that this calls for."""
        packet, wanted = self.packet, wire.OPCODES[opcode].extensions
        stand_ins = {
            "reth": wire.Reth(0x1000, 1, 1 << 20),
            "aeth": wire.Aeth(wire.ACK_WITHOUT_CREDITS, 1 << 20),
            "atomic_eth": wire.AtomicEth(0x1000, 1, 1),
            "atomic_ack": 1,
            "immediate": 1,
            "invalidate_key": 1,
        }
        headers = {
            name: (getattr(packet, name) or stand_in) if name in wanted else None
            for name, stand_in in stand_ins.items()
        }
        return self.with_packet(opcode=opcode, **headers)

    def with_bytes(self, offset, value):
        """Return an untagged IPv4 frame with bytes overwritten, and a right checksum and ICRC."""
        frame = bytearray(self.frame)
        frame[offset : offset + len(value)] = value
        frame[24:26] = bytes(2)
        frame[24:26] = wire.internet_checksum(frame[14:34]).to_bytes(2)
        frame[-4:] = wire.icrc(wire.Framing.ROCE_V2_IPV4, frame[14:-4])
        return self._replace(frame=bytes(frame))

    def flipped(self, offset):
        """Return the frame with one bit changed, and nothing made right."""
        frame = bytearray(self.frame)
        frame[offset] ^= 1
        return self._replace(frame=bytes(frame))

    def later(self, time_ns):
        return self._replace(time_ns=self.time_ns + time_ns)


@cache
def _recording(name):
    records = CaptureReader(DATA / "rxe" / f"{name}.pcap")
    return tuple(Sent(record.time_ns, record.data) for record in records)


def recording(name):
    return list(_recording(name))


def altered(trace, number, alter):
    """Return the trace with one frame passed through `alter`."""
    return [*trace[: number - 1], alter(trace[number - 1]), *trace[number:]]


def without(trace, number):
    return trace[: number - 1] + trace[number:]


def native(trace, framing=wire.Framing.IB_LOCAL):
    """Return the same packets as native InfiniBand."""

    def route(sent):
        ends = sent.route.src, sent.route.dst
        gids = map(wire.address_to_gid, ends) if framing is wire.Framing.IB_GLOBAL else ()
        return wire.Route(framing, *gids, slid=ends[0][-1], dlid=ends[1][-1])

    return [sent._replace(frame=wire.encode(route(sent), sent.packet)) for sent in trace]


def renumbered(trace, *, qps, first_psn=None, start_ns=0):
    """Return an RC or UC recording between the same two IPv4 hosts, under other numbers."""
    origins, result = {}, []
    for sent in trace:
        requester_is_a = sent.is_from_a != sent.info.is_response
        origin = origins.setdefault(requester_is_a, sent.packet.psn)
        psn = sent.packet.psn
        if first_psn is not None:
            psn = wire.psn_add(first_psn, psn - origin)
        src, dst = b"\xc0\0\2\1", b"\xc0\0\2\2"
        if not sent.is_from_a:
            src, dst = dst, src
        route = wire.Route(wire.Framing.ROCE_V2_IPV4, src, dst, b"\2\0" + src, b"\2\0" + dst)
        packet = replace(sent.packet, dest_qp=qps[sent.is_from_a], psn=psn)
        result.append(Sent(sent.time_ns - trace[0].time_ns + start_ns, wire.encode(route, packet)))
    return result


def check(trace, *, link_type=LinkType.ETHERNET, snap_length=None, checker=None):
    """Return all findings on a trace."""
    checker = checker or Checker()
    findings = []
    for number, (time_ns, frame) in enumerate(trace, 1):
        record = Record(number, time_ns, frame[:snap_length], len(frame), link_type, 0)
        findings += checker.feed_record(record)
    return sorted(findings + checker.finish(), key=lambda finding: finding.frame)


def violations(trace, **options):
    return [one for one in check(trace, **options) if one.severity is Severity.VIOLATION]


def places(findings):
    return [(finding.rule, finding.frame) for finding in findings]
