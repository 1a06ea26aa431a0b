"""The ways in which a request can fail at the responder."""

from typing import NamedTuple

from goldwire.regs.hca import Counter, EventType, WcStatus
from goldwire.wire import Nak


class Fault(NamedTuple):
    """A fatal fault: its NAK, and the event or receive status through which the host learns it."""

    nak: Nak
    counter: Counter
    report: EventType | WcStatus


_INVALID = (Nak.INVALID_REQUEST, Counter.RESP_INVALID_REQUEST_ERRORS)
_ACCESS = (Nak.REMOTE_ACCESS, Counter.RESP_REMOTE_ACCESS_ERRORS)
_OPERATIONAL = (Nak.REMOTE_OPERATIONAL, Counter.RESP_OPERATION_ERRORS)

INVALID_REQUEST = Fault(*_INVALID, EventType.QP_REQ_ERR)
BUFFER_OVERFLOW = Fault(*_INVALID, WcStatus.LOC_LEN_ERR)
ACCESS_DENIED = Fault(*_ACCESS, EventType.QP_ACCESS_ERR)
BAD_INVALIDATE_KEY = Fault(*_ACCESS, WcStatus.LOC_ACCESS_ERR)
BAD_BUFFER = Fault(*_OPERATIONAL, WcStatus.LOC_PROT_ERR)
MEMORY_FAILED = Fault(*_OPERATIONAL, EventType.QP_FATAL)


class Rejected(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class NotReady(Exception):
    """The request needs a receive WQE, and there is none."""
