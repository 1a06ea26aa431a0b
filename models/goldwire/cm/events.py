"""What a program gives the connection manager, and what it gets back."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from goldwire.driver.hca.errors import VerbsError, check_bits, check_bytes

if TYPE_CHECKING:
    from goldwire.cm.connection import CMID
    from goldwire.cm.listener import Listener

_WIDTHS = {
    "responder_resources": 8,
    "initiator_depth": 8,
    "retry_count": 3,
    "rnr_retry_count": 3,
    "starting_psn": 24,
}
_OPTIONAL = {"responder_resources", "initiator_depth", "starting_psn"}


class CMEventType(IntEnum):
    """`rdma_cm_event_type`."""

    CONNECT_REQUEST = 4
    CONNECT_ERROR = 6
    UNREACHABLE = 7
    REJECTED = 8
    ESTABLISHED = 9
    DISCONNECTED = 10


@dataclass(frozen=True, kw_only=True)
class ConnParam:
    """`rdma_conn_param`.

    Without `responder_resources` and `initiator_depth`, a side offers what its device can do, and
    accepts no more than the request asks for. `starting_psn` is the first PSN that this side
    expects, random by default. `rnr_retry_count` is for the peer, and only the request's
    `retry_count` counts.
    """

    private_data: bytes = b""
    responder_resources: int | None = None
    initiator_depth: int | None = None
    retry_count: int = 7
    rnr_retry_count: int = 7
    starting_psn: int | None = None

    def __post_init__(self) -> None:
        for name, width in _WIDTHS.items():
            if getattr(self, name) is not None or name not in _OPTIONAL:
                check_bits(name, getattr(self, name), width)


@dataclass(frozen=True, kw_only=True)
class CMEvent:
    """`rdma_cm_event`. `param` is what the peer sent, with the two depths as seen from here.

    Private data is padded with zeros to the size that its message has room for. `status` is the
    reason for a REJECTED, and `listener` the one that a CONNECT_REQUEST came to.
    """

    event_type: CMEventType
    id: CMID
    param: ConnParam = ConnParam()
    status: int = 0
    listener: Listener | None = None

    @property
    def private_data(self) -> bytes:
        return self.param.private_data


def check_param(param: ConnParam | None) -> ConnParam:
    if not isinstance(param, ConnParam | None):
        raise VerbsError(f"param must be a ConnParam, not {param!r}")
    return param or ConnParam()


def check_private_data(data: bytes, limit: int) -> bytes:
    data = check_bytes("private_data", data)
    if len(data) > limit:
        raise VerbsError(f"private_data has room for {limit} bytes here, not {len(data)}")
    return data
