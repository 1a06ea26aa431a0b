"""A queue pair: its attributes, its state machine, and the owners of the rest of its state."""

from goldwire.hca import faults
from goldwire.hca.completer import Completer
from goldwire.hca.config import mtu_of_code
from goldwire.hca.core import Core
from goldwire.hca.faults import Fault, Rejected
from goldwire.hca.limiter import Limiter
from goldwire.hca.notifier import Notifier
from goldwire.hca.port import pkeys_match
from goldwire.hca.protection import Region
from goldwire.hca.receiver import Receiver
from goldwire.hca.responder import ReliableResponder
from goldwire.hca.responses import Responses
from goldwire.hca.send_queue import SendQueue
from goldwire.hca.transmitter import Transmitter
from goldwire.hca.unreliable import DatagramResponder, UnreliableResponder
from goldwire.hca.work import SERVICES
from goldwire.regs.hca import (
    AddressVector,
    Completion,
    CreateQpArgs,
    EventType,
    Feature,
    ModifyQpArgs,
    QpState,
    WcStatus,
)
from goldwire.wire import Service

GSI_QPN = 1

#: Where software may move a QP from each state, besides RESET and ERR.
TRANSITIONS = {
    QpState.RESET: (QpState.INIT,),
    QpState.INIT: (QpState.INIT, QpState.RTR),
    QpState.RTR: (QpState.RTS,),
    QpState.RTS: (QpState.RTS, QpState.SQD),
    QpState.SQD: (QpState.SQD, QpState.RTS),
    QpState.SQE: (QpState.RTS,),
    QpState.ERR: (),
}
RECEIVING_STATES = frozenset({QpState.RTR, QpState.RTS, QpState.SQD, QpState.SQE})
_STATES_WITHOUT_SEND_QUEUE = frozenset({QpState.RESET, QpState.INIT, QpState.RTR})

_Responder = ReliableResponder | UnreliableResponder | DatagramResponder
_RESPONDERS: dict[Service, type[_Responder]] = {
    Service.RC: ReliableResponder,
    Service.UC: UnreliableResponder,
    Service.UD: DatagramResponder,
}


