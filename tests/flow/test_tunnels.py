"""Every tunnel, both ways, and the tunnel bugs that others have shipped."""

import zlib
from ipaddress import ip_address
from struct import pack

from scapy.contrib.geneve import GENEVE
from scapy.layers.inet import TCP, UDP
from scapy.layers.l2 import ARP, GRE, Dot1AD, Dot1AH, Dot1Q
from scapy.layers.vxlan import VXLAN

from tests.flow.rig import (
    MAC_A,
    OUTER_MACS,
    OUTER_V4,
    OUTER_V6,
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

NOT_ECT, ECT1, ECT0, CE = range(4)
INNER = bytes(eth() / ipv4(tos=ECT0) / tcp())
UNWRAP_VXLAN = rule("vxlan", f"vxlan_decap / {to(1)}")


def _check_both_ways(rig, name, arguments, header):
    outers = [
        (OUTER_V4, ipv4("192.0.2.1", "192.0.2.2", id=0, flags="DF", tos=ECT0)),
        (OUTER_V6, ipv6("2001:db8::1", "2001:db8::2", tc=ECT0)),
    ]
    for outer, ip in outers:
        rig.load(
            "flow flush 0",
            f"set {name} {outer} {arguments}",
            rule(name, f"{name}_decap / {to(2)}"),
            rule("eth", f"{name}_encap / {to(1)}", "priority 1 transfer"),
        )
        wrapped = outer_eth() / ip / header / INNER
        if ip.version == 4 and isinstance(header, UDP):
            wrapped[UDP].chksum = 0
        assert rig.send(INNER) == sent((1, wrapped))
        assert rig.send(wrapped) == sent((2, INNER))


def test_vxlan_both_ways(rig):
    header = UDP(sport=7, dport=4789) / VXLAN(flags=8, vni=0xABCDEF)
    _check_both_ways(rig, "vxlan", "vni 0xabcdef udp-src 7", header)


def test_geneve_both_ways_with_an_option(rig):
    header = UDP(sport=7, dport=6081) / GENEVE(vni=9, proto=0x6558, optionlen=2)
    option = "0102030111223344"
    arguments = f"vni 9 udp-src 7 options {option}"
    _check_both_ways(rig, "geneve", arguments, header / bytes.fromhex(option))


def test_nvgre_both_ways_with_the_id_in_the_keys_high_bits(rig):
    header = GRE(key_present=1, proto=0x6558, key=0x12345602)
    _check_both_ways(rig, "nvgre", "tni 0x123456 flow-id 2", header)


def test_nvgre_may_be_written_as_keyed_gre(rig):
    gre = "gre protocol is 0x6558 / gre_key value is 0x138907"
    addresses = "eth src is 02:00:00:00:aa:01 dst is 02:00:00:00:aa:02"
    rig.load(
        f"set raw_encap {addresses} / ipv6 src is fd00::1 dst is fd00::2 / {gre} / end_set",
        "set raw_decap eth / ipv6 / gre / gre_key / end_set",
        rule("tcp", f"raw_encap / {to(1)}"),
        rule(f"eth / ipv6 / {gre}", f"raw_decap / {to(2)}"),
    )
    ours, other = (
        outer_eth() / ipv6(tc=ECT0) / GRE(key_present=1, proto=0x6558, key=key) / INNER
        for key in (0x138907, 0x138A07)
    )
    assert rig.send(INNER) == sent((1, ours))
    assert rig.send(ours) == sent((2, INNER))
    assert rig.fate(other) == "upcall"


def test_stt_both_ways(rig):
    header = TCP(sport=7, dport=7471, seq=(18 + len(INNER)) << 16, flags="PA", window=0)
    stt = pack("!8xQ2x", 0x1122334455667788)
    _check_both_ways(rig, "stt", "context 0x1122334455667788 tcp-src 7", header / stt)


def test_stt_carries_a_tag_in_its_header(rig):
    rig.load(
        f"set stt {OUTER_V4} context 1",
        rule("stt", f"stt_decap / {to(2)}"),
        rule("eth / vlan", f"stt_encap / {to(1)}"),
    )
    tagged = eth() / Dot1Q(vlan=0x123, prio=5) / ipv4() / udp()
    [(_, wrapped)] = rig.send(tagged)
    assert wrapped[54:] == pack("!6xHQ2x", 0xB123, 1) + bytes(eth() / ipv4() / udp())
    assert rig.send(wrapped) == sent((2, tagged))


def test_pbb_both_ways(rig):
    rig.load(
        f"set pbb isid 2014011 vlan-tci 40 {OUTER_MACS}",
        rule("eth / vlan vid is 40 / pbb isid is 2014011", f"pbb_decap / {to(2)}"),
        rule("eth / ipv4", f"pbb_encap / {to(1)}"),
    )
    wrapped = outer_eth() / Dot1AD(vlan=40, type=0x88E7) / Dot1AH(isid=2014011) / INNER
    assert rig.send(INNER) == sent((1, wrapped))
    assert rig.send(wrapped) == sent((2, INNER))


def test_a_tunnel_can_be_edited_and_put_into_another(rig):
    actions = f"nvgre_encap / dec_ttl / pbb_encap / {to(1)}"
    rig.load(f"set nvgre {OUTER_V4} tni 1", f"set pbb isid 2 {OUTER_MACS}", rule("eth", actions))
    ip = ipv4("192.0.2.1", "192.0.2.2", id=0, flags="DF", tos=ECT0, ttl=63)
    nvgre = outer_eth() / ip / GRE(key_present=1, proto=0x6558, key=0x100) / INNER
    assert rig.send(INNER) == sent((1, outer_eth(type=0x88E7) / Dot1AH(isid=2) / bytes(nvgre)))


def test_the_source_port_is_the_documented_hash_of_the_flow(rig):
    rig.load(f"set vxlan {OUTER_V4} vni 1 udp-src 0", rule("eth", f"vxlan_encap / {to(1)}"))
    addresses = b"".join(int(ip_address(ip)).to_bytes(16) for ip in ("10.0.0.1", "10.0.0.2"))
    for port in range(4):
        [(_, wrapped)] = rig.send(eth() / ipv4() / udp(sport=port))
        flow_hash = zlib.crc32(addresses + pack("!BHH", 17, port, 2000))
        assert int.from_bytes(wrapped[34:36]) == 0xC000 | flow_hash & 0x3FFF


def test_all_fragments_of_a_packet_get_one_source_port(rig):
    rig.load(f"set vxlan {OUTER_V4} vni 1", rule("eth", f"vxlan_encap / {to(1)}"))
    [(_, first)] = rig.send(eth() / ipv4(flags="MF") / udp())
    [(_, later)] = rig.send(eth() / ipv4(frag=2, proto=17) / b"the rest of it")
    assert first[34:36] == later[34:36]


def test_decapsulation_follows_the_whole_table_of_rfc_6040(rig):
    rig.load(UNWRAP_VXLAN)
    # By inner value, for the outer values Not-ECT, ECT(1), ECT(0) and CE.
    table = {
        NOT_ECT: (NOT_ECT, NOT_ECT, NOT_ECT, None),
        ECT1: (ECT1, ECT1, ECT1, CE),
        ECT0: (ECT0, ECT1, ECT0, CE),
        CE: (CE, CE, CE, CE),
    }
    for inner in (lambda ecn: ipv4(tos=40 | ecn), lambda ecn: ipv6(tc=40 | ecn)):
        for ecn, results in table.items():
            for outer, result in enumerate(results):
                wrapped = in_vxlan(eth() / inner(ecn) / udp(), ip=ipv4(tos=outer))
                expected = ["ecn"] if result is None else sent((1, eth() / inner(result) / udp()))
                assert rig.send(wrapped) == expected


def test_outer_ce_over_a_frame_without_ip_passes(rig):
    rig.load(UNWRAP_VXLAN)
    arp = eth() / ARP(hwsrc=MAC_A, psrc="10.0.0.1")
    assert rig.send(in_vxlan(arp, ip=ipv6(tc=CE))) == sent((1, arp))


def test_vxlan_reserved_bits_are_ignored_but_the_i_flag_is_needed(rig):
    rig.load(rule("vxlan vni is 5001", f"vxlan_decap / {to(1)}"))
    wrapped = bytearray(bytes(in_vxlan(INNER, checksum=0)))
    wrapped[42:46], wrapped[49] = b"\xff" * 4, 0xFF
    assert rig.send(wrapped) == sent((1, INNER))
    assert rig.fate(in_vxlan(INNER, flags=0)) == "upcall"


def test_outer_checksums_are_verified_unless_switched_off(rig):
    rig.load(UNWRAP_VXLAN)
    for ip in (ipv4(), ipv6()):
        fates = [rig.fate(in_vxlan(INNER, ip=ip, checksum=value)) for value in (None, 0, 0x1234)]
        assert fates == [1, 1, "bad_checksum"]
    assert rig.fate(in_vxlan(INNER, ip=ipv4(chksum=0x1234))) == "bad_checksum"
    rig.load("set verify-checksums off")
    assert rig.fate(in_vxlan(INNER, ip=ipv4(chksum=0), checksum=0x1234)) == 1


def test_bytes_after_the_outer_packet_are_neither_summed_nor_kept(rig):
    rig.load(UNWRAP_VXLAN)
    assert rig.send(bytes(in_vxlan(INNER)) + b"trailer") == sent((1, INNER))


def test_a_fragment_or_another_protocol_is_not_a_tunnel(rig):
    rig.load(rule("eth", f"vxlan_decap / {to(1)}"))
    assert rig.fate(in_vxlan(INNER, ip=ipv4(flags="MF"))) == "not_tunnel"
    assert rig.fate(INNER) == "not_tunnel"


def test_the_vxlan_port_can_be_changed(rig):
    rig.load("set tunnel-port vxlan 8472", UNWRAP_VXLAN)
    wrapped = in_vxlan(INNER)
    assert rig.fate(wrapped) == "upcall"
    wrapped[UDP].dport = 8472
    assert rig.fate(wrapped) == 1


def test_geneve_control_and_critical_packets_are_dropped(rig):
    rig.load(rule("geneve", f"geneve_decap / {to(1)}"))

    def fate(**fields):
        return rig.fate(eth() / ipv4() / UDP(dport=6081) / GENEVE(proto=0x6558, **fields) / INNER)

    assert fate() == 1
    assert fate(oam=1) == "geneve_control"
    assert fate(critical=1) == "geneve_critical"
    assert fate(version=1) == "upcall"


def test_an_outer_udp_checksum_of_zero_is_sent_as_all_ones(rig):
    rig.load(
        f"set vxlan {OUTER_V6} vni 7 udp-src 50000 udp-dst 4789",
        rule("eth", f"vxlan_encap / {to(1)}"),
    )
    start = bytes(eth(type=0x88B5)) + bytes(44)
    outer = outer_eth() / ipv6("2001:db8::1", "2001:db8::2") / UDP(sport=50000, dport=4789)
    without_last_word = bytes(outer / VXLAN(flags=0x08, vni=7) / (start + bytes(2)))
    checksum = slice(60, 62)
    [(_, wrapped)] = rig.send(start + without_last_word[checksum])
    assert wrapped[checksum] == b"\xff\xff"
