from collections import Counter

import pytest

from goldwire.driver import HostMemory
from goldwire.fabric import Fabric, RawPort
from goldwire.hca import INFINIBAND_FEATURES, Hca, HcaConfig
from goldwire.switch import Pfc, QueueConfig, Role, Switch
from goldwire.telemetry import parse_report
from goldwire.verbs import Access, GidType, WcStatus, connect_qps
from tests.switch.rig import SINK, SOURCE, Chain, packet, pause, sized
from tests.verbs.helpers import write

FLOWS = [packet(bytes(200), sport=port) for port in range(5000, 5064)]


class LeafSpine:
    """Two leaves, whose ports 0 to 3 lead to the spines 101 to 104."""

    def __init__(self):
        self.fabric = fabric = Fabric()
        self.near, self.far = (fabric.add_switch(Switch(node_id)) for node_id in (1, 2))
        self.spines = [fabric.add_switch(Switch(node_id)) for node_id in range(101, 105)]
        self.up = [fabric.link(self.near, spine) for spine in self.spines]
        self.down = [fabric.link(spine, self.far) for spine in self.spines]
        self.source, self.sink = RawPort(), RawPort()
        fabric.link(self.source, self.near)
        fabric.link(self.sink, self.far)
        fabric.route(macs={SINK: self.sink, SOURCE: self.source})
        self.crossed = []
        for spine, link in zip(self.spines, self.down, strict=True):
            link.tap(lambda _t, _s, frame, node=spine.node_id: self.crossed.append((node, frame)))

    def carry(self, frames):
        self.crossed.clear()
        for frame in frames:
            self.source.send(frame)
        self.fabric.run(1_000_000)
        return self.sink.take()

    def load(self):
        return Counter(node for node, _ in self.crossed)


def test_a_frame_takes_the_sum_of_its_links_and_the_switch():
    fabric, near, far = Fabric(), RawPort(), RawPort()
    switch = fabric.add_switch(Switch(1, latency_ns=300))
    fabric.link(near, switch, delay_ns=50)
    fabric.link(switch, far, delay_ns=7, rate_gbps=10)
    fabric.route(macs={SINK: far})
    near.send(sized(1226))
    assert fabric.run_until(lambda: far.pending, 10_000)
    assert fabric.now_ns == 100 + 50 + 300 + 1000 + 7


def test_flows_spread_over_equal_paths_and_each_keeps_to_one():
    net = LeafSpine()
    assert sorted(net.carry(FLOWS * 2)) == sorted(FLOWS * 2)
    assert net.load() == dict.fromkeys(range(101, 105), 32)
    assert len(set(net.crossed)) == len(FLOWS)


@pytest.mark.parametrize("inline", [False, True])
def test_a_trace_names_the_spine_that_its_flow_takes_untraced(inline):
    net, collector = LeafSpine(), RawPort()
    net.carry(FLOWS)
    spine_of = {frame[34:36]: node for node, frame in net.crossed}
    net.fabric.link(collector, net.spines[0])
    net.fabric.monitor(collector, "192.0.2.99")
    net.near.set_role(Role.INGRESS, port=4, inline=inline)
    assert sorted(net.carry(FLOWS)) == sorted(FLOWS)
    reports = [parse_report(frame) for frame in collector.take()]
    assert {report.probe[34:36]: report.block.hops[1].node for report in reports} == spine_of
    seen = [(frame[34:36], node) for node, frame in net.crossed if not parse_report(frame)]
    assert Counter(seen) == dict.fromkeys(spine_of.items(), 1 if inline else 2)


def test_a_switch_avoids_its_own_dead_link_at_once_and_a_distant_one_after_routing():
    net = LeafSpine()
    net.up[0].close()
    assert (len(net.carry(FLOWS)), net.load().keys()) == (64, {102, 103, 104})
    net.down[1].close()
    assert len(net.carry(FLOWS)) + net.spines[1].drops()["link_down"] == 64
    net.fabric.route()
    assert (len(net.carry(FLOWS)), net.load().keys()) == (64, {103, 104})


def test_a_route_to_one_spine_does_not_use_the_bond_of_all():
    net, beside = LeafSpine(), RawPort()
    net.fabric.link(beside, net.spines[0])
    net.fabric.route(macs={"02:cc:00:00:00:01": beside})
    assert net.carry([bytes.fromhex("02cc00000001") + frame[6:] for frame in FLOWS]) == []
    assert (beside.pending, net.load()) == (64, {})
    assert (len(net.carry(FLOWS)), len(net.load())) == (64, 4)


