"""The roles on a chain of switches. Scapy reads what they write."""

import pytest
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import GRE, Ether

from goldwire.flow import PortConfig
from goldwire.switch import Domain, EcnMarking, QueueConfig, Role
from goldwire.wire import Opcode, decode
from goldwire_tb.ipt_layers import IptBlock, IptHop, IptShim, block_of
from goldwire_tb.layers import rocev2, transport
from tests.switch.rig import (
    CE,
    ECT0,
    SINK,
    SOURCE,
    Chain,
    ecn_of,
    has_right_checksums,
    packet,
    path,
    reported_probe,
    rules,
    sized,
)

RTL_CONFIG = "fast"
pytestmark = pytest.mark.slow_on_rtl

PAYLOAD = bytes(range(251)) * 2
MARKER = bytes(IptBlock())[:8]
LIKE_A_PROBE = bytes(IptBlock(discard=1, hops=[IptHop(node=66)])) + b"mine"


def roce(source, destination):
    send = transport(Opcode.SEND_ONLY, payload=PAYLOAD[:500], dqpn=17, psn=3)
    return bytes(rocev2(SOURCE, SINK, source, destination) / send)


KINDS = {
    "UDP": packet(PAYLOAD),
    "TCP": packet(PAYLOAD + b"odd", tcp=True),
    "UDP6 tagged": packet(PAYLOAD, ipv6=True, pcp=2),
    "TCP6": packet(PAYLOAD, ipv6=True, tcp=True),
    "empty and padded": packet(b"") + bytes(18),
    "RoCE": roce("192.0.2.1", "192.0.2.2"),
    "RoCE6": roce("2001:db8::1", "2001:db8::2"),
}
every_kind = pytest.mark.parametrize("frame", KINDS.values(), ids=KINDS)
both_modes = pytest.mark.parametrize("inline", [False, True], ids=["probe", "inline"])


@every_kind
def test_a_probe_follows_the_untouched_original_and_ends_in_a_report(frame):
    chain = Chain().sample()
    assert chain.carry(frame) == [frame]
    for link, nodes in [(1, [1]), (2, [1, 2])]:
        original, probe = chain.on_link(link)
        block = block_of(Ether(probe))
        assert (original, path(block), block.discard) == (frame, nodes, 1)
        assert len(bytes(block.payload)) <= 96
        assert has_right_checksums(probe)
    (block,) = chain.blocks()
    assert (path(block), block.remaining, chain.drops()) == ([1, 2, 3], 5, {})


@every_kind
def test_inline_records_ride_in_the_packet_which_arrives_as_it_was(frame):
    chain = Chain().sample(inline=True)
    assert chain.carry(frame) == [frame]
    (carried,) = chain.on_link(2)
    assert (len(carried), block_of(Ether(carried)).discard) == (len(frame) + 24 + 2 * 40, 0)
    assert has_right_checksums(carried)
    assert [path(block) for block in chain.blocks()] == [[1, 2, 3]]


def test_an_inline_packet_keeps_its_icrc_and_a_mark_from_the_way():
    chain = Chain().sample(inline=True)
    chain.switches[1].configure_queue(0, QueueConfig(ecn=EcnMarking(kmin_bytes=0, kmax_bytes=0)))
    headers = rocev2(SOURCE, SINK, "192.0.2.1", "192.0.2.2")
    headers[IP].tos = ECT0
    arrived = chain.carry(*[bytes(headers / transport(Opcode.SEND_ONLY, payload=b"abcd"))] * 20)
    assert [decode(frame).packet.payload for frame in arrived] == [b"abcd"] * 20
    assert CE in map(ecn_of, arrived)