class QueuePair:
    """One use of a QP, from RESET on. A reset replaces the object, so nothing can outlive it."""

    def __init__(self, core: Core, setup: CreateQpArgs) -> None:
        self.core = core
        self.setup = setup
        self.qpn = setup.qpn
        self.pd = setup.pd
        self.send_cq = setup.send_cq
        self.receive_cq = setup.receive_cq
        self.service = SERVICES[setup.qp_type]
        self.is_reliable = self.service is Service.RC
        self.is_connected = self.service is not Service.UD

        self.state = QpState.RESET
        self.attributes = ModifyQpArgs()
        self.av = AddressVector()
        self.mtu = core.config.max_mtu
        self.dest_qpn = 0
        #: What the last packet that was admitted showed. See `Directory.deliver`.
        self.admitted: object = None
        #: The next request raises COMM_EST.
        self.awaits_first_request = False
        #: SQ_DRAINED is still to be raised.
        self.notify_drained = False

        self.send_queue = SendQueue(setup.send_base, setup.log_send_size)
        self.transmitter = Transmitter(self)
        self.completer = Completer(self)
        self.receiver = Receiver(self)
        self.responses = Responses(self)
        self.responder = _RESPONDERS[self.service](self)
        #: The two halves of DCQCN. Most QPs never meet congestion, so each is made on first use.
        self.notifier: Notifier | None = None
        self.limiter: Limiter | None = None
        self._resumes_answers_first = False

    @property
    def pkey(self) -> int:
        return self.core.port.pkeys[self.attributes.pkey_index]

    @property
    def is_draining(self) -> bool:
        return self.state is QpState.SQD and self.send_queue.retired < self.send_queue.started

    @property
    def rate(self) -> int:
        return self.limiter.rate if self.limiter else self.core.dcqcn.line_rate

    def take_mark(self) -> None:
        self.notifier = self.notifier or Notifier(self)
        self.notifier.take_mark()

    def take_cnp(self) -> None:
        self.limiter = self.limiter or Limiter(self.core, self._resume)
        self.limiter.cut()

    def _resume(self) -> None:
        """Requests and answers go first by turns, since the credit may last for one packet."""
        self._resumes_answers_first = not self._resumes_answers_first
        if self._resumes_answers_first:
            self.responses.wake()
        self.transmitter.wake()
        self.responses.wake()

    def matching_pkey_index(self, pkey: int) -> int | None:
        """Return the entry of the P_Key table that admits a packet to this QP, if any does."""
        pkeys = self.core.port.pkeys
        if self.qpn == GSI_QPN:
            return next((i for i, own in enumerate(pkeys) if pkeys_match(pkey, own)), None)
        index = self.attributes.pkey_index
        return index if pkeys_match(pkey, pkeys[index]) else None

    def modify(self, attributes: ModifyQpArgs, av: AddressVector) -> None:
        """Make one of the `TRANSITIONS`."""
        old, new = self.state, QpState(attributes.state)
        self.state, self.attributes, self.av = new, attributes, av
        self.admitted = None
        self.awaits_first_request = new is QpState.RTR and self.is_connected
        if self.awaits_first_request:
            self.mtu = mtu_of_code(attributes.path_mtu)
            self.dest_qpn = attributes.dest_qpn
            self.responder.start_at(attributes.rq_psn)
        if old is QpState.RTR:
            self.send_queue.start_at(attributes.sq_psn)
            self.completer.reload_retries()
        if old is not new:
            self.notify_drained = new is QpState.SQD and bool(attributes.notify_drained)
            self.report_if_drained()
        self.transmitter.wake()

    def report_if_drained(self) -> None:
        if self.notify_drained and not self.is_draining:
            self.notify_drained = False
            self.core.events.add(EventType.SQ_DRAINED, self.qpn)

    def enter_error(self) -> None:
        if self.state is not QpState.ERR:
            self.state = QpState.ERR
            self.admitted = None
            self.notify_drained = False
            self.completer.timer.stop()
            self.receiver.report_if_last()
            self.core.agenda.retirers[self] = None

    def fail_send_queue(self) -> None:
        if self.is_reliable:
            self.enter_error()
        else:
            self.state = QpState.SQE
            self.notify_drained = False

    def fail_responder(self, fault: Fault) -> None:
        if isinstance(fault.report, WcStatus):
            self.receiver.fail(fault.report)
        else:
            self.core.events.add(fault.report, self.qpn)
        self.enter_error()

    def close(self) -> None:
        """Leave the agenda, on a reset or destruction."""
        agenda = self.core.agenda
        self.completer.timer.stop()
        agenda.senders.pop(self.transmitter, None)
        agenda.senders.pop(self.responses, None)
        agenda.retirers.pop(self, None)
        if self.notifier:
            agenda.senders.pop(self.notifier, None)
        if self.limiter:
            self.limiter.timer.stop()

    def post_send(self, index: int) -> bool:
        """Apply a send doorbell, or return false if it is a bad one."""
        if self.state in _STATES_WITHOUT_SEND_QUEUE or not self.send_queue.post(index):
            return False
        if self.state is QpState.RTS:
            self.transmitter.wake()
        else:
            self.core.agenda.retirers[self] = None
        return True

    def post_receive(self, index: int) -> bool:
        """Apply a receive doorbell, or return false if it is a bad one."""
        has_ring = self.state is not QpState.RESET and self.core.has(Feature.RC_SEND | Feature.UD)
        if not has_ring or not self.receiver.post(index):
            return False
        if self.state is QpState.ERR:
            self.core.agenda.retirers[self] = None
        return True

    def reach(self, key: int, access: int, address: int, length: int) -> Region:
        """Return the region that the peer may use through this key, or raise `Rejected`."""
        region = self.core.protection.check_remote(key, self.pd, self.qpn, access, address, length)
        if region is None:
            raise Rejected(faults.ACCESS_DENIED)
        return region

    def complete(self, cq: int, entry: Completion, *, solicited: bool = False) -> None:
        if not self.core.complete(cq, entry, solicited=solicited) and self.state is not QpState.ERR:
            self.core.events.add(EventType.QP_FATAL, self.qpn)
            self.enter_error()

    def retire_all(self) -> None:
        while self.completer.can_complete():
            self.completer.complete()
        while self.receiver.can_flush():
            self.receiver.flush()
