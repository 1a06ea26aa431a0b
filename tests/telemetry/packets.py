"""Frames built by scapy alone, for the codec to be held to."""

from dataclasses import dataclass

from hypothesis import strategies as st
from scapy.layers.inet import IP, TCP, UDP, IPOption_Router_Alert
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrHopByHop
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN
from scapy.packet import Raw

from goldwire.telemetry import Hop, ReportRoute
from goldwire_tb.ipt_layers import IptHop
from goldwire_tb.layers import rocev2, transport

MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
V4 = {"src": "192.0.2.1", "dst": "192.0.2.2"}
V6 = {"src": "2001:db8::1", "dst": "2001:db8::2"}
ROUTE = ReportRoute(
    src_mac=MACS["src"], dst_mac=MACS["dst"], src_ip="198.51.100.1", dst_ip="198.51.100.9"
)
HOP = Hop(node=7, ingress_port=1, egress_port=2, queue=3, latency_ns=500, queue_bytes=64)

LINKS = [
    lambda: Ether(**MACS),
    lambda: Ether(**MACS) / Dot1Q(vlan=5, prio=3),
    lambda: Ether(**MACS) / Dot1AD(vlan=9) / Dot1Q(vlan=5),
]
NETWORKS = [
    lambda: IP(**V4),
    lambda: IP(**V4, options=[IPOption_Router_Alert()]),
    lambda: IPv6(**V6),
    lambda: IPv6(**V6) / IPv6ExtHdrHopByHop() / IPv6ExtHdrDestOpt(),
]
TRANSPORTS = [
    lambda: UDP(sport=50000, dport=9),
    lambda: UDP(sport=50000, dport=9, chksum=0),
    lambda: TCP(sport=50000, dport=443, flags="A"),
    lambda: TCP(sport=50000, dport=443, flags="A", options=[("Timestamp", (1, 2))]),
]


@dataclass
class Sample:
    """The headers through TCP or UDP, with lengths and checksums left open, and a payload."""

    headers: object
    payload: bytes

    def frame(self, block=None, keep=None):
        payload = Raw(self.payload[:keep])
        return bytes(self.headers / (payload if block is None else block / payload))


def udp(payload=b"payload"):
    return Sample(Ether(**MACS) / IP(**V4) / UDP(sport=50000, dport=9), payload)


def roce(addresses=V4, payload=b"data" * 50, psn=0, qp=17):
    headers = rocev2(*MACS.values(), *addresses.values())
    frame = bytes(headers / transport(0x04, payload=payload, dqpn=qp, psn=psn))
    return Sample(headers, frame[len(headers) :])


def vxlan(inner):
    headers = Ether(**MACS) / IP(src="10.0.0.1", dst="10.0.0.2") / UDP(sport=49999, dport=4789)
    return Sample(headers, bytes(VXLAN(flags=8, vni=5001)) + inner)


@st.composite
def samples(draw):
    payload = draw(st.binary(max_size=20) | st.binary(min_size=90, max_size=300))
    kind = draw(st.sampled_from(["plain", "plain", "roce", "vxlan"]))
    if kind == "plain":
        link, network, top = (draw(st.sampled_from(x))() for x in (LINKS, NETWORKS, TRANSPORTS))
        return Sample(link / network / top, payload)
    sample = roce(draw(st.sampled_from([V4, V6])), payload)
    return sample if kind == "roce" else vxlan(sample.frame())


def _measured(bits):
    return st.none() | st.integers(0, (1 << bits) - 2)


hops = st.builds(
    Hop,
    node=st.integers(0, 0xFFFF_FFFF),
    ingress_port=st.integers(0, 0xFFFF),
    egress_port=st.integers(0, 0xFFFF),
    queue=st.integers(0, 0xFF),
    latency_ns=_measured(32),
    queue_bytes=_measured(24),
    ingress_ns=_measured(64),
    egress_ns=_measured(64),
    utilisation=_measured(32),
)


def stack(path):
    """Return scapy's records for hops in the order of the path."""

    def field(value, bits):
        return (1 << bits) - 1 if value is None else value

    return [
        IptHop(
            node=hop.node,
            ingress_port=hop.ingress_port,
            egress_port=hop.egress_port,
            latency=field(hop.latency_ns, 32),
            queue=hop.queue,
            depth=field(hop.queue_bytes, 24),
            ingress_time=field(hop.ingress_ns, 64),
            egress_time=field(hop.egress_ns, 64),
            utilisation=field(hop.utilisation, 32),
        )
        for hop in reversed(path)
    ]
