"""What scenarios drive. A test whose only argument is `rig` runs on the model and on the RTL."""

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from scapy.layers.vxlan import VXLAN

from goldwire.flow import Channel, Console, Pipeline

MAC_A, MAC_B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
OUTER_MACS = "eth-src 02:00:00:00:aa:01 eth-dst 02:00:00:00:aa:02"
OUTER_V4 = f"ip-version ipv4 ip-src 192.0.2.1 ip-dst 192.0.2.2 {OUTER_MACS}"
OUTER_V6 = f"ip-version ipv6 ip-src 2001:db8::1 ip-dst 2001:db8::2 {OUTER_MACS}"


def eth(src=MAC_A, dst=MAC_B, **fields):
    return Ether(src=src, dst=dst, **fields)


def outer_eth(**fields):
    return eth("02:00:00:00:aa:01", "02:00:00:00:aa:02", **fields)


def ipv4(src="10.0.0.1", dst="10.0.0.2", **fields):
    return IP(src=src, dst=dst, **fields)


def ipv6(src="fd00::1", dst="fd00::2", **fields):
    return IPv6(src=src, dst=dst, **fields)


def udp(sport=1000, dport=2000, **fields):
    return UDP(sport=sport, dport=dport, **fields) / b"datagram"


def tcp(sport=1000, dport=2000, **fields):
    return TCP(sport=sport, dport=dport, **fields) / b"segment"


def in_vxlan(inner, *, ip=None, checksum=None, vni=5001, flags=0x08, **vxlan):
    header = UDP(sport=50000, dport=4789, chksum=checksum) / VXLAN(flags=flags, vni=vni, **vxlan)
    return outer_eth() / (ip or ipv4("192.0.2.2", "192.0.2.1")) / header / bytes(inner)


def rule(pattern, actions, attributes="transfer", port=0):
    return f"flow create {port} {attributes} pattern {pattern} / end actions {actions} / end"


def to(port):
    return f"port_id id {port}"


def sent(*pairs):
    """What `Rig.send` returns for these (where, packet) pairs."""
    return [(where, bytes(packet)) for where, packet in pairs]


class Rig:
    """The model behind a console."""

    def __init__(self, model=None):
        self.model = model or Pipeline()
        self.console = Console(self.model)
        self.last = None

    def load(self, *commands):
        self.console.run("\n".join(commands))

    def process(self, port, frame):
        return self.model.process(port, frame)

    def send(self, packet, port=0):
        """Return (where, bytes) for each copy sent, then the name of each drop."""
        self.last = self.process(port, bytes(packet))
        copies = [
            (copy.port if copy.channel is Channel.PORT else copy.channel.value, copy.data)
            for copy in self.last.emitted
        ]
        return copies + [reason.value for reason in self.last.drops]

    def fate(self, packet, port=0):
        """Where a frame's only copy went, or why it was dropped."""
        [result] = self.send(packet, port)
        return result if isinstance(result, str) else result[0]

    def hits(self):
        return [self.model.query(created.rule).hits for created in self.console.rules]
