"""Congestion control from end to end: the incast, and a mark on a tunnel."""

import pytest

from goldwire.check import Checker, Severity
from goldwire.fabric import Fabric
from goldwire.switch import EcnMarking, QueueConfig, Switch
from goldwire.verbs import Access, Dcqcn, WcStatus, connect_qps
from goldwire.wire import ECN_MASK, Ecn
from goldwire_tb.incast import QUICK_DCQCN, STEEP_MARKING, Incast
from goldwire_tb.rtl_device import RtlDevice
from tests.switch.rig import rules
from tests.verbs.helpers import write

MS = 1_000_000
KMAX_BYTES = EcnMarking().kmax_bytes


def assert_full_fair_and_short(figures):
    print(figures)
    assert figures.utilisation >= 0.9
    assert figures.jain_index >= 0.95
    assert figures.queue_p99_bytes < KMAX_BYTES


def test_eight_models_share_a_link_fully_and_fairly_behind_a_short_queue():
    incast = Incast([None] * 8, Dcqcn(line_rate_gbps=40), rate_gbps=40, queue=STEEP_MARKING)
    incast.run(12 * MS)
    pauses = incast.switch.counters()["pauses_sent"]
    incast.run(10 * MS)
    incast.finish()
    assert_full_fair_and_short(incast.figures(12 * MS, 22 * MS))
    assert (incast.switch.drops(), incast.switch.counters()["pauses_sent"]) == ({}, pauses)


def test_without_dcqcn_the_same_incast_fills_the_queue_up_to_the_pauses():
    incast = Incast([None] * 8, None, rate_gbps=40, queue=STEEP_MARKING)
    incast.run(MS)
    incast.finish()
    figures = incast.figures(MS // 2, MS)
    assert figures.queue_p99_bytes > 3 * KMAX_BYTES
    # What the links show is what the switch counts, but for the frames in its pipeline.
    peak_bytes = incast.switch.counters(port=8)["peak_bytes"]
    assert incast.figures(0, MS).queue_peak_bytes == pytest.approx(peak_bytes, abs=8 * 4200)


@pytest.mark.rtl
def test_an_rtl_sender_takes_its_share_beside_three_models():
    with RtlDevice() as device:
        incast = Incast([device, None, None, None], QUICK_DCQCN, rate_gbps=10, queue=STEEP_MARKING)
        incast.run(12 * MS)
        incast.finish()
        assert incast.senders[0].query_counters()["rp_cnp_handled"] > 10
    assert_full_fair_and_short(incast.figures(6 * MS, 12 * MS))
    assert incast.switch.drops() == {}


@pytest.fixture(params=["model", pytest.param("rtl", marks=pytest.mark.rtl)])
def receiving_device(request):
    if request.param == "model":
        yield None
        return
    with RtlDevice() as device:
        yield device


def test_mark_on_a_vxlan_outer_header_slows_the_inner_flow(receiving_device):
    fabric, far_end = Fabric(), "02:aa:00:00:00:03"
    entrance, middle, way_out = (fabric.add_switch(Switch(node_id)) for node_id in (1, 2, 3))
    sender = fabric.add_host("192.0.2.1")
    receiver = fabric.add_host("192.0.2.2", device=receiving_device)
    first_link = fabric.link(sender, entrance)
    fabric.link(entrance, middle)
    narrow_link = fabric.link(middle, way_out, rate_gbps=10)
    fabric.link(way_out, receiver)
    fabric.route(macs={far_end: way_out})
    middle.configure_queue(0, QueueConfig(ecn=EcnMarking(kmin_bytes=5000, kmax_bytes=10_000)))
    rules(
        entrance,
        "set vxlan ip-version ipv4 vni 77 udp-src 0 udp-dst 4789 ip-src 198.51.100.1 "
        f"ip-dst 198.51.100.2 eth-src 02:aa:00:00:00:01 eth-dst {far_end}",
        f"flow create 0 ingress pattern eth dst is {receiver.mac.hex(':')} / end "
        "actions vxlan_encap / jump group 0 / end",
    )
    rules(
        way_out,
        "flow create 0 ingress pattern vxlan vni is 77 / end "
        "actions vxlan_decap / jump group 0 / end",
    )
    tunnelled, checker, findings = [], Checker(), []
    narrow_link.tap(lambda _time, end, frame: end is middle and tunnelled.append(frame))
    first_link.tap(lambda time_ns, _end, frame: findings.extend(checker.feed(frame, time_ns)))

    for host in (sender, receiver):
        host.set_dcqcn(Dcqcn())
    qp = sender.pd.create_qp()
    connect_qps(qp, receiver.pd.create_qp(), path_mtu=1024)
    sink = receiver.pd.reg_mr(32_768, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
    qp.post_send(write(sender.pd.reg_mr(32_768), sink))
    assert qp.send_cq.wait()[0].status == WcStatus.SUCCESS

    outer_marks = sum(frame[15] & ECN_MASK == Ecn.CE for frame in tunnelled)
    assert {frame[50 + 15] & ECN_MASK for frame in tunnelled} == {Ecn.ECT0}
    counters = receiver.query_counters()
    assert counters["np_ecn_marked_roce_packets"] == outer_marks > 0
    assert counters["np_cnp_sent"] == sender.query_counters()["rp_cnp_handled"] == 1
    assert qp.query_rate_gbps() == 50
    findings += checker.finish()
    assert [(each.rule, each.severity) for each in findings] == [("cnp", Severity.EVENT)]
