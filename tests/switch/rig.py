"""Frames built by scapy, and switches with raw ports around them."""

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether

from goldwire.fabric import Fabric, RawPort
from goldwire.flow import Console
from goldwire.switch import Role, Switch
from goldwire_tb.ipt_layers import block_of

SOURCE, SINK = "02:aa:00:00:00:01", "02:aa:00:00:00:02"
NOT_ECT, ECT1, ECT0, CE = range(4)
SETTLE_NS = 2_000_000


def packet(payload=b"data", *, dscp=0, ecn=0, pcp=None, ipv6=False, tcp=False, sport=1000):
    frame = Ether(src=SOURCE, dst=SINK)
    if pcp is not None:
        frame /= Dot1Q(prio=pcp, vlan=5)
    if ipv6:
        frame /= IPv6(src="2001:db8::1", dst="2001:db8::2", tc=dscp << 2 | ecn)
    else:
        frame /= IP(src="192.0.2.1", dst="192.0.2.2", tos=dscp << 2 | ecn)
    return bytes(frame / (TCP if tcp else UDP)(sport=sport, dport=2000) / payload)


def sized(size, **fields):
    """Return a frame of this many bytes."""
    return packet(bytes(size - len(packet(b"", **fields))), **fields)


def pause(quanta, source="020000000009"):
    """Return the PFC frame for a mapping from priority to quanta, written out from the rules."""
    enabled = sum(1 << priority for priority in quanta)
    times = "".join(f"{quanta.get(priority, 0):04x}" for priority in range(8))
    return bytes.fromhex(f"0180c2000001 {source} 8808 0101 {enabled:04x} {times}") + bytes(26)


def ecn_of(frame):
    parsed = Ether(frame)
    return (parsed[IP].tos if IP in parsed else parsed[IPv6].tc) & 3


def has_right_checksums(frame):
    parsed = Ether(frame)
    ip = parsed.getlayer(IP) or parsed[IPv6]
    for layer, names in [(ip, ("chksum", "len", "plen")), (ip.payload, ("chksum", "len"))]:
        for name in names:
            if layer.fields.get(name):
                delattr(layer, name)
    return bytes(parsed) == frame


def rules(switch, *lines):
    Console(switch.pipeline).run("\n".join(lines))


def new_switch(node_id, **options):
    """The `on_both` fixture puts RTL in its place."""
    return Switch(node_id, **options)


def to_port_one(**options):
    """Return a lone switch without latency that sends everything out of port 1."""
    switch = new_switch(7, **{"ports": 4, "latency_ns": 0, **options})
    rules(switch, "flow create 0 priority 9 transfer pattern end actions port_id id 1 / end")
    return switch


def drain(switch, port=1):
    return list(iter(lambda: switch.transmit(port), None))


class Chain:
    """Switches 1, 2, 3 in a row from source to sink, with a collector on the last."""

    def __init__(self, length=3, *, rate_gbps=100, **monitor):
        self.fabric = fabric = Fabric()
        self.switches = [fabric.add_switch(new_switch(n + 1, ports=5)) for n in range(length)]
        self.first, self.last = self.switches[0], self.switches[-1]
        self.source, self.sink, self.collector = RawPort(), RawPort(), RawPort()
        lefts = [self.source, *((switch, 1) for switch in self.switches)]
        rights = [*((switch, 0) for switch in self.switches), self.sink]
        self.links = [fabric.link(a, b) for a, b in zip(lefts[:-1], rights[:-1], strict=True)]
        self.links.append(fabric.link(lefts[-1], self.sink, rate_gbps=rate_gbps))
        #: For each link, the time and bytes of what went towards the sink.
        self.seen = [self._tap(link) for link in self.links]
        fabric.link(self.collector, (self.last, 2))
        fabric.route(macs={SINK: self.sink})
        fabric.monitor(self.collector, monitor.pop("address", "192.0.2.99"), **monitor)

    def _tap(self, link):
        frames = []

        def note(time_ns, _sender, frame):
            if frame.startswith(b"\x02\xaa"):
                frames.append((time_ns, frame))

        link.tap(note)
        return frames

    def sample(self, **options):
        self.first.set_role(Role.INGRESS, port=0, **options)
        return self

    def carry(self, *frames):
        for frame in frames:
            self.source.send(frame)
        self.fabric.run(SETTLE_NS)
        return self.sink.take()

    def on_link(self, number):
        return [frame for _, frame in self.seen[number]]

    def blocks(self):
        return [reported_block(report) for report in self.collector.take()]

    def drops(self):
        return {switch.node_id: switch.drops() for switch in self.switches if switch.drops()}


def reported_probe(report):
    return report[14 + (20 if report[12:14] == b"\x08\x00" else 40) + 4 + 12 :]


def reported_block(report):
    return block_of(Ether(reported_probe(report)))


def path(block):
    return [hop.node for hop in reversed(block.hops)]
