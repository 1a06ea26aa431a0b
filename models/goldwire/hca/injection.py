"""Faults that a firmware test asks for. Each leaves the device as a real one would."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from goldwire.hca.core import Core
from goldwire.hca.directory import Directory
from goldwire.hca.faults import NotReady
from goldwire.hca.port import PORT_NUMBER
from goldwire.hca.qp import QueuePair
from goldwire.regs.hca import EventType, QpState, WcStatus

Queue = TypeVar("Queue")

_SENDING_STATES = (QpState.RTS, QpState.SQD)


class Injector:
    """Each call raises ValueError, and changes nothing, if its fault cannot happen now."""

    def __init__(self, core: Core, directory: Directory) -> None:
        self._core = core
        self._directory = directory

    def fail_send(self, qpn: int, status: int) -> None:
        qp, error = self._qp(qpn), _error(status)
        if qp.state not in _SENDING_STATES:
            raise ValueError(f"QP {qpn} is in {qp.state.name}, where no send can fail")
        if qp.send_queue.finished == qp.send_queue.producer:
            raise ValueError(f"QP {qpn} has no unfinished send to fail: post one first")
        qp.completer.inject_error(error)

    def fail_receive(self, qpn: int, status: int) -> None:
        qp, error = self._qp(qpn), _error(status)
        if qp.state in (QpState.RESET, QpState.ERR):
            raise ValueError(f"QP {qpn} is in {qp.state.name}, where no receive can fail")
        try:
            qp.receiver.require_wqe()
        except NotReady:
            raise ValueError(f"QP {qpn} has no receive to fail: post one first") from None
        qp.receiver.fail(error)
        qp.enter_error()

    def raise_event(self, event_type: int, source: int) -> None:
        core, kind = self._core, EventType(event_type)
        if core.events.ring is None:
            raise ValueError("the device has no event ring")
        if kind in (EventType.PORT_ERR, EventType.PORT_ACTIVE):
            core.port.set_link(up=kind is EventType.PORT_ACTIVE)
            if not core.events.raised:  # which the port does only if its state has changed
                core.events.add(kind, PORT_NUMBER)
            return
        victims = self._take_effect(kind, source)
        core.events.add(kind, 0 if kind is EventType.DEVICE_FATAL else source)
        for qp in victims:
            qp.enter_error()

    def _take_effect(self, kind: EventType, source: int) -> Iterable[QueuePair]:
        """Return the QPs that the event puts in ERR."""
        core = self._core
        working = [qp for qp in self._directory.qps.values() if qp.state is not QpState.RESET]
        match kind:
            case EventType.DEVICE_FATAL:
                return working
            case EventType.QP_FATAL | EventType.QP_REQ_ERR | EventType.QP_ACCESS_ERR:
                return [self._qp(source)]
            case EventType.SRQ_ERR:
                _queue(core.srqs, "SRQ", source)
                return [qp for qp in working if qp.setup.has_srq and qp.setup.srq == source]
            case EventType.SRQ_LIMIT_REACHED:
                _queue(core.srqs, "SRQ", source).limit = 0
            case EventType.CQ_ERR:
                _queue(core.cqs, "CQ", source).is_broken = True
            case EventType.COMPLETION:
                _queue(core.cqs, "CQ", source).disarm()
            case _:
                self._qp(source)
        return []

    def _qp(self, qpn: int) -> QueuePair:
        qp = self._directory.find(qpn)
        if qp is None:
            raise ValueError(f"the device has no QP {qpn}")
        return qp


def _queue(queues: Mapping[int, Queue], kind: str, number: int) -> Queue:
    if number not in queues:
        raise ValueError(f"the device has no {kind} {number}")
    return queues[number]


def _error(status: int) -> WcStatus:
    if status == WcStatus.SUCCESS:
        raise ValueError("SUCCESS is not an error")
    return WcStatus(status)
