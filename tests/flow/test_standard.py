"""The data-plane clauses of the YD/T SmartNIC standard, each named by its number."""

from scapy.contrib.lacp import LACP
from scapy.contrib.slowprot import SlowProtocol
from scapy.layers.inet import ICMP, UDP
from scapy.layers.inet6 import ICMPv6ND_NS
from scapy.layers.l2 import ARP, GRE, Dot1Q
from scapy.layers.vxlan import VXLAN

from tests.flow.rig import (
    MAC_A,
    MAC_B,
    OUTER_V4,
    eth,
    in_vxlan,
    ipv4,
    ipv6,
    outer_eth,
    rule,
    sent,
    tcp,
    to,
    udp,
)

BROADCAST, MULTICAST, STRANGER = "ff:ff:ff:ff:ff:ff", "01:00:5e:00:00:01", "02:00:00:00:00:99"
FRAME = eth() / ipv4() / tcp()
OUTER = outer_eth() / ipv4("192.0.2.1", "192.0.2.2", id=0, flags="DF")
VXLAN_5001 = UDP(sport=7, dport=4789, chksum=0) / VXLAN(flags=8, vni=5001)
SET_VXLAN = f"set vxlan {OUTER_V4} vni 5001 udp-src 7"


def test_6_2a_and_6_8_offloaded_ipv4_and_ipv6_flows_are_forwarded_side_by_side(rig):
    rig.load(
        rule("eth / ipv4 src is 10.0.0.1 dst is 10.0.0.2 / tcp src is 1000 dst is 2000", to(1)),
        rule("eth / ipv6 src is fd00::1 dst is fd00::2 / udp src is 1000 dst is 2000", to(2)),
    )
    assert rig.send(FRAME) == sent((1, FRAME))
    assert rig.send(eth() / ipv6() / udp()) == sent((2, eth() / ipv6() / udp()))


def test_6_2b_slow_protocols_are_upcalled_unless_offloaded(rig):
    rig.load(rule("eth / ipv4 dst is 10.0.0.2 / udp dst is 2000", to(1)))
    slow = [
        eth(dst=BROADCAST) / ARP(hwsrc=MAC_A, psrc="10.0.0.1"),
        eth() / ipv4() / ICMP(),
        eth() / ipv6() / ICMPv6ND_NS(),
        eth(dst=BROADCAST) / ipv4("0.0.0.0", "255.255.255.255") / udp(68, 67),
        eth(dst="33:33:00:01:00:02") / ipv6(dst="ff02::1:2") / udp(546, 547),
        eth(dst=MULTICAST) / ipv4(dst="224.0.0.1") / udp(),
    ]
    for frame in slow:
        assert rig.send(frame) == sent(("upcall", frame))
    rig.load(rule("eth type is 0x0806", to(2)))
    assert rig.fate(slow[0]) == 2


def test_6_2d_a_miss_after_decapsulation_is_upcalled_with_its_tunnel(rig):
    rig.load(rule("vxlan", "vxlan_decap / dec_ttl / jump group 1"))
    assert rig.send(in_vxlan(FRAME), 3) == sent(("upcall", in_vxlan(FRAME)))
    assert rig.last.emitted[0].port == 3


def test_6_4_the_mtu_counts_what_follows_the_tags(rig):
    rig.load("port config mtu 1 100", rule("eth", to(1)))
    frames = [eth() / Dot1Q() / ipv4() / bytes(size) for size in (80, 81)]
    assert [rig.fate(frame) for frame in frames] == [1, "mtu"]


def test_6_2c_and_6_5_vlan_becomes_vxlan_and_back(rig):
    retag = "of_push_vlan ethertype 0x8100 / of_set_vlan_vid vlan_vid 30"
    rig.load(
        SET_VXLAN,
        rule("eth / vlan vid is 30", f"of_pop_vlan / vxlan_encap / {to(0)}"),
        rule("vxlan vni is 5001", f"vxlan_decap / {retag} / {to(1)}"),
    )
    tagged, wrapped = eth() / Dot1Q(vlan=30) / ipv4() / tcp(), OUTER / VXLAN_5001 / FRAME
    assert rig.send(tagged, 1) == sent((0, wrapped))
    assert rig.send(wrapped, 0) == sent((1, tagged))


def test_6_6_promiscuous_modes_pass_other_addresses(rig):
    rig.load(f"mac_addr set 1 {MAC_B}", "set promisc 1 off", rule("eth", to(1)))

    def fates():
        inbound = [rig.fate(eth(dst=dst)) for dst in (MAC_B, BROADCAST, MULTICAST, STRANGER)]
        return [*inbound, rig.fate(eth(src=STRANGER), 1)]

    assert fates() == [1, 1, "address_filter", "address_filter", "address_filter"]
    rig.load("set allmulti 1 on")
    assert fates() == [1, 1, 1, "address_filter", "address_filter"]
    rig.load("set promisc 1 on")
    assert fates() == [1] * 5


