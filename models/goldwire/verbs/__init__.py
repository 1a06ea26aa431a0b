"""RDMA verbs, named after libibverbs and pyverbs, for the model, a simulation or a board."""

from goldwire.driver.hca.capabilities import DeviceAttr
from goldwire.driver.hca.dcqcn import Dcqcn
from goldwire.driver.hca.errors import DeviceError, VerbsError, WaitTimeout
from goldwire.regs.hca import (
    EventType,
    Feature,
    GidType,
    QpState,
    QpType,
    WcOpcode,
    WcStatus,
    WrOpcode,
)
from goldwire.verbs.address import AHAttr, GidEntry
from goldwire.verbs.attributes import QPAttr, QPChanges
from goldwire.verbs.buffer import Buffer
from goldwire.verbs.clock import Clock
from goldwire.verbs.connect import connect_qps
from goldwire.verbs.context import Context
from goldwire.verbs.cq import CQ
from goldwire.verbs.events import AsyncEvent
from goldwire.verbs.flags import Access, MigState, PortState, SendFlags, WcFlags
from goldwire.verbs.keys import MR, MW, inc_rkey
from goldwire.verbs.pd import PD
from goldwire.verbs.port import PortAttr
from goldwire.verbs.qp import QP
from goldwire.verbs.srq import SRQ
from goldwire.verbs.work import SGE, WC, BindInfo, RecvWR, SendWR

__all__ = [
    "CQ",
    "MR",
    "MW",
    "PD",
    "QP",
    "SGE",
    "SRQ",
    "WC",
    "AHAttr",
    "Access",
    "AsyncEvent",
    "BindInfo",
    "Buffer",
    "Clock",
    "Context",
    "Dcqcn",
    "DeviceAttr",
    "DeviceError",
    "EventType",
    "Feature",
    "GidEntry",
    "GidType",
    "MigState",
    "PortAttr",
    "PortState",
    "QPAttr",
    "QPChanges",
    "QpState",
    "QpType",
    "RecvWR",
    "SendFlags",
    "SendWR",
    "VerbsError",
    "WaitTimeout",
    "WcFlags",
    "WcOpcode",
    "WcStatus",
    "WrOpcode",
    "connect_qps",
    "inc_rkey",
]
