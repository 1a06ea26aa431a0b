"""What each QP state does with sends, receives and packets; draining, flushing and resetting."""

from contextlib import nullcontext

import pytest

from goldwire.regs.hca import SendHeader
from goldwire.verbs import SGE, Feature, QpState, QpType, VerbsError
from tests.hca.packets import (
    ack,
    datagram,
    nak,
    packet,
    pattern,
    read,
    read_response,
    request,
    reth,
    send,
    write,
    write_only,
)

RC, UC, UD = QpType.RC, QpType.UC, QpType.UD

# State: what becomes of a send, of a receive, and of a packet.
TABLE = {
    QpState.RESET: ("refused", "refused", "dropped"),
    QpState.INIT: ("refused", "queued", "dropped"),
    QpState.RTR: ("refused", "queued", "served"),
    QpState.RTS: ("runs", "queued", "served"),
    QpState.SQD: ("queued", "queued", "served"),
    QpState.SQE: ("flushed", "queued", "served"),
    QpState.ERR: ("flushed", "flushed", "dropped"),
}
every_cell = pytest.mark.parametrize(
    ("qp_type", "state"),
    [
        pytest.param(qp_type, state, id=f"{qp_type.name}-{state.name}")
        for qp_type in (RC, UC, UD)
        for state in TABLE
        if (qp_type, state) != (RC, QpState.SQE)
    ],
)


def qp_in(rig, qp_type, state):
    tested = rig.create(qp_type)
    if state != QpState.RESET:
        tested.bring_up(min(state, QpState.RTS))
    if state == QpState.SQE:
        tested.qp.post_raw_wqe(SendHeader(opcode=0xFF).pack(), wr_id=99)
        tested.expect_completions((99, "LOC_QP_OP_ERR"))
    elif state > QpState.RTS:
        tested.move(state)
    assert tested.state == state.name
    return tested


def a_send(qp_type):
    return {RC: request(0x04, 100, b"data"), UC: packet(0x24, 100, b"data"), UD: datagram(b"data")}[
        qp_type
    ]


def refused_if(outcome, state):
    return pytest.raises(VerbsError, match=state.name) if outcome == "refused" else nullcontext()


@every_cell
def test_post_send_in_each_state(rig, qp_type, state):
    tested, outcome = qp_in(rig, qp_type, state), TABLE[state][0]
    with refused_if(outcome, state):
        tested.post(send(1) if qp_type == UD else write(1))
    if outcome == "queued":
        tested.expect_silence()
        tested.move(QpState.RTS)
    tested.expect_psns(*[500] if outcome in ("runs", "queued") else [])
    if outcome == "flushed":
        tested.expect_completions((1, "WR_FLUSH_ERR"))


@every_cell
def test_post_recv_in_each_state(rig, qp_type, state):
    tested, outcome = qp_in(rig, qp_type, state), TABLE[state][1]
    with refused_if(outcome, state):
        tested.post_recv(1, rig.region().sge())
    tested.expect_receives(*[(1, "WR_FLUSH_ERR")] if outcome == "flushed" else [])
    if outcome == "queued":
        if state == QpState.INIT:
            tested.bring_up(QpState.RTR)
        tested.inject(a_send(qp_type))
        tested.expect_receives((1, "SUCCESS"))


@every_cell
def test_incoming_packet_in_each_state(rig, qp_type, state):
    tested, region = qp_in(rig, qp_type, state), rig.region()
    is_served = TABLE[state][2] == "served"
    if state != QpState.RESET:
        tested.post_recv(1, region.sge())
    tested.inject(a_send(qp_type))
    assert (b"data" in region.read()) == is_served
    assert rig.counters().get("rx_drop_qp_state", 0) == (0 if is_served else 1)
    tested.expect(*[ack(100, msn=1)] if is_served and qp_type == RC else [])
    rig.expect_events(*["COMM_EST"] if state == QpState.RTR and qp_type != UD else [])
    assert tested.state == state.name


def test_only_the_first_request_in_rtr_raises_comm_est(rig):
    rc, region = qp_in(rig, RC, QpState.RTR), rig.region()
    rc.inject(write_only(100, region, b"evil"), src=bytes([192, 0, 2, 9]))
    rig.expect_events()
    rc.inject(write_only(100, region, b"data"), write_only(101, region, b"data"))
    rig.expect_events("COMM_EST")