@both_modes
def test_every_record_equals_what_the_links_saw(inline, switch_kind):
    chain = Chain(rate_gbps=10).sample(inline=inline)
    chain.switches[1].latency_ns = 3000
    chain.carry(*[sized(1226, dscp=26)] * 30)
    blocks = chain.blocks()
    assert len(blocks) == 30
    for number, block in enumerate(blocks):
        first, second, last = reversed(block.hops)
        place = number if inline else 2 * number + 1
        for hop, link in [(first, 1), (second, 2)]:
            assert hop.egress_time == chain.seen[link][place][0]
        for hop, (sent_ns, frame) in [
            (first, chain.seen[0][number]),
            (second, chain.seen[1][place]),
            (last, chain.seen[2][place]),
        ]:
            arrived_ns = sent_ns + (len(frame) + 24) * 0.08 + 1000
            assert hop.ingress_time == pytest.approx(arrived_ns, abs=1)
            assert hop.latency == hop.egress_time - hop.ingress_time
            assert (hop.ingress_port, hop.egress_port, hop.queue) == (0, 1, 3)
        assert second.latency >= 3000
        # A probe's turn at the last port comes when its original has left, 1,000 ns later.
        assert last.egress_time == chain.seen[3][number][0] + (0 if inline else 1000)
        # The RTL spends its latency in the queue, and the model before it.
        queued_ns = last.ingress_time + (500 if switch_kind == "model" else 0)
        waiting = 0
        for ahead, (leaves_ns, _) in enumerate(chain.seen[3][: number + (not inline)]):
            waiting += min(max(0, 1226 - (queued_ns - leaves_ns) * 1.25), 1226)
            if not inline and ahead < number and leaves_ns + 1000 > queued_ns:
                waiting += len(chain.on_link(2)[1])
        assert last.depth == pytest.approx(waiting, abs=1)
    assert last.depth > 25 * 1226
    assert last.utilisation == 65536


def test_utilisation_is_the_busy_share_of_the_last_window():
    chain = Chain(1).sample(inline=True)
    for time_ns in range(0, 40_000, 256):
        chain.fabric.call_at(time_ns, lambda: chain.source.send(sized(776)))  # 64 ns each
    chain.carry()
    chain.carry(packet())
    shares = [block.hops[0].utilisation / 65536 for block in chain.blocks()]
    assert (shares[0], set(shares[80:-1]), shares[-1]) == (0, {0.25}, 0)


@pytest.mark.parametrize(("address", "layer"), [("192.0.2.99", IP), ("2001:db8::99", IPv6)])
def test_reports_are_numbered_and_addressed_to_the_collector(address, layer):
    chain = Chain(address=address, dscp=48).sample()
    chain.carry(packet(), packet(), packet())
    reports = [Ether(frame) for frame in chain.collector.take()]
    assert [(r[IptShim].node, r[IptShim].sequence) for r in reports] == [(3, 0), (3, 1), (3, 2)]
    assert {(r[layer].dst, r[GRE].proto) for r in reports} == {(address, 0x88B5)}
    assert chain.last.counters(port=2, priority=6)["sent_frames"] == 3


@both_modes
def test_the_first_frame_and_every_nth_is_sampled(inline):
    chain = Chain().sample(ratio=4, inline=inline)
    frames = [packet(bytes([number])) for number in range(10)]
    assert chain.carry(*frames) == frames
    assert [reported_probe(report)[-1] for report in chain.collector.take()] == [0, 4, 8]
    assert (chain.first.counters()["samples"], chain.last.counters()["reports"]) == (3, 3)


def mark(switch, sport, number):
    pattern = f"eth / ipv4 / udp src is {sport}"
    rules(
        switch, f"flow create 0 acl ingress pattern {pattern} / end actions mark id {number} / end"
    )


def test_a_rule_chooses_the_flow_to_sample():
    chain = Chain()
    mark(chain.first, 7, 1)
    chain.first.set_role(Role.INGRESS, mark=1)
    chain.carry(packet(b"no"), packet(b"yes", sport=7))
    assert [bytes(block.payload) for block in chain.blocks()] == [b"yes"]
    chain.first.set_role(None, mark=1)
    chain.carry(packet(sport=7))
    assert chain.blocks() == []


def test_a_transit_rule_exempts_a_flow_from_its_ports_sampling():
    chain = Chain().sample()
    mark(chain.first, 7, 1)
    chain.first.set_role(Role.TRANSIT, mark=1)
    chain.carry(packet(b"yes"), packet(b"no", sport=7))
    assert [bytes(block.payload) for block in chain.blocks()] == [b"yes"]


