"""Parsing, patterns, priorities and groups."""

from scapy.layers.inet import ICMP, IPOption_NOP
from scapy.layers.inet6 import (
    ICMPv6EchoRequest,
    IPv6ExtHdrDestOpt,
    IPv6ExtHdrFragment,
    IPv6ExtHdrHopByHop,
    IPv6ExtHdrRouting,
)
from scapy.layers.l2 import ARP, GRE, Dot1AD, Dot1Q

from tests.flow.rig import MAC_A, MAC_B, eth, in_vxlan, ipv4, ipv6, rule, sent, tcp, to, udp


def test_an_exact_rule_compares_every_bit_of_every_field(rig):
    addresses = f"eth src is {MAC_A} dst is {MAC_B} / ipv4 src is 10.0.0.1 dst is 10.0.0.2"
    rig.load(rule(f"{addresses} / udp src is 1000 dst is 2000", to(1)))
    frame = bytes(eth() / ipv4() / udp())
    assert rig.fate(frame) == 1
    for offset in [*range(12), *range(26, 38)]:
        changed = bytearray(frame)
        changed[offset] ^= 1 << offset % 8
        assert rig.fate(changed) == "upcall"


def test_a_mask_ignores_only_its_clear_bits(rig):
    rig.load(rule("eth / ipv4 dst spec 10.0.0.0 dst mask 255.0.255.0", to(1)))
    fates = [rig.fate(eth() / ipv4(dst=dst) / udp()) for dst in ("10.9.0.9", "10.0.1.0")]
    assert fates == [1, "upcall"]


def test_a_range_includes_both_ends(rig):
    rig.load(rule("eth / ipv4 / udp dst spec 5000 dst last 5099 dst mask 0xffff", to(1)))
    fates = [rig.fate(eth() / ipv4() / udp(dport=port)) for port in (4999, 5000, 5099, 5100)]
    assert fates == ["upcall", 1, 1, "upcall"]


def test_a_spec_without_a_mask_takes_the_default_mask(rig):
    rig.load(rule("eth / vlan vid spec 7 pcp spec 1", to(1)))
    assert rig.fate(eth() / Dot1Q(vlan=7, prio=6) / ipv4()) == 1
    assert rig.fate(eth() / Dot1Q(vlan=8, prio=1) / ipv4()) == "upcall"


def test_the_lowest_priority_wins_and_then_the_oldest_rule(rig):
    rig.load(
        rule("eth", to(1), "priority 2 transfer"),
        rule("eth / ipv4", to(2), "priority 1 transfer"),
        rule("eth / ipv4 dst is 10.0.0.2", to(3), "priority 1 transfer"),
        rule("eth / ipv4 / tcp", to(4), "priority 0 transfer"),
    )
    frames = [eth() / ipv6(), eth() / ipv4() / udp(), eth() / ipv4() / tcp()]
    assert [rig.fate(frame) for frame in frames] == [1, 2, 4]


def test_an_ingress_rule_sees_its_port_and_a_transfer_rule_every_port(rig):
    rig.load(
        rule("eth / ipv4", to(4), "ingress", port=1),
        rule("represented_port ethdev_port_id is 2 / eth / ipv4", to(5)),
        rule("eth", to(6), "priority 1 transfer", port=1),
    )
    assert [rig.fate(eth() / ipv4(), port) for port in range(4)] == [6, 4, 5, 6]


def test_two_tags_are_matched_and_patterns_without_tags_see_through_them(rig):
    rig.load(
        rule("eth type is 0x88a8 / vlan vid is 3 / vlan vid is 4 pcp is 5", to(1)),
        rule("eth has_vlan is 0 / ipv4", to(2), "priority 1 transfer"),
        rule("eth / ipv4", to(3), "priority 2 transfer"),
    )
    assert rig.fate(eth() / Dot1AD(vlan=3) / Dot1Q(vlan=4, prio=5) / ipv4()) == 1
    assert rig.fate(eth() / Dot1AD(vlan=4) / Dot1Q(vlan=3, prio=5) / ipv4()) == 3
    assert rig.fate(eth() / ipv4()) == 2
    assert rig.fate(eth() / Dot1Q() / Dot1Q() / Dot1Q() / ipv4()) == 3
    assert rig.fate(eth() / Dot1Q() / Dot1Q() / Dot1Q() / Dot1Q() / ipv4()) == "upcall"


def test_ports_are_found_behind_options_and_two_extension_headers(rig):
    rig.load(rule("tcp dst is 2000", to(1)))
    two = IPv6ExtHdrHopByHop() / IPv6ExtHdrRouting(addresses=["fd00::9"])
    assert rig.fate(eth() / ipv4(options=[IPOption_NOP()] * 40) / tcp()) == 1
    assert rig.fate(eth() / ipv6() / two / tcp()) == 1
    assert rig.fate(eth() / ipv6() / two / IPv6ExtHdrDestOpt() / tcp()) == "upcall"


