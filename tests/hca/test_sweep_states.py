"""Every QP state against every command, doorbell and response, given past the driver's checks."""

import pytest

from goldwire.regs.hca import RECEIVE_DOORBELL, SEND_DOORBELL, Command, ModifyQpArgs, QpArgs
from goldwire.verbs import QpState, QpType
from tests.hca.packets import ack, read_request, read_response, write
from tests.hca.registers import command
from tests.hca.test_states import qp_in

# Besides RESET and ERR, which every state may enter.
NEXT_STATES = {
    QpState.RESET: {QpState.INIT},
    QpState.INIT: {QpState.INIT, QpState.RTR},
    QpState.RTR: {QpState.RTS},
    QpState.RTS: {QpState.RTS, QpState.SQD},
    QpState.SQD: {QpState.RTS, QpState.SQD},
    QpState.SQE: {QpState.RTS},
    QpState.ERR: set(),
}
every_state = pytest.mark.parametrize("state", QpState, ids=lambda state: state.name)


@every_state
def test_only_the_listed_transitions_are_made(rig, device, state):
    for target in QpState:
        uc = qp_in(rig, QpType.UC, state)
        arguments = ModifyQpArgs(qpn=uc.qp.qp_num, state=target, path_mtu=1)
        is_listed = target in {QpState.RESET, QpState.ERR, *NEXT_STATES[state]}
        expected = ("OK", target.name) if is_listed else ("BAD_TRANSITION", state.name)
        assert (command(device, Command.MODIFY_QP, arguments), uc.state) == expected
        uc.qp.close()


@every_state
def test_a_qp_can_be_destroyed_in_any_state(rig, device, state):
    arguments = QpArgs(qpn=qp_in(rig, QpType.UC, state).qp.qp_num)
    assert command(device, Command.DESTROY_QP, arguments) == "OK"
    assert command(device, Command.QUERY_QP, arguments) == "NOT_FOUND"


@pytest.mark.parametrize(
    ("doorbell", "state"),
    [
        (SEND_DOORBELL, QpState.RESET),
        (SEND_DOORBELL, QpState.INIT),
        (SEND_DOORBELL, QpState.RTR),
        (RECEIVE_DOORBELL, QpState.RESET),
    ],
    ids=lambda each: each.name,
)
def test_a_doorbell_before_its_queue_exists_is_a_bad_one(rig, device, doorbell, state):
    rc = qp_in(rig, QpType.RC, state)
    slot = rc.qp.qp_num % rig.attr.max_qp
    device.write32(doorbell.offset, doorbell.encode(queue=slot, producer=1))
    rc.expect_silence()
    assert (rig.counters(), rc.state) == ({"bad_doorbell": 1}, state.name)


@every_state
def test_a_response_that_nothing_asked_for_is_dropped_in_any_state(rig, state):
    tested = qp_in(rig, QpType.UC if state == QpState.SQE else QpType.RC, state)
    before = rig.counters()
    tested.inject(ack(500))
    is_heard = state in (QpState.RTR, QpState.RTS, QpState.SQD)
    counter = "rx_drop_unexpected_response" if is_heard else "rx_drop_qp_state"
    assert (rig.counters(), tested.state) == (before | {counter: 1}, state.name)


def test_a_started_message_is_retried_in_sqd(rig):
    rc = rig.connect(timeout=4)
    rc.post(write(1, rig.region().sge(4)))
    rc.expect_psns(500)
    rc.move(QpState.SQD)
    rig.expect_after(4096 << 4)
    rc.expect_psns(500)
    rc.inject(ack(500))
    rc.expect_completions((1, "SUCCESS"))


@pytest.mark.parametrize("state", [QpState.RTR, QpState.SQD], ids=lambda state: state.name)
def test_reads_are_answered_without_a_running_send_queue(rig, state):
    rc = qp_in(rig, QpType.RC, state)
    rc.inject(read_request(100, rig.region(b"data"), 4))
    rc.expect(read_response(0x10, 100, b"data", msn=1))