@both_modes
def test_rules_start_and_end_a_trace_inside_the_domain(inline):
    chain = Chain(5)
    for switch, role, options in [(1, Role.INGRESS, {"inline": inline}), (3, Role.EGRESS, {})]:
        mark(chain.switches[switch], 1000, 9)
        chain.switches[switch].set_role(role, mark=9, **options)
    assert chain.carry(packet()) == chain.on_link(4) == [packet()]
    assert [path(block) for block in chain.blocks()] == [[2, 3, 4]]


@both_modes
def test_a_second_ingress_does_not_sample_a_trace_again(inline):
    chain = Chain().sample(inline=True)
    mark(chain.switches[1], 1000, 1)
    chain.switches[1].set_role(Role.INGRESS, mark=1, inline=inline)
    assert chain.carry(packet()) == [packet()]
    assert [path(block) for block in chain.blocks()] == [[1, 2, 3]]


@both_modes
def test_no_rule_sends_telemetry_to_a_host(inline):
    chain = Chain().sample(inline=inline)
    chain.last.set_role(Role.TRANSIT, mark=1)
    actions = "mark id 1 / queue index 0 / port_id id 1"
    rules(chain.last, f"flow create 0 ingress pattern end actions {actions} / end")
    assert chain.carry(packet()) == [packet()]
    assert [upcall.data for upcall in chain.last.take_upcalls()] == [packet()]
    assert chain.drops() == ({} if inline else {3: {"probe_upcall": 1}})


@both_modes
def test_without_a_collector_the_trace_is_counted_and_the_packet_arrives(inline):
    chain = Chain().sample(inline=inline)
    chain.last.set_collector(None)
    assert (chain.carry(packet()), chain.drops()) == ([packet()], {3: {"no_collector": 1}})


def test_a_mirror_does_not_take_the_originals_samples():
    chain = Chain(1).sample(ratio=2)
    actions = "port_id id 0 / port_id id 1"
    rules(chain.first, f"flow create 0 ingress pattern end actions {actions} / end")
    assert len(chain.carry(*[packet()] * 4)) == len(chain.source.take()) == 4
    assert sorted(block.hops[0].egress_port for block in chain.blocks()) == [0, 0, 1, 1]


def test_a_dropped_original_has_no_probe():
    chain = Chain().sample()
    chain.first.configure_queue(0, QueueConfig(limit_bytes=500))
    assert (chain.carry(sized(501)), chain.blocks()) == ([], [])


@both_modes
@pytest.mark.parametrize("layer", [ICMP(), UDP()], ids=["ICMP", "fragment"])
def test_a_packet_that_can_carry_no_block_passes_and_is_counted(inline, layer):
    chain = Chain().sample(inline=inline)
    ip = IP(src="192.0.2.1", dst="192.0.2.2", flags="MF" if UDP in layer else 0)
    frame = bytes(Ether(src=SOURCE, dst=SINK) / ip / layer)
    assert (chain.carry(frame), chain.blocks()) == ([frame], [])
    assert chain.first.counters()["samples_skipped"] == 1


@both_modes
def test_the_hop_limit_sets_its_flag(inline):
    chain = Chain(domain=Domain(max_hops=2)).sample(inline=inline)
    assert chain.carry(packet()) == [packet()]
    (block,) = chain.blocks()
    assert (path(block), block.hop_limit_exceeded, block.mtu_exceeded) == ([1, 2], 1, 0)


@both_modes
@pytest.mark.parametrize(("spare", "nodes", "flag"), [(104, [1, 2, 3], 0), (103, [1, 3], 1)])
def test_a_record_that_would_exceed_the_mtu_adds_nothing_and_sets_m(inline, spare, nodes, flag):
    chain = Chain().sample(inline=inline)
    chain.switches[1].pipeline.configure_port(1, PortConfig(mtu=100 + spare))
    assert chain.carry(sized(114)) == [sized(114)]
    (block,) = chain.blocks()
    assert (path(block), block.mtu_exceeded, block.hop_limit_exceeded) == (nodes, flag, 0)


