"""UC, UD and multicast."""

from dataclasses import replace

import pytest

from goldwire.regs.hca import SendHeader
from goldwire.verbs import SGE, WC, AHAttr, Feature, GidType, QpType, WcFlags, WcOpcode, WrOpcode
from goldwire.wire import Deth, Reth, Vlan, decode
from tests.hca.packets import (
    QKEY,
    datagram,
    far,
    packet,
    pattern,
    request,
    reth,
    send,
    work,
    write,
)
from tests.hca.rig import PEER_MAC, on_fast

UC, UD = QpType.UC, QpType.UD
FULL = pattern(256)
GROUP = {"dst": bytes([239, 1, 2, 3]), "dst_mac": bytes.fromhex("01005e010203")}


def test_uc_sends_ask_for_nothing_and_complete_at_once(rig):
    uc, region = rig.connect(UC), rig.region(FULL + b"last")
    uc.post(write(1, region.sge()), work(WrOpcode.SEND_WITH_IMM, 2, region.sge(4), imm_data=7))
    uc.expect(
        packet(0x26, 500, FULL, reth=far(260)),
        packet(0x28, 501, b"last"),
        packet(0x25, 502, FULL[:4], immediate=7),
    )
    uc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))


def test_uc_executes_but_never_responds(rig):
    uc, region = rig.connect(UC), rig.region(260)
    uc.post_recv(1)
    uc.inject(request(0x26, 100, FULL, reth=reth(region, 260)))
    uc.inject(request(0x29, 101, b"last", immediate=7))
    uc.expect_silence()
    [wc] = uc.receives()
    assert (wc.opcode, wc.byte_len, wc.imm_data) == (WcOpcode.RECV_RDMA_WITH_IMM, 260, 7)
    assert region.read() == FULL + b"last"


@pytest.mark.parametrize(
    "rest",
    [
        [packet(0x22, 102, b"gap")],
        [packet(0x28, 101, b"switch"), packet(0x22, 101, b"late")],
        [packet(0x21, 101, b"short")],
        [packet(0x21, 101, FULL), packet(0x22, 102, FULL)],
        [packet(0x2C, 101), packet(0x22, 101, b"late")],
        [],
    ],
    ids=["gap", "opcode-break", "length", "overflow", "unknown-opcode", "interrupted"],
)
def test_uc_abandons_a_broken_message_and_reuses_its_receive(rig, rest):
    uc, region = rig.connect(UC), rig.region(600)
    uc.post_recv(1, region.sge())
    uc.post_recv(2, rig.region().sge())
    uc.inject(packet(0x20, 100, FULL), *rest)
    uc.expect_receives()
    uc.inject(packet(0x20, 7, FULL[::-1]), packet(0x22, 8, b"new"))
    assert [(wc.wr_id, wc.byte_len) for wc in uc.receives()] == [(1, 259)]
    assert (region.read(259), uc.state) == (FULL[::-1] + b"new", "RTS")
    uc.expect_silence()


def test_uc_drops_a_whole_message_that_finds_no_receive(rig):
    uc = rig.connect(UC)
    uc.inject(packet(0x20, 100, FULL))
    uc.post_recv(1, rig.region().sge())
    uc.inject(packet(0x22, 101, b"last"))
    uc.expect_receives()
    assert rig.counters() == {"out_of_buffer": 1, "rx_drop_unreliable": 1}


def test_uc_drops_a_write_with_a_bad_rkey(rig):
    uc, region = rig.connect(UC), rig.region(260)
    uc.inject(packet(0x26, 100, FULL, reth=Reth(region.addr, region.rkey ^ 1, 260)))
    uc.inject(packet(0x28, 101, b"last"))
    assert (region.read(), uc.state) == (bytes(260), "RTS")
    assert rig.counters() == {"rx_drop_unreliable": 2}
    rig.expect_events()


@pytest.mark.parametrize(
    ("qp_type", "message"), [(UC, packet(0x24, 100, b"data")), (UD, datagram(b""))]
)
def test_bad_lkey_in_an_unreliable_receive_fails_the_qp(rig, qp_type, message):
    tested = rig.connect(qp_type)
    tested.post_recv(1, SGE(0, 64, 0xBAD))
    tested.post_recv(2)
    tested.inject(message)
    tested.expect_receives((1, "LOC_PROT_ERR"), (2, "WR_FLUSH_ERR"))
    tested.expect_silence()


