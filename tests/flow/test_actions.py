"""Rewrites and fates. scapy computes every expected checksum afresh."""

from scapy.layers.inet import UDP
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6ExtHdrRouting
from scapy.layers.l2 import ARP, Dot1AD, Dot1Q

from tests.flow.rig import eth, ipv4, ipv6, rule, sent, tcp, to, udp

OTHER_MAC = "02:00:00:00:00:99"


def test_ipv4_rewrites_keep_both_checksums_right(rig):
    edits = (
        f"set_mac_src mac_addr {OTHER_MAC} / set_ipv4_src ipv4_addr 203.0.113.9 / "
        "set_ipv4_dst ipv4_addr 255.255.0.0 / set_tp_src port 65535 / set_tp_dst port 0 / "
        "set_ipv4_dscp dscp_value 46 / set_ttl ttl_value 200 / dec_ttl"
    )
    rig.load(rule("eth", f"{edits} / {to(1)}"))
    edited = eth(src=OTHER_MAC) / ipv4("203.0.113.9", "255.255.0.0", tos=46 << 2 | 1, ttl=199)
    for transport in (tcp, udp):
        assert rig.send(eth() / ipv4(tos=1) / transport()) == sent(
            (1, edited / transport(65535, 0))
        )


def test_ipv6_rewrites_keep_the_transport_checksum_right(rig):
    edits = (
        "set_ipv6_src ipv6_addr ::7 / set_ipv6_dst ipv6_addr ff::8 / set_ipv6_dscp dscp_value 63"
    )
    rig.load(rule("eth", f"{edits} / dec_ttl / {to(1)}"))
    edited = eth() / ipv6("::7", "ff::8", tc=0xFE, fl=0xABCDE, hlim=63)
    for transport in (tcp(), udp(), ICMPv6EchoRequest()):
        assert rig.send(eth() / ipv6(tc=2, fl=0xABCDE) / transport) == sent((1, edited / transport))


def test_a_source_routed_packets_checksum_does_not_cover_its_next_hop(rig):
    rig.load(rule("eth", f"set_ipv6_dst ipv6_addr ff::8 / {to(1)}"))
    rest = IPv6ExtHdrRouting(addresses=["fd00::9"], segleft=1) / udp()
    assert rig.send(eth() / ipv6() / rest) == sent((1, eth() / ipv6(dst="ff::8") / rest))


def test_an_absent_udp_checksum_stays_absent(rig):
    rig.load(rule("eth", f"set_tp_dst port 9 / {to(1)}"))
    expected = eth() / ipv4() / udp(dport=9, chksum=0)
    assert rig.send(eth() / ipv4() / udp(chksum=0)) == sent((1, expected))


def test_a_udp_checksum_that_becomes_zero_is_sent_as_all_ones(rig):
    port = UDP(bytes(ipv4() / udp(dport=0))[20:]).chksum
    rig.load(rule("eth", f"set_tp_dst port {port} / {to(1)}"))
    expected = eth() / ipv4() / udp(dport=port, chksum=0xFFFF)
    assert rig.send(eth() / ipv4() / udp()) == sent((1, expected))


def test_an_edit_of_an_absent_header_changes_nothing(rig):
    edits = "set_ipv4_src ipv4_addr 1.2.3.4 / set_tp_dst port 9 / dec_ttl / of_pop_vlan"
    rig.load(rule("eth", f"{edits} / of_set_vlan_vid vlan_vid 5 / {to(1)}"))
    frame = eth() / ARP(hwsrc=OTHER_MAC, psrc="10.0.0.1")
    assert rig.send(frame) == sent((1, frame))


def test_each_output_takes_the_frame_as_it_then_stands(rig):
    push = "of_push_vlan ethertype 0x88a8 / of_set_vlan_vid vlan_vid 9 / of_set_vlan_pcp vlan_pcp 3"
    rig.load(rule("eth", f"{to(0)} / {push} / {to(1)} / of_pop_vlan / of_pop_vlan / {to(2)}"))
    tag, packet = Dot1Q(vlan=5, prio=7), ipv4() / udp()
    assert rig.send(eth() / tag / packet) == sent(
        (0, eth() / tag / packet),
        (1, eth() / Dot1AD(vlan=9, prio=3) / tag / packet),
        (2, eth() / packet),
    )


def test_a_fourth_tag_is_a_counted_drop(rig):
    rig.load(rule("eth", f"of_push_vlan ethertype 0x8100 / {to(1)}"))
    assert rig.fate(eth() / Dot1Q() / Dot1Q() / Dot1Q() / ipv4()) == "vlan_depth"


def test_copies_sent_before_a_drop_stand(rig):
    rig.load(rule("eth", f"{to(1)} / dec_ttl / {to(2)}"))
    frame = eth() / ipv6(hlim=1) / udp()
    assert rig.send(frame) == [*sent((1, frame)), "ttl_expired"]


def test_a_queue_gets_the_edited_frame_with_its_mark(rig):
    rig.load(rule("eth", "mark id 77 / dec_ttl / queue index 3"))
    assert rig.send(eth() / ipv4(), 2) == sent(("upcall", eth() / ipv4(ttl=63)))
    [copy] = rig.last.emitted
    assert (copy.port, copy.mark, copy.queue) == (2, 77, 3)


def test_rss_spreads_flows_and_keeps_each_on_one_queue(rig):
    rig.load(rule("eth", "rss queues 4 5 6 end"))

    def queue_of(port, ttl):
        rig.send(eth() / ipv4(ttl=ttl) / udp(sport=port))
        return rig.last.emitted[0].queue

    queues = [queue_of(port, 64) for port in range(20)]
    assert set(queues) == {4, 5, 6}
    assert queues == [queue_of(port, 9) for port in range(20)]


def test_a_rule_without_a_fate_upcalls_the_frame_as_received(rig):
    rig.load(rule("eth", "count / dec_ttl"))
    assert rig.send(eth() / ipv4()) == sent(("upcall", eth() / ipv4()))


def test_a_sample_copies_every_nth_frame(rig):
    rig.load(
        f"set sample_actions 1 {to(2)} / end", rule("eth", f"sample ratio 3 index 1 / {to(1)}")
    )
    assert [len(rig.send(eth() / ipv4())) for _ in range(7)] == [2, 1, 1, 2, 1, 1, 2]


def test_an_egress_rule_edits_only_what_leaves_its_port(rig):
    rig.load(rule("eth", f"{to(1)} / {to(2)}"), rule("eth / ipv4", "dec_ttl", "egress", port=1))
    assert rig.send(eth() / ipv4()) == sent((1, eth() / ipv4(ttl=63)), (2, eth() / ipv4()))
