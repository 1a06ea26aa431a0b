"""Random frames for a telemetry node: plain ones, traces, and what only looks like a trace."""

from random import Random

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop, PadN
from scapy.packet import Packet, Raw

from goldwire import telemetry
from goldwire.switch import Domain
from goldwire.telemetry.block import BASE_SIZE, MARKER_SIZE, MAX_HOPS, REMAINING_AT, marker_bytes
from goldwire.telemetry.carrier import find_carrier
from goldwire.wire import ROCE_V2_PORT
from goldwire_tb.flow.traffic import Traffic
from goldwire_tb.layers import transport

_SEND_ONLY = 0x04
_IPV4_CHECKSUM_AT = 10
_MAX_FRAME = 9216


class IptTraffic(Traffic):
    """Adds RoCEv2, long options and payloads with the marker, and gives half the frames a block.

    A third of the blocks are then damaged, foreign or at a limit of the format.
    """

    def __init__(self, random: Random, domain: Domain) -> None:
        super().__init__(random)
        self._domain = domain

    def _frame(self) -> bytes:
        frame = super()._frame()
        traced = self._traced(frame) if self._chance(0.7) else None
        if traced is None:
            return self._with_extreme_checksum(frame) if self._chance(0.05) else frame
        return self._spoilt(traced) if self._chance(0.3) else traced

    def _payload(self) -> bytes:
        marker = marker_bytes(self._domain.marker)
        if self._chance(0.02):
            return marker[: self._random.randint(MARKER_SIZE - 1, MARKER_SIZE)]
        return (marker if self._chance(0.15) else b"") + super()._payload()

    def _ipv6(self, traffic_class: int, hop_limit: int) -> Packet:
        packet = super()._ipv6(traffic_class, hop_limit)
        if not packet.payload and self._chance(0.1):
            for header in (IPv6ExtHdrHopByHop, IPv6ExtHdrDestOpt):
                pads = self._random.choice([1, 1, 2, 8])
                size = self._random.randint(0, 250)
                packet /= header(options=[PadN(optdata=bytes(size))] * pads)
        return packet

    def _transport(self, ip: Packet) -> Packet:
        if self._chance(0.2):
            roce = transport(_SEND_ONLY, payload=b"", dqpn=17, psn=self._random.getrandbits(24))
            udp: Packet = UDP(sport=49152, dport=ROCE_V2_PORT, chksum=0 if IP in ip else None)
            return udp / Raw(bytes(udp / roce)[len(udp) :])
        packet = super()._transport(ip)
        if TCP in packet and self._chance(0.4):
            packet.options = [("NOP", None)] * (4 * self._random.randint(1, 10))
        return packet

    def _traced(self, frame: bytes) -> bytes | None:
        """Return a probe, an inline packet or an escaped one, as a node upstream would send it."""
        random = self._random
        marker = self._domain.marker ^ self._chance(0.05) << random.randrange(8 * MARKER_SIZE)
        hops = random.choice([1, 2, 8, MAX_HOPS, MAX_HOPS])
        if self._chance(0.1):
            try:
                return telemetry.escape(frame, marker=marker)
            except telemetry.MalformedTelemetry:
                return None
        if self._chance(0.5):
            kept = random.choice([self._domain.payload_bytes, 256, random.randint(0, 256)])
            traced = telemetry.make_probe(frame, marker=marker, max_hops=hops, payload_bytes=kept)
        else:
            traced = telemetry.insert_inline(frame, marker=marker, max_hops=hops)
        if traced is None:
            return None
        for _ in range(random.choices([0, 1, 2, 3, 24, 25], weights=[10, 45, 25, 10, 5, 5])[0]):
            traced = telemetry.add_hop(traced, self._hop(), marker=marker)
        return traced

    def _hop(self) -> telemetry.Hop:
        bits = self._random.getrandbits
        return telemetry.Hop(
            node=bits(32),
            ingress_port=bits(16),
            egress_port=bits(16),
            queue=bits(8),
            latency_ns=bits(31),
            ingress_ns=bits(63),
        )

    def _spoilt(self, traced: bytes) -> bytes:
        random, carrier = self._random, find_carrier(traced)
        if carrier is None:
            return traced
        frame = bytearray(traced)
        kinds = {"head": 8, "record": 2, "hops": 2, "checksum": 2, "cut": 2, "longest": 1, "any": 4}
        match random.choices(list(kinds), list(kinds.values()))[0]:
            case "head" if carrier.payload + BASE_SIZE <= len(frame):
                frame[carrier.payload + random.randrange(BASE_SIZE)] ^= 1 << random.randrange(8)
            case "record" if carrier.payload + BASE_SIZE < len(frame):
                frame[carrier.payload + BASE_SIZE] ^= 1
            case "hops" if carrier.payload + BASE_SIZE <= len(frame):
                frame[carrier.payload + REMAINING_AT] = random.choice([0, 1, 255])
            case "checksum":
                return self._with_extreme_checksum(traced)
            case "cut":
                return traced[: carrier.payload + random.randint(0, 3 * BASE_SIZE)]
            case "longest":
                return traced.ljust(_MAX_FRAME - random.choice([0, 39, 40]), b"\xa5")
            case _:
                return self._damaged(traced)
        return bytes(frame)

    def _with_extreme_checksum(self, frame: bytes) -> bytes:
        carrier = find_carrier(frame)
        if carrier is None:
            return frame
        at = self._random.choice([carrier.checksum_at, carrier.ip.network + _IPV4_CHECKSUM_AT])
        return frame[:at] + self._random.choice([b"\x00\x00", b"\xff\xff"]) + frame[at + 2 :]