@pytest.mark.parametrize(
    ("qp_type", "opcode"),
    [
        (UC, WrOpcode.RDMA_READ),
        (UC, WrOpcode.ATOMIC_FETCH_AND_ADD),
        (UC, WrOpcode.SEND_WITH_INV),
        (UD, WrOpcode.RDMA_WRITE),
        (UD, WrOpcode.BIND_MW),
    ],
)
def test_opcode_foreign_to_the_service_is_an_operation_error(rig, qp_type, opcode):
    tested = rig.connect(qp_type)
    tested.qp.post_raw_wqe(SendHeader(opcode=opcode).pack(), wr_id=1)
    tested.expect_completions((1, "LOC_QP_OP_ERR"))
    assert tested.state == "SQE"


def test_datagram_carries_the_requests_qkey_unless_its_top_bit_is_set(rig):
    ud, region = rig.connect(UD), rig.region(b"data")
    ud.post(send(1, region.sge(), remote_qkey=0x77))
    ud.post(work(WrOpcode.SEND_WITH_IMM, 2, imm_data=7, remote_qkey=0x8000_0077))
    ud.expect(
        packet(0x64, 500, b"data", deth=Deth(0x77, 0x11)),
        packet(0x65, 501, deth=Deth(QKEY, 0x11), immediate=7),
    )
    ud.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))


def test_datagram_over_the_mtu_emits_nothing(rig):
    ud, region = rig.connect(UD), rig.region(rig.attr.max_mtu + 1)
    ud.post(send(1, region.sge(rig.attr.max_mtu)), send(2, region.sge()))
    ud.expect_psns(500)
    ud.expect_completions((1, "SUCCESS"), (2, "LOC_LEN_ERR"))


def test_ipv4_datagram_lands_behind_its_header_and_names_its_sender(rig):
    rig.readdress("192.0.2.4", "192.0.2.1", vlan=5)
    ud, region = rig.connect(UD), rig.region(b"\xee" * 48)
    ud.post_recv(1, region.sge(30), region.sge(18, 30))
    ud.inject(datagram(b"data", opcode=0x65, psn=12345, immediate=7), vlans=(Vlan(5, pcp=3),))
    flags = WcFlags.GRH | WcFlags.WITH_IMM
    origin = {"src_qp": 0x456, "sl": 3, "gid_index": 1, "smac": PEER_MAC}
    assert ud.receives() == [WC(1, 0, 0x11, WcOpcode.RECV, 44, flags, 7, **origin)]
    header = bytes.fromhex("4500003c000040004011b6abc0000201c0000204")
    assert region.read() == bytes(20) + header + b"data" + b"\xee" * 4


@pytest.mark.parametrize(
    ("gid_type", "start"),
    [(GidType.ROCE_V2, "6000000000241140"), (GidType.ROCE_V1, "60000000001c1b40")],
)
def test_ipv6_header_or_grh_fills_the_grh_area(rig, gid_type, start):
    rig.readdress("fe80::2", "fe80::1", gid_type=gid_type)
    ud, region = rig.connect(UD), rig.region(44)
    ud.post_recv(1, region.sge())
    ud.inject(datagram(b"data"))
    assert region.read() == bytes.fromhex(start) + rig.route.src + rig.route.dst + b"data"


def test_datagrams_ignore_psns_and_sources_and_need_a_receive(rig):
    ud, region = rig.connect(UD), rig.region()
    ud.inject(datagram(b"lost"), packet(0x60, 0, b"unknown opcode"))
    for wr_id in (1, 2):
        ud.post_recv(wr_id, region.sge())
        ud.inject(datagram(b"data", psn=5), src=bytes([192, 0, 2, 10 + wr_id]))
    ud.expect_receives((1, "SUCCESS"), (2, "SUCCESS"))
    assert rig.counters() == {"out_of_buffer": 1, "rx_drop_unreliable": 1}


