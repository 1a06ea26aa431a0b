"""The notification point, and the registers of DCQCN."""

from dataclasses import replace

import pytest

from goldwire.check import Checker
from goldwire.hca.dcqcn import DCQCN_REGISTERS
from goldwire.regs.hca import DCQCN_CONTROL, DCQCN_TIMES
from goldwire.verbs import Dcqcn, GidType, QpState, QpType
from goldwire.wire import CNP_OPCODE, Ecn, Vlan, cnp, decode
from tests.hca.packets import (
    PEER_QPN,
    ack,
    datagram,
    packet,
    pattern,
    read,
    read_response,
    request,
    write,
    write_only,
)
from tests.hca.rig import TICK_NS

MARKED = {"traffic_class": Ecn.CE}


def cnps(tested):
    return sum(each.opcode == CNP_OPCODE for each in tested.sent())


def test_after_reset_a_mark_draws_nothing_and_no_packet_asks_for_one(rig):
    rc = rig.connect()
    rc.inject(write_only(100, rig.region(), b"data"), **MARKED)
    [(route, answer, _)] = map(decode, rig.take_frames())
    assert (answer.opcode, route.traffic_class) == (0x11, 0)
    assert rig.counters() == {"rx_write_requests": 1}


@pytest.mark.parametrize("addresses", [("192.0.2.6", "192.0.2.5"), ("fd00::2", "fd00::1")])
def test_marked_packet_draws_a_cnp_that_the_checker_accepts(rig, addresses):
    rig.readdress(*addresses, vlan=7)
    rig.host.set_dcqcn(Dcqcn(react=False, cnp_dscp=40, cnp_priority=5))
    uc = rig.connect(QpType.UC)
    uc.post_recv(1, rig.region().sge())
    uc.inject(packet(0x24, 100, b"data"), **MARKED)
    [frame] = rig.take_frames()
    route, sent, _ = decode(frame)
    assert sent == cnp(PEER_QPN)
    assert frame[-32:-4] == bytes.fromhex("8100ffff 40000456 00000000") + bytes(16)
    assert (route.traffic_class, route.vlans, route.dst) == (40 << 2, (Vlan(7, 5),), rig.route.src)
    checker = Checker()
    assert [finding.rule for finding in checker.feed(frame, 0) + checker.finish()] == ["cnp"]
    assert rig.counters() == {"np_ecn_marked_roce_packets": 1, "np_cnp_sent": 1}
    uc.expect_receives((1, "SUCCESS"))


def test_each_qp_sends_one_cnp_in_an_interval(rig):
    rig.host.set_dcqcn(Dcqcn())
    first, second, region = rig.connect(), rig.connect(), rig.region()
    drawn = []
    for tick in range(28):
        first.inject(write_only(100 + tick, region, b"data"), **MARKED)
        drawn += [tick] * cnps(first)
        rig.wait(TICK_NS)
    assert drawn == [0, 13, 26]
    second.inject(write_only(100, region, b"data"), **MARKED)
    assert cnps(second) == 1
    assert rig.counters()["np_ecn_marked_roce_packets"] == 29


def test_marked_read_response_draws_a_cnp_and_counts_once(rig):
    rig.host.set_dcqcn(Dcqcn())
    rc = rig.connect()
    rc.post(read(1, rig.region(8).sge()))
    rc.inject(read_response(0x10, 500, pattern(8)), **MARKED)
    assert cnps(rc) == 1
    assert rig.counters() == {"np_ecn_marked_roce_packets": 1, "np_cnp_sent": 1}


def test_these_marks_draw_no_cnp(rig):
    rig.host.set_dcqcn(Dcqcn())
    rc, ud, region = rig.connect(), rig.connect(QpType.UD), rig.region()
    rc.inject(cnp(0), **MARKED)
    rc.inject(request(0x04, 100), src=bytes([192, 0, 2, 9]), **MARKED)
    rc.inject(ack(9), traffic_class=Ecn.ECT0)
    rc.inject(ack(9), traffic_class=Ecn.ECT1)
    ud.inject(datagram(b"data"), **MARKED)
    rig.readdress("fe80::2", "fe80::1", gid_type=GidType.ROCE_V1)
    rig.connect().inject(write_only(100, region, b"data"), **MARKED)
    assert cnps(rc) == 0
    assert "np_ecn_marked_roce_packets" not in rig.counters()


def test_reset_forgets_the_last_cnp(rig):
    rig.host.set_dcqcn(Dcqcn())
    rc = rig.connect()
    rc.inject(ack(9), **MARKED)
    rc.move(QpState.RESET)
    rc.bring_up().inject(ack(9), **MARKED)
    assert cnps(rc) == 2


@pytest.mark.parametrize(("own", "sent"), [(0x68, 0x6A), (0x69, 0x69)])
def test_reacting_device_sends_as_ecn_capable_unless_the_path_chose(rig, own, sent):
    rc = rig.connect(ah_attr=replace(rig.path, traffic_class=own))
    rig.host.set_dcqcn(Dcqcn())
    rc.post(write(1))
    assert [decode(frame).route.traffic_class for frame in rig.take_frames()] == [sent]


def test_registers_start_with_the_published_parameters(rig, device):
    def values():
        return [device.read32(register.offset) for register in DCQCN_REGISTERS]

    after_reset = values()
    rig.host.set_dcqcn(Dcqcn(notify=False, react=False))
    assert values() == after_reset


def test_registers_hold_their_fields_and_no_more(device):
    for register in DCQCN_REGISTERS:
        device.write32(register.offset, 0xFFFF_FFFF)
    values = [device.read32(register.offset) for register in DCQCN_REGISTERS]
    assert values == [0x7_3F03, 0x3FFF_FFFF, 0xFF0F, *[0xFF_FFFF] * 5]


@pytest.mark.parametrize("word", [0, 0xFFFF_FFFF])
def test_extreme_register_values_stop_no_qp(rig, device, word):
    rc = rig.connect()
    for register in DCQCN_REGISTERS:
        if word or register.name != "dcqcn_line_rate":
            device.write32(register.offset, word)
    device.write32(DCQCN_TIMES.offset, 0)
    device.write32(DCQCN_CONTROL.offset, 3)
    rc.inject(cnp(0), cnp(0))
    rc.post(write(1, rig.region(2560).sge()))
    rig.wait(5 * TICK_NS)
    rc.expect_psns(*range(500, 510))
