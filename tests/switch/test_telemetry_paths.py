"""Traces through bonds and tunnels, on switches that are small enough for every configuration."""

import pytest
from scapy.layers.l2 import Ether

from goldwire.check import Checker, Severity
from goldwire.flow import BondMode, PortConfig
from goldwire.switch import Domain, Role
from goldwire.telemetry import ReportRoute
from goldwire.wire import Opcode, decode
from goldwire_tb.ipt_layers import IptBlock, IptHop, block_of
from goldwire_tb.layers import rocev2, transport
from tests.switch.rig import (
    SINK,
    SOURCE,
    drain,
    has_right_checksums,
    packet,
    path,
    reported_block,
    rules,
    to_port_one,
)

RTL_CONFIG = "small"
COLLECTOR = 2
ROUTE = ReportRoute(src_mac=SOURCE, dst_mac=SINK, src_ip="192.0.2.7", dst_ip="192.0.2.99")
both_modes = pytest.mark.parametrize("inline", [False, True], ids=["probe", "inline"])


def node(*transit_ports):
    switch = to_port_one()
    switch.set_domain(Domain())
    switch.set_collector(ROUTE, port=COLLECTOR)
    for port in transit_ports:
        switch.set_role(Role.TRANSIT, port=port)
    return switch


def through(switch, frames):
    for frame in frames:
        switch.receive(0, frame)
    return drain(switch)


@pytest.mark.parametrize("role", [Role.INGRESS, Role.TRANSIT])
def test_a_probe_takes_the_bond_member_and_the_queue_of_its_original(role):
    frames = [
        packet(bytes(300), sport=5000 + n, dscp=8 * (n % 4), ipv6=n % 3 == 0, tcp=n % 5 == 0)
        for n in range(24)
    ]
    arriving = frames
    if role is Role.TRANSIT:
        first = node(1)
        first.set_role(Role.INGRESS, port=0)
        arriving = through(first, frames)
    switch = node(1, 2)
    switch.set_role(role, port=0)
    switch.pipeline.configure_port(3, PortConfig(bond=(1, 2), bond_mode=BondMode.LACP))
    rules(switch, "flow create 0 ingress pattern end actions port_id id 3 / end")
    for frame in arriving:
        switch.receive(0, frame)

    originals = []
    for member in (1, 2):
        sent = drain(switch, member)
        assert len(sent) > 8
        for original, probe in zip(sent[::2], sent[1::2], strict=True):
            hop = block_of(Ether(probe)).hops[0]
            assert Ether(probe).sport == Ether(original).sport
            assert (hop.egress_port, hop.queue) == (member, Ether(original).sport % 4)
        originals += sent[::2]
    assert sorted(originals) == sorted(frames)


@both_modes
@pytest.mark.parametrize("ends", [("192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2")])
def test_roce_in_vxlan_is_traced_keeps_its_icrc_and_passes_the_wire_checker(inline, ends):
    payloads = [bytes([psn]) * 200 for psn in range(4)]
    frames = [
        bytes(
            rocev2(SOURCE, SINK, *ends) / transport(Opcode.SEND_ONLY, payload=p, dqpn=9, psn=p[0])
        )
        for p in payloads
    ]
    first, middle, last = node(1), node(0, 1), node(0)
    first.set_role(Role.INGRESS, port=0, inline=inline)
    rules(
        first,
        "set vxlan ip-version ipv4 vni 77 udp-src 0 udp-dst 4789 ip-src 198.51.100.1 "
        f"ip-dst 198.51.100.2 eth-src {SOURCE} eth-dst {SINK}",
        "flow create 0 ingress pattern end actions vxlan_encap / port_id id 1 / end",
    )
    rules(
        last, "flow create 0 ingress pattern vxlan / end actions vxlan_decap / port_id id 1 / end"
    )

    inside = through(middle, through(first, frames))
    assert all(map(has_right_checksums, inside))
    checker = Checker()
    findings = [finding for frame in inside for finding in checker.feed(frame)] + checker.finish()
    assert [(one.rule, one.severity) for one in findings] == [("ipt", Severity.EVENT)]
    assert checker.rdma_packets == len(frames)

    arrived = through(last, inside)
    assert (arrived, [decode(frame).packet.payload for frame in arrived]) == (frames, payloads)
    assert [len(reported_block(report).hops) for report in drain(last, COLLECTOR)] == [3] * 4


def test_a_role_that_is_given_again_samples_the_next_frame():
    switch = node(1)
    for _ in range(2):
        switch.set_role(Role.INGRESS, port=0, ratio=5, inline=True)
        sizes = [len(frame) - len(packet()) for frame in through(switch, [packet()] * 3)]
        assert sizes == [24 + 40, 0, 0]


@pytest.mark.parametrize(("records", "exceeded"), [(24, 0), (25, 1)])
def test_a_block_holds_25_records_whatever_its_remaining_hops(records, exceeded):
    block = IptBlock(discard=1, remaining=200, hops=[IptHop(node=100)] * records)
    (sent,) = through(node(0, 1), [packet(bytes(block))])
    block = block_of(Ether(sent))
    assert (path(block)[24:], block.hop_limit_exceeded) == ([100 if exceeded else 7], exceeded)
    assert has_right_checksums(sent)