def test_drain_finishes_started_messages_with_their_retries(rig):
    rc = rig.connect()
    rc.post(write(1, rig.region(600).sge()))
    rc.move(QpState.SQD, en_sqd_async_notify=True)
    rc.post(write(2))
    rc.inject(nak(0x60, 501))
    rc.expect_psns(500, 501, 502, 501, 502)
    assert rc.qp.query().sq_draining
    rig.expect_events()
    rc.inject(ack(502))
    rc.expect_completions((1, "SUCCESS"))
    rig.expect_events("SQ_DRAINED")
    assert not rc.qp.query().sq_draining
    rc.expect_silence()
    rc.move(QpState.RTS)
    rc.expect_psns(503)


def test_drain_waits_for_a_reads_data_and_holds_a_fenced_wqe(rig):
    rc = rig.connect()
    rc.post(read(1), write(2, send_flags=1))
    rc.move(QpState.SQD, en_sqd_async_notify=True)
    rig.expect_events()
    rc.inject(read_response(0x10, 500, b""))
    rig.expect_events("SQ_DRAINED")
    rc.expect_psns(500)


@pytest.mark.parametrize(("notify", "events"), [(True, ["SQ_DRAINED"]), (False, [])])
def test_idle_queue_is_drained_at_once_and_says_so_only_if_asked(rig, notify, events):
    rc = rig.connect()
    rc.move(QpState.SQD, en_sqd_async_notify=notify)
    rc.move(QpState.SQD)
    rig.expect_events(*events)


def test_attributes_changed_in_sqd_apply_afterwards(rig):
    rig.host.set_pkey(1, 0x8123)
    rc = rig.connect(timeout=0)
    rc.move(QpState.SQD)
    rc.move(QpState.SQD, pkey_index=1, timeout=4)
    rc.move(QpState.RTS)
    rc.post(write(1))
    assert [each.pkey for each in rc.sent()] == [0x8123]
    rig.expect_after(65_536)


def test_error_state_flushes_both_queues_in_order_signalled_or_not(rig):
    rc = rig.connect(timeout=4)
    rc.post_recv(8)
    rc.post_recv(9)
    rc.post(write(1), write(2, send_flags=0), write(3))
    rc.inject(ack(500))
    rc.move(QpState.ERR)
    rc.expect_completions((1, "SUCCESS"), (2, "WR_FLUSH_ERR"), (3, "WR_FLUSH_ERR"))
    rc.expect_receives((8, "WR_FLUSH_ERR"), (9, "WR_FLUSH_ERR"))
    rig.wait(1_000_000)
    rc.expect_psns(500, 501, 502)
    assert rig.counters() == {"req_cqe_error": 2, "resp_cqe_error": 2}


def test_responder_error_flushes_the_send_queue_too(rig):
    rc = rig.connect()
    rc.post(write(1))
    rc.inject(packet(0x15, 100))
    rc.expect_completions((1, "WR_FLUSH_ERR"))


@pytest.mark.parametrize("qp_type", [UC, UD], ids=["UC", "UD"])
def test_send_error_stops_only_an_unreliable_qps_send_queue_until_rts(rig, qp_type):
    tested = rig.connect(qp_type)
    tested.post_recv(9, rig.region().sge())
    tested.post(send(1), send(2, SGE(0, 4, 0xBAD)), send(3, send_flags=0))
    tested.expect_completions((1, "SUCCESS"), (2, "LOC_PROT_ERR"), (3, "WR_FLUSH_ERR"))
    tested.expect_receives()
    assert tested.state == "SQE"
    tested.move(QpState.RTS)
    tested.post(send(4))
    tested.expect_psns(500, 501)
    tested.expect_completions((4, "SUCCESS"))


def test_reset_discards_work_without_completions_and_forgets_the_connection(rig):
    rig.needs(Feature.RC_SEND)
    rc, region = rig.connect(), rig.region()
    rc.post_recv(9, region.sge())
    rc.post(write(1))
    rc.inject(
        write_only(100, region, b"data"), packet(6, 101, pattern(256), reth=reth(region, 600))
    )
    rc.expect_psns(500, 100)
    rc.move(QpState.RESET)
    assert rc.completions() == rc.receives() == []
    rc.bring_up()
    rc.inject(write_only(100, region, b"anew"), request(0x04, 101))
    rc.expect(ack(100, msn=1), nak(0x2C, 101, msn=1))
    rc.post(write(2))
    rc.inject(ack(500))
    rc.expect_completions((2, "SUCCESS"))
