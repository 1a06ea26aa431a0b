"""The model's injected faults, as a Python host sees them."""

import pytest

from goldwire.driver import HostMemory
from goldwire.fabric import Fabric
from goldwire.hca import Hca, IllegalStep
from goldwire.regs.hca import EventType, QpState, QpType, WcStatus
from goldwire.verbs import SendWR, WrOpcode, connect_qps


def connected(qp_type=QpType.RC):
    fabric = Fabric()
    a, b = fabric.add_host("192.0.2.1"), fabric.add_host("192.0.2.2")
    fabric.link(a, b)
    qp = a.pd.create_qp(qp_type=qp_type)
    connect_qps(qp, b.pd.create_qp(qp_type=qp_type))
    return a, qp


def write(wr_id):
    return SendWR(opcode=WrOpcode.RDMA_WRITE, wr_id=wr_id)


@pytest.mark.parametrize(
    ("qp_type", "sent_for_ns", "state"),
    [(QpType.RC, 0, QpState.ERR), (QpType.RC, 500, QpState.ERR), (QpType.UC, None, QpState.SQE)],
)
def test_a_send_error_fails_the_qp_as_its_service_demands(qp_type, sent_for_ns, state):
    host, qp = connected(qp_type)
    qp.post_send([write(1), write(2)])
    if sent_for_ns is not None:
        host.wait(sent_for_ns)
    host.device.inject_send_error(qp.qp_num, WcStatus.GENERAL_ERR)
    host.wait(1_000_000)
    completions = [(wc.wr_id, wc.status) for wc in qp.send_cq.poll()]
    assert completions == [(1, WcStatus.GENERAL_ERR), (2, WcStatus.WR_FLUSH_ERR)]
    assert qp.state == state


def test_a_queue_that_was_broken_by_injection_fails_its_next_user():
    host, qp = connected()
    host.device.inject_event(EventType.CQ_ERR, qp.send_cq.cqn)
    qp.post_send(write(1))
    host.wait(10_000)
    events = [event.event_type for event in host.get_async_events()]
    assert (events, qp.send_cq.poll()) == ([EventType.CQ_ERR, EventType.QP_FATAL], [])


def test_a_fault_that_cannot_happen_is_refused_and_changes_nothing():
    host, qp = connected()
    device = host.device
    qp.post_send(write(1))
    for call, arguments, message in [
        (device.inject_send_error, (999, WcStatus.FATAL_ERR), "no QP 999"),
        (device.inject_send_error, (qp.qp_num, WcStatus.SUCCESS), "not an error"),
        (device.inject_send_error, (qp.qp_num, 3), "not a valid WcStatus"),
        (device.inject_receive_error, (qp.qp_num, WcStatus.FATAL_ERR), "no receive"),
        (device.inject_event, (EventType.SRQ_ERR, 4), "no SRQ 4"),
        (device.inject_event, (77, 0), "not a valid EventType"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(*arguments)
    assert (qp.send_cq.wait()[0].status, host.get_async_events()) == (WcStatus.SUCCESS, [])
    with pytest.raises(ValueError, match="no event ring"):
        Hca(HostMemory()).inject_event(EventType.PORT_ERR, 1)
    with pytest.raises(IllegalStep, match="lockstep"):
        Hca(HostMemory(), lockstep=True).inject_event(EventType.PORT_ERR, 1)
