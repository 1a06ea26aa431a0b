"""Connection management on QP1, with listen, connect and accept as rdma_cm has them."""

from goldwire.cm.connection import CMID, CMState
from goldwire.cm.events import CMEvent, CMEventType, ConnParam
from goldwire.cm.listener import Listener
from goldwire.cm.manager import ConnectionManager
from goldwire.cm.messages import RejectReason

__all__ = [
    "CMID",
    "CMEvent",
    "CMEventType",
    "CMState",
    "ConnParam",
    "ConnectionManager",
    "Listener",
    "RejectReason",
]