def test_qp1_has_a_slot_of_its_own_and_takes_any_pkey_of_the_table(rig):
    rig.host.set_pkey(2, 0x8123)
    gsi = rig.create(UD, qp_num=1).bring_up(qkey=0x8001_0000)
    rig.create(qp_num=rig.attr.max_qp + 1)
    gsi.post_recv(1, rig.region().sge())
    gsi.inject(*(datagram(b"mad", qkey=0x8001_0000, pkey=pkey) for pkey in (0x8124, 0x0123)))
    assert [(wc.qp_num, wc.pkey_index) for wc in gsi.receives()] == [(1, 2)]
    assert rig.counters() == {"bad_pkey_cntr": 1}


@on_fast
def test_multicast_reaches_each_attached_qp_once(rig):
    rig.needs(Feature.MULTICAST)
    members, region = [rig.connect(UD) for _ in range(3)], rig.region()
    for member in members:
        member.post_recv(1, region.sge())
        member.post_recv(2, region.sge())
    for member in members[:2]:
        member.qp.attach_mcast("239.1.2.3")
    message = replace(datagram(b"all"), dest_qp=0xFF_FFFF)
    members[0].inject(message, **GROUP)
    assert [len(member.receives()) for member in members] == [1, 1, 0]
    members[0].qp.detach_mcast("239.1.2.3")
    members[0].inject(message, **GROUP)
    assert [len(member.receives()) for member in members] == [0, 1, 0]


@on_fast
def test_each_multicast_copy_is_whole_and_the_packet_counts_once(rig):
    members = [(rig.connect(UD), rig.region()) for _ in range(3)]
    for member, region in members:
        member.post_recv(1, region.sge())
        member.qp.attach_mcast("239.1.2.3")
    members[0][0].inject(replace(datagram(FULL), dest_qp=0xFF_FFFF), **GROUP)
    assert [region.read()[40:296] for _, region in members] == [FULL] * 3
    assert rig.host.query_counters()["rcvd_pkts"] == 1


@on_fast
@pytest.mark.parametrize("rival", ["had-the-last-datagram", "in-the-slot-of-the-multicast-qpn"])
def test_multicast_copies_never_reach_another_qps_buffer(rig, rival):
    in_slot = rival.startswith("in-the-slot")
    other = rig.create(UD, qp_num=rig.attr.max_qp - 1 if in_slot else 9).bring_up()
    members = [(rig.connect(UD), rig.region(44)) for _ in range(2)]
    others_buffer = rig.region(44)
    other.post_recv(1, others_buffer.sge())
    for member, region in members:
        member.post_recv(1, region.sge())
        member.qp.attach_mcast("239.1.2.3")
    if not in_slot:
        other.inject(datagram(b"mine"))
    other.inject(replace(datagram(b"ours"), dest_qp=0xFF_FFFF), **GROUP)
    assert [region.read()[40:] for _, region in members] == [b"ours"] * 2
    assert others_buffer.read()[40:] == (bytes(4) if in_slot else b"mine")


@on_fast
@pytest.mark.parametrize(
    ("qpn", "route"),
    [
        (0xFF_FFFF, {"dst": bytes([239, 1, 2, 4])}),
        (0xFF_FFFF, {"dst_mac": bytes.fromhex("020000000009")}),
        (0xFF_FFFF, {"vlans": (Vlan(5),)}),
        (0x11, {}),
    ],
    ids=["other-group", "unicast-mac", "other-vlan", "unicast-qpn"],
)
def test_multicast_that_is_not_for_this_port_is_dropped(rig, qpn, route):
    rig.needs(Feature.MULTICAST)
    ud = rig.connect(UD)
    ud.qp.attach_mcast("239.1.2.3")
    ud.post_recv(1, rig.region().sge())
    ud.inject(replace(datagram(b"all"), dest_qp=qpn), **GROUP | route)
    ud.expect_receives()
    assert rig.counters() == {"rx_drop_address": 1}


def test_multicast_is_sent_to_the_groups_addresses(rig):
    ud = rig.connect(UD)
    ud.post(send(1, ah=AHAttr(dgid="239.1.2.3"), remote_qpn=0xFF_FFFF))
    [(route, sent, _)] = map(decode, rig.take_frames())
    assert (route.dst, route.dst_mac, sent.dest_qp) == (*GROUP.values(), 0xFF_FFFF)