def test_the_mtu_of_a_bond_holds_for_its_members():
    chain = Chain().sample(inline=True)
    chain.first.pipeline.configure_port(4, PortConfig(mtu=130, bond=(1,)))
    rules(chain.first, "flow create 0 ingress pattern end actions port_id id 4 / end")
    chain.carry(sized(114))
    assert [(path(block), block.mtu_exceeded) for block in chain.blocks()] == [([2, 3], 1)]


@pytest.mark.parametrize(("narrow", "paths"), [(0, []), (1, [[1, 2]])])
def test_an_mtu_too_small_for_the_block_costs_no_user_packet(narrow, paths):
    chain = Chain().sample(inline=True)
    chain.switches[narrow].pipeline.configure_port(1, PortConfig(mtu=1500))
    assert chain.carry(sized(1514)) == [sized(1514)]
    assert ([path(block) for block in chain.blocks()], chain.drops()) == (paths, {})


def test_inline_records_never_make_a_frame_oversize():
    chain = Chain().sample(inline=True)
    frames = [sized(size) for size in (9216, 9192, 9152)]
    assert (chain.carry(*frames), chain.drops()) == (frames, {})


@pytest.mark.parametrize("mode", [None, False, True], ids=["unsampled", "probe", "inline"])
@pytest.mark.parametrize("payload", [LIKE_A_PROBE, MARKER, MARKER + b"junk"], ids=range(3))
def test_our_marker_from_an_edge_port_is_plain_data_all_the_way(mode, payload):
    chain = Chain() if mode is None else Chain().sample(inline=mode)
    assert (chain.carry(packet(payload)), chain.drops()) == ([packet(payload)], {})
    assert [path(block) for block in chain.blocks()] == ([] if mode is None else [[1, 2, 3]])


def test_our_marker_in_a_packet_with_no_room_for_an_escape_is_a_counted_drop():
    chain = Chain()
    chain.first.pipeline.configure_port(1, PortConfig(mtu=110))
    assert (chain.carry(packet(LIKE_A_PROBE)), chain.drops()) == ([], {1: {"mtu": 1}})


def test_another_domains_probe_is_plain_data():
    chain = Chain(domain=Domain(marker=0x1122334455667788))
    chain.first.set_role(Role.TRANSIT, port=0)
    frame = packet(LIKE_A_PROBE)
    assert chain.carry(frame) == chain.on_link(2) == [frame]
    assert chain.blocks() == []


def test_a_switch_outside_the_domain_passes_probes_on_without_a_record():
    chain = Chain().sample()
    chain.switches[1].set_domain(None)
    assert chain.carry(packet()) == [packet()]
    assert [path(block) for block in chain.blocks()] == [[1, 3]]


@pytest.mark.parametrize(
    "payload",
    [
        bytes(IptBlock(discard=1, hop_words=9)),
        bytes(IptBlock(discard=0, instructions=0xFF01)),
        bytes(IptBlock(discard=1, length=13)),
        bytes(IptBlock(discard=1, version=1)),
        bytes(IptBlock(discard=1))[:20],
    ],
    ids=["hop length", "bitmap", "length", "version", "cut"],
)
def test_a_malformed_block_is_counted_and_dropped_before_anything_is_written(payload):
    chain = Chain()
    chain.first.set_role(Role.TRANSIT, port=0)
    assert (chain.carry(packet(payload)), chain.on_link(1), chain.blocks()) == ([], [], [])
    assert chain.drops() == {1: {"malformed_telemetry": 1}}


@both_modes
def test_rewrites_on_the_way_keep_checksums_right(inline):
    chain = Chain().sample(inline=inline)
    actions = "dec_ttl / set_ipv4_dst ipv4_addr 10.0.0.9 / of_push_vlan ethertype 0x8100"
    rule = f"flow create 0 ingress pattern end actions {actions} / port_id id 1 / end"
    rules(chain.switches[1], rule)
    (arrived,) = chain.carry(packet(PAYLOAD))
    assert (Ether(arrived)[IP].dst, arrived[46:]) == ("10.0.0.9", PAYLOAD)
    assert all(map(has_right_checksums, [arrived, *chain.on_link(2)]))
    assert [path(block) for block in chain.blocks()] == [[1, 2, 3]]