def test_only_the_first_fragment_has_ports(rig):
    rig.load(rule("udp dst is 2000", to(1)))
    assert rig.fate(eth() / ipv4(flags="MF") / udp()) == 1
    assert rig.fate(eth() / ipv4(frag=1, proto=17) / udp()) == "upcall"
    assert rig.fate(eth() / ipv6() / IPv6ExtHdrFragment(m=1) / udp()) == 1
    assert rig.fate(eth() / ipv6() / IPv6ExtHdrFragment(offset=1) / udp()) == "upcall"


def test_icmp_types_and_tcp_flags_are_matched(rig):
    rig.load(
        rule("eth / ipv4 / icmp type is 8 code is 0", to(1)),
        rule("eth / ipv6 / icmp6 type is 128", to(2)),
        rule("tcp flags spec 0x02 flags mask 0x12", to(3)),
    )
    assert [rig.fate(eth() / ipv4() / ICMP(type=kind)) for kind in (8, 0)] == [1, "upcall"]
    assert rig.fate(eth() / ipv6() / ICMPv6EchoRequest()) == 2
    assert [rig.fate(eth() / ipv4() / tcp(flags=flags)) for flags in ("S", "SA")] == [3, "upcall"]


def test_arp_sctp_and_gre_are_known_by_the_header_before_them(rig):
    patterns = ["eth / arp_eth_ipv4", "vlan / arp_eth_ipv4", "ipv6 / sctp", "ipv4 / gre"]
    rig.load(*(rule(pattern, to(port)) for port, pattern in enumerate(patterns)))
    arp = ARP(hwsrc=MAC_A, psrc="10.0.0.1")
    frames = [arp, Dot1Q() / arp, ipv6(nh=132), ipv4() / GRE(), ipv4() / udp()]
    assert [rig.fate(eth() / frame) for frame in frames] == [0, 1, 2, 3, "upcall"]


def test_the_tunnel_id_and_inner_headers_are_matched(rig):
    inner = "eth / ipv6 dst is fd00::2 / tcp dst is 2000"
    rig.load(rule(f"eth / ipv4 / udp / vxlan vni is 5001 / {inner}", to(1)))
    assert rig.fate(in_vxlan(eth() / ipv6() / tcp())) == 1
    assert rig.fate(in_vxlan(eth() / ipv6() / tcp(), vni=5002)) == "upcall"
    assert rig.fate(in_vxlan(eth() / ipv6() / tcp(dport=1))) == "upcall"


def test_a_truncated_frame_matches_only_up_to_the_damage(rig):
    rig.load(rule("eth / ipv4 / udp", to(1)), rule("eth / ipv4", to(2), "priority 1 transfer"))
    frame = bytes(eth() / ipv4() / udp())
    fates = [rig.fate(frame[:length]) for length in range(1, len(frame) + 1)]
    assert fates == ["runt"] * 13 + ["upcall"] * (len(frame) - 14) + [1]


def test_ethernet_padding_is_not_taken_for_a_transport_header(rig):
    rig.load(rule("eth / ipv4 / udp", to(1)), rule("eth / ipv4", to(2), "priority 1 transfer"))
    assert rig.fate(bytes(eth() / ipv4(proto=17)).ljust(60, b"\0")) == 2


def test_the_longest_frame_passes_and_one_byte_more_does_not(rig):
    rig.load(rule("eth", to(1)))
    fates = [rig.fate(bytes(eth()).ljust(length, b"\1")) for length in (9216, 9217)]
    assert fates == [1, "oversize"]


def test_a_later_group_sees_the_frame_as_edited(rig):
    rig.load(
        rule("eth / ipv4 / udp / vxlan", "jump group 9 / vxlan_decap / set_tp_dst port 7"),
        rule("eth / ipv6 / tcp dst is 7", to(1), "group 9 transfer"),
    )
    assert rig.send(in_vxlan(eth() / ipv6() / tcp())) == sent((1, eth() / ipv6() / tcp(dport=7)))


def test_a_loop_of_jumps_is_a_counted_drop(rig):
    rig.load(rule("eth", "jump group 1"), rule("eth", "jump group 0", "group 1 transfer"))
    assert rig.fate(eth() / ipv4()) == "jump_loop"
    assert rig.hits() == [4, 4]


def test_a_rule_counts_the_frames_that_it_forwards_and_drops(rig):
    rig.load(rule("eth / ipv4", f"dec_ttl / {to(1)}"))
    assert [rig.fate(eth() / ipv4(ttl=ttl) / udp()) for ttl in (2, 1)] == [1, "ttl_expired"]
    assert rig.model.query(rig.model.rules[0]) == (2, 100)