@pytest.mark.parametrize("ports", [3, 2])
def test_a_bond_whose_members_all_have_routes_of_their_own_needs_a_spare_port(ports):
    fabric = Fabric()
    corner = fabric.add_switch(Switch(1, ports=ports))
    left, right, opposite = (fabric.add_switch(Switch(node_id)) for node_id in (2, 3, 4))
    for ends in [(corner, left), (corner, right), (left, opposite), (right, opposite)]:
        fabric.link(*ends)
    for switch in (left, right, opposite):
        fabric.link(fabric.add_host(), switch)
    if ports == 3:
        fabric.route()
        assert corner.pipeline.port_config(2).bond == (0, 1)
    else:
        with pytest.raises(ValueError, match="switch 1 has no port left"):
            fabric.route()
        assert left.pipeline.rules == []


def test_an_unknown_destination_is_upcalled():
    net = LeafSpine()
    stray = bytes(6) + packet()[6:]
    assert (net.carry([stray]), [up.data for up in net.near.take_upcalls()]) == ([], [stray])


@pytest.mark.parametrize(
    ("network", "options"),
    [("192.0.2.", {}), ("2001:db8::", {"vlan": 9}), ("fe80::", {"gid_type": GidType.ROCE_V1})],
)
def test_hosts_reach_each_other_in_every_framing(network, options):
    net = LeafSpine()
    a, b = (net.fabric.add_host(f"{network}{n}", **options) for n in (1, 2))
    net.fabric.link(a, net.near)
    net.fabric.link(b, net.far)
    net.fabric.route()
    qp = a.pd.create_qp()
    connect_qps(qp, b.pd.create_qp())
    sink = b.pd.reg_mr(5, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
    qp.post_send(write(a.pd.reg_mr(b"hello"), sink))
    assert (qp.send_cq.wait()[0].status, sink.read()) == (WcStatus.SUCCESS, b"hello")


def test_a_port_that_led_to_a_switch_sends_no_probe_to_its_next_peer():
    chain, host = Chain().sample(), RawPort()
    chain.links[2].close()
    chain.fabric.link((chain.switches[1], 1), host)
    chain.carry(packet())
    assert [frame for frame in host.take() if not parse_report(frame)] == [packet()]


def test_the_watchdog_frees_other_traffic_from_a_peer_that_pauses_for_ever():
    chain, bystander = Chain(2), RawPort()
    pfc = Pfc(xoff_bytes=3000, xon_bytes=1000)
    chain.first.configure_queue(3, QueueConfig(pfc=Pfc()))
    chain.last.configure_queue(3, QueueConfig(pfc=pfc))
    chain.last.configure_queue(3, QueueConfig(pfc=Pfc(watchdog_ns=1_000_000)), ports=[1])
    chain.fabric.link(bystander, chain.last)
    chain.fabric.route(macs={SOURCE: bystander})
    for time_ns in range(0, 2_000_000, 100_000):
        chain.fabric.call_at(time_ns, lambda: chain.sink.send(pause({3: 0xFFFF})))
    for _ in range(50):
        chain.source.send(sized(1000, dscp=26))
    chain.source.send(bytes.fromhex("02aa00000001") + packet(dscp=26)[6:])
    assert chain.fabric.run_until(lambda: bystander.pending, 2_000_000)
    assert 1_000_000 < chain.fabric.now_ns < 1_010_000
    assert chain.drops() == {2: {"watchdog": 50}}


def test_a_fault_and_a_tap_know_a_switch_as_the_sender():
    chain = Chain()
    chain.links[1].drop(sender=chain.first)
    assert chain.carry(packet(b"1"), packet(b"2")) == [packet(b"2")]


def infiniband_host(fabric):
    return fabric.add_host(device=Hca(HostMemory(), HcaConfig(features=INFINIBAND_FEATURES)))


MISUSES = {
    "not on this fabric": lambda fabric, _: fabric.link(RawPort(), Switch(9)),
    "already has a switch with node ID 1": lambda fabric, _: fabric.add_switch(Switch(1)),
    "already on a fabric": lambda _, switch: Fabric().add_switch(switch),
    "switch must be of type Switch": lambda fabric, _: fabric.add_switch(101),
    "port 0 of switch 1 already has": lambda fabric, switch: fabric.link(RawPort(), (switch, 0)),
    "port must be an integer from 0 to 1": lambda fabric, s: fabric.link(RawPort(), (s, 2)),
    "switch 1 has no free port": lambda fabric, switch: fabric.link(switch, switch),
    "is InfiniBand": lambda fabric, switch: fabric.link(infiniband_host(fabric), switch),
    "has no link to a switch": lambda fabric, _: fabric.route(macs={SINK: RawPort()}),
    "the collector has no link": lambda fabric, _: fabric.monitor(RawPort(), "192.0.2.9"),
}


@pytest.mark.parametrize("message", MISUSES)
def test_a_refused_call_names_its_cause_and_takes_no_port(message):
    fabric = Fabric()
    switch = fabric.add_switch(Switch(1, ports=2))
    fabric.link(RawPort(), switch)
    with pytest.raises((ValueError, TypeError), match=message):
        MISUSES[message](fabric, switch)
    fabric.link(RawPort(), (switch, 1))