def test_6_7_an_active_backup_bond_fails_over_and_back(rig):
    rig.load("set bond 1 active-backup 1 2", rule("eth", to(1)))
    fates = []
    for change in ("up port 1", "down port 1", "down port 2", "up port 1"):
        rig.load(f"set link-{change}")
        fates.append(rig.fate(FRAME))
    assert fates == [1, 2, "link_down", 1]


def test_6_7_an_lacp_bond_spreads_flows_over_its_live_members(rig):
    rig.load("set bond 1 802.3ad 1 2 3", rule("eth", to(1)))
    flows = [eth() / ipv4() / tcp(sport=port) for port in range(16)]
    assert {rig.fate(flow) for flow in flows} == {1, 2, 3}
    rig.load("set link-down port 2")
    assert {rig.fate(flow) for flow in flows} == {1, 3}


def test_6_7_lacp_takes_its_own_channel_whatever_the_rules(rig):
    rig.load(rule("eth", "drop"))
    link = eth(dst="01:80:c2:00:00:02")
    lacp = link / SlowProtocol() / LACP()
    assert rig.send(lacp) == sent(("lacp", lacp))
    assert rig.fate(link / SlowProtocol(subtype=3) / bytes(50)) == "rule"


def test_6_9a_ports_and_rules_drop_what_exceeds_their_meters(rig):
    rig.load(
        "set port-rate 2 bps 0 burst 250",
        "set meter 7 bps 0 burst 150",
        rule("tcp", f"meter mtr_id 7 / {to(1)}"),
    )
    metered, other = bytes(FRAME).ljust(100, b"\0"), bytes(eth()).ljust(100, b"\0")
    assert [rig.fate(metered) for _ in range(2)] == [1, "meter"]
    assert [rig.fate(other, 2) for _ in range(3)] == ["upcall", "upcall", "meter"]


def test_6_10_local_and_remote_mirrors_leave_the_original_alone(rig):
    rig.load(
        SET_VXLAN,
        f"set nvgre {OUTER_V4} tni 0x1234",
        f"set sample_actions 0 {to(2)} / end",
        f"set sample_actions 1 vxlan_encap / {to(3)} / end",
        f"set sample_actions 2 nvgre_encap / {to(4)} / end",
        rule("eth", " / ".join([*(f"sample ratio 1 index {n}" for n in range(3)), to(1)])),
    )
    nvgre = GRE(key_present=1, proto=0x6558, key=0x123400)
    assert rig.send(FRAME) == sent(
        (2, FRAME), (3, OUTER / VXLAN_5001 / FRAME), (4, OUTER / nvgre / FRAME), (1, FRAME)
    )


def test_6_12a_acls_colour_and_probe_in_both_directions(rig):
    rig.load(
        rule("eth / ipv4", "set_ipv4_dscp dscp_value 10", "ingress acl"),
        rule("eth", f"{to(1)} / {to(2)}"),
        rule("tcp", "set_ipv4_dscp dscp_value 20 / upcall", "egress acl", port=2),
    )
    coloured = [eth() / ipv4(tos=dscp << 2) / tcp() for dscp in (10, 20)]
    assert rig.send(FRAME) == sent((1, coloured[0]), ("upcall", FRAME), (2, coloured[1]))


def test_6_12b_an_egress_acl_knows_a_packet_after_a_rewrite(rig):
    rig.load(
        SET_VXLAN,
        rule("eth / ipv4 dst is 10.0.0.2", "count", "ingress acl"),
        rule("eth", f"set_ipv4_dst ipv4_addr 10.9.9.9 / vxlan_encap / {to(1)}"),
        rule("eth / ipv4 dst is 10.0.0.2", "count", "egress acl", port=1),
    )
    assert rig.fate(FRAME) == 1
    assert rig.hits() == [1, 1, 1]


def test_6_12b_both_acls_know_a_packet_that_the_first_upcalls_and_edits(rig):
    pattern = "eth / ipv4 dst is 10.0.0.2"
    rig.load(
        rule(pattern, "mark id 7 / upcall / set_ipv4_dst ipv4_addr 10.9.9.9", "ingress acl"),
        rule("eth / ipv4 dst is 10.9.9.9", to(1)),
        rule(f"mark id is 7 / {pattern}", "count", "egress acl", port=1),
    )
    assert rig.send(FRAME) == sent(("upcall", FRAME), (1, eth() / ipv4(dst="10.9.9.9") / tcp()))
    assert rig.hits() == [1, 1, 1]


def test_6_12c_every_acl_group_is_searched(rig):
    rig.load(
        rule("eth / ipv4", "count", "group 1 ingress acl"),
        rule("eth", "count", "group 1 priority 1 ingress acl"),
        rule("tcp", "drop", "group 2 ingress acl"),
        rule("eth", "count", "group 3 ingress acl"),
        rule("eth", to(1)),
    )
    assert rig.fate(FRAME) == "rule"
    assert rig.hits() == [1, 0, 1, 1, 0]
