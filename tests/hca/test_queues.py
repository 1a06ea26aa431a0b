"""Completion queues, their notifications and overflow, and shared receive queues."""

import pytest

from goldwire.regs.hca import Command, RingArgs
from goldwire.verbs import Feature, QpState, RecvWR
from tests.hca.packets import ack, nak, packet, pattern, request, write
from tests.hca.registers import command

FULL = pattern(256)


def test_armed_queue_notifies_once_for_the_next_entry(rig):
    rig.needs(Feature.EVENTS)
    rc = rig.connect()
    rc.post(write(1), write(2), write(3))
    rc.inject(ack(500))
    rc.qp.send_cq.req_notify()
    assert rig.host.get_cq_events() == []
    rc.inject(ack(501), ack(502))
    assert rig.host.get_cq_events() == [rc.qp.send_cq]


@pytest.mark.parametrize("trigger", ["solicited", "error"])
def test_queue_armed_for_solicited_entries_ignores_the_others(rig, trigger):
    rig.needs(Feature.EVENTS)
    rc = rig.connect()
    rc.post_recv(1)
    rc.post_recv(2)
    rc.qp.recv_cq.req_notify(solicited_only=True)
    rc.inject(request(0x04, 100))
    assert rig.host.get_cq_events() == []
    rc.inject(request(0x04, 101, solicited=True) if trigger == "solicited" else packet(0x15, 101))
    assert rig.host.get_cq_events() == [rc.qp.recv_cq]


def test_arming_for_solicited_entries_does_not_narrow_an_earlier_request(rig):
    rig.needs(Feature.EVENTS)
    rc = rig.connect()
    rc.qp.send_cq.req_notify()
    rc.qp.send_cq.req_notify(solicited_only=True)
    rc.post(write(1))
    rc.inject(ack(500))
    assert rig.host.get_cq_events() == [rc.qp.send_cq]


def test_overflow_breaks_the_queue_and_fails_the_qps_that_use_it(rig):
    cq = rig.host.create_cq(2)
    first, second, bystander = (rig.create(send_cq=each).bring_up() for each in (cq, cq, None))
    first.post(write(1), write(2), write(3))
    first.inject(ack(502))
    rig.expect_events("CQ_ERR", "QP_FATAL")
    first.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))
    for tested in (second, bystander):
        tested.post(write(4))
        tested.inject(ack(500))
    rig.expect_events("QP_FATAL")
    second.expect_completions()
    bystander.expect_completions((4, "SUCCESS"))
    assert [each.state for each in (first, second, bystander)] == ["ERR", "ERR", "RTS"]
    assert rig.counters() == {"cq_overflow": 2}


@pytest.mark.parametrize("payload", [b"fits", b"does not fit"])
def test_receive_that_overflows_is_reported_once_even_if_it_failed(rig, payload):
    rc, region = rig.create(recv_cq=rig.host.create_cq(2)).bring_up(), rig.region(4)
    for wr_id in range(4):
        rc.post_recv(wr_id, region.sge())
    rc.inject(request(0x04, 100, b"one"), request(0x04, 101, b"two"), request(0x04, 102, payload))
    rig.expect_events("CQ_ERR", "QP_FATAL")
    rc.expect_receives((0, "SUCCESS"), (1, "SUCCESS"))
    assert (rc.state, rig.counters()["cq_overflow"]) == ("ERR", 2)


def test_events_beyond_the_rings_room_are_counted(device, rig):
    rc = rig.connect()
    device.memory.write(0x2000_0000, bytes(8))
    assert command(device, Command.CREATE_EQ, RingArgs(base=0x2000_0000, log_size=0)) == "OK"
    for _ in range(3):
        rc.move(QpState.SQD, en_sqd_async_notify=True)
        rc.move(QpState.RTS)
    assert rig.counters() == {"event_overflow": 2}


@pytest.fixture
def srq(rig):
    rig.needs(Feature.SRQ)
    return rig.host.pd.create_srq(max_wr=4)


def test_qps_take_shared_receives_in_the_order_that_their_messages_start(rig, srq):
    slow, quick = (rig.create(srq=srq).bring_up() for _ in range(2))
    one, two = rig.region(260), rig.region(260)
    srq.post_recv([RecvWR(wr_id=1, sg_list=[one.sge()]), RecvWR(wr_id=2, sg_list=[two.sge()])])
    slow.inject(packet(0x00, 100, FULL))
    quick.inject(request(0x04, 100, b"quick"), request(0x04, 101, b"none left"))
    quick.expect(ack(100, msn=1), nak(0x2C, 101, msn=1))
    quick.expect_receives((2, "SUCCESS"))
    slow.inject(request(0x02, 101, b"slow"))
    slow.expect_receives((1, "SUCCESS"))
    assert (one.read(), two.read(5)) == (FULL + b"slow", b"quick")


def test_shared_receives_are_checked_against_the_queues_protection_domain(rig, srq):
    pd = rig.host.alloc_pd()
    rc, region = rig.create(srq=pd.create_srq()).bring_up(), pd.reg_mr(4)
    rc.post_recv(1, region.sge())
    rc.post_recv(2, rig.region().sge())
    rc.inject(request(0x04, 100, b"data"), request(0x04, 101, b"data"))
    rc.expect_receives((1, "SUCCESS"), (2, "LOC_PROT_ERR"))
    rig.expect_events("QP_LAST_WQE_REACHED")


def test_limit_event_comes_once_when_fewer_receives_are_left(rig, srq):
    rc = rig.create(srq=srq).bring_up()
    srq.post_recv([RecvWR()] * 4)
    srq.modify(srq_limit=3)
    for psn, events in [(100, []), (101, ["SRQ_LIMIT_REACHED"]), (102, [])]:
        rc.inject(request(0x04, psn))
        rig.expect_events(*events)


@pytest.mark.parametrize("is_open", [False, True])
def test_failed_qp_flushes_only_the_shared_receive_that_it_holds(rig, srq, is_open):
    failing, survivor = (rig.create(srq=srq).bring_up() for _ in range(2))
    region = rig.region()
    failing.post_recv(1, region.sge())
    failing.post_recv(2, region.sge())
    if is_open:
        failing.inject(packet(0x00, 100, FULL))
    failing.move(QpState.ERR)
    failing.expect_receives(*[(1, "WR_FLUSH_ERR")] if is_open else [])
    rig.expect_events("QP_LAST_WQE_REACHED")
    survivor.inject(request(0x04, 100))
    survivor.expect_receives((2 if is_open else 1, "SUCCESS"))
