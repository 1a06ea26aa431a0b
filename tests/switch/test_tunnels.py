"""Marks and traces of flows that cross the fabric inside a tunnel."""

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import Ether

from goldwire.switch import EcnMarking, QueueConfig, Switch
from tests.switch.rig import (
    CE,
    ECT0,
    NOT_ECT,
    SINK,
    SOURCE,
    Chain,
    ecn_of,
    has_right_checksums,
    packet,
    path,
    rules,
    sized,
)

RTL_CONFIG = "fast"
pytestmark = pytest.mark.slow_on_rtl

FAR_END = "02:aa:00:00:00:03"
IPV4_ENDS = "ip-version ipv4 {} ip-src 198.51.100.1 ip-dst 198.51.100.2"
IPV6_ENDS = "ip-version ipv6 {} ip-src 2001:db8:f::1 ip-dst 2001:db8:f::2"
PING = bytes(
    Ether(src=SOURCE, dst=SINK) / IP(src="192.0.2.1", dst="192.0.2.2") / ICMP() / bytes(900)
)


def tunnel(chain, start, end, *, ipv6=False, inner="eth / ipv4 dst is 192.0.2.2"):
    """The far end decapsulates only if its rule finds the inner packet."""
    ends = (IPV6_ENDS if ipv6 else IPV4_ENDS).format("vni 77 udp-src 0 udp-dst 4789")
    chain.fabric.route(macs={FAR_END: end})
    # The RTL cannot look a frame up again once it has encapsulated it.
    onward = "jump group 0" if isinstance(start, Switch) else "port_id id 1"
    rules(
        start,
        f"set vxlan {ends} eth-src {SOURCE} eth-dst {FAR_END}",
        f"flow create 0 ingress pattern eth dst is {SINK} / end "
        f"actions vxlan_encap / {onward} / end",
    )
    rules(
        end,
        f"flow create 0 ingress pattern vxlan vni is 77 / {inner} / end "
        "actions vxlan_decap / jump group 0 / end",
    )


@pytest.mark.parametrize("ipv6", [False, True])
def test_a_mark_on_the_outer_header_reaches_the_inner_flow(ipv6):
    chain = Chain()
    middle = chain.switches[1]
    chain.links[2].close()
    outer = []
    narrow = chain.fabric.link((middle, 1), (chain.last, 0), rate_gbps=10)
    narrow.tap(lambda _time, _sender, frame: outer.append(frame))
    middle.configure_queue(0, QueueConfig(ecn=EcnMarking(kmin_bytes=5000, kmax_bytes=10_000)))
    tunnel(chain, chain.first, chain.last, ipv6=ipv6)
    arrived = chain.carry(*[sized(1000, ecn=ECT0)] * 40)
    assert {frame[-1000:] for frame in outer} == {sized(1000, ecn=ECT0)}
    marks = [frame[15] >> (4 if ipv6 else 0) & 3 for frame in outer]
    assert set(marks) == {ECT0, CE}
    assert arrived == [sized(1000, ecn=ecn) for ecn in marks]


def test_a_flow_that_cannot_take_marks_gets_none_in_a_tunnel_and_loses_nothing():
    chain = Chain()
    chain.first.configure_queue(0, QueueConfig(ecn=EcnMarking(kmin_bytes=0, kmax_bytes=0)))
    tunnel(chain, chain.first, chain.last)
    assert list(map(ecn_of, chain.carry(*[sized(100)] * 40))) == [NOT_ECT] * 40
    assert chain.first.counters()["peak_bytes"] > 150


@pytest.mark.parametrize("inline", [False, True], ids=["probe", "inline"])
@pytest.mark.parametrize("ipv6", [False, True], ids=["over IPv4", "over IPv6"])
@pytest.mark.parametrize(
    ("frame", "inner"),
    [
        (sized(1000), "eth / ipv4 / udp dst is 2000"),
        (sized(1000, ipv6=True, tcp=True, pcp=1), "eth / ipv6 / tcp dst is 2000"),
        (packet(), "eth / ipv4 / udp"),
        (PING, "eth / ipv4 / icmp"),
    ],
    ids=["UDP", "TCP6", "short", "ICMP"],
)
def test_a_trace_follows_rules_on_the_inner_headers(inline, ipv6, frame, inner):
    chain = Chain().sample(inline=inline)
    tunnel(chain, chain.first, chain.last, ipv6=ipv6, inner=inner)
    assert (chain.carry(frame), chain.drops()) == ([frame], {})
    assert all(map(has_right_checksums, chain.on_link(2)))
    assert [path(block) for block in chain.blocks()] == [[1, 2, 3]]


@pytest.mark.parametrize("inline", [False, True], ids=["probe", "inline"])
@pytest.mark.parametrize(("start", "end"), [(1, 3), (0, 2), (1, 4)])
def test_a_trace_goes_into_and_out_of_a_tunnel_inside_the_domain(inline, start, end):
    chain = Chain(5).sample(inline=inline)
    tunnel(chain, chain.switches[start], chain.switches[end])
    assert (chain.carry(sized(1000)), chain.drops()) == ([sized(1000)], {})
    assert all(map(has_right_checksums, chain.on_link(4)))
    assert [path(block) for block in chain.blocks()] == [[1, 2, 3, 4, 5]]


@pytest.mark.parametrize("inline", [False, True], ids=["probe", "inline"])
def test_a_trace_ends_where_a_tunnel_without_udp_begins(inline):
    chain = Chain().sample(inline=inline)
    rules(
        chain.switches[1],
        f"set nvgre {IPV4_ENDS.format('tni 5000')} eth-src {SOURCE} eth-dst {SINK}",
        "flow create 0 ingress pattern end actions nvgre_encap / port_id id 1 / end",
    )
    assert [frame[42:] for frame in chain.carry(packet())] == [packet()]
    assert [path(block) for block in chain.blocks()] == [[1, 2]]
