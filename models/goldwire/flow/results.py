"""What comes out of the pipeline."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Channel(Enum):
    """The ways out."""

    PORT = "port"
    UPCALL = "upcall"
    LACP = "lacp"


class DropReason(Enum):
    """Why a frame, or one copy of it, was discarded."""

    MAC_ERROR = "mac_error"
    RUNT = "runt"
    OVERSIZE = "oversize"
    RULE = "rule"
    NOT_TUNNEL = "not_tunnel"
    BAD_CHECKSUM = "bad_checksum"
    GENEVE_CONTROL = "geneve_control"
    GENEVE_CRITICAL = "geneve_critical"
    ECN = "ecn"
    TTL_EXPIRED = "ttl_expired"
    JUMP_LOOP = "jump_loop"
    VLAN_DEPTH = "vlan_depth"
    MTU = "mtu"
    METER = "meter"
    ADDRESS_FILTER = "address_filter"
    LINK_DOWN = "link_down"
    UPCALL_OVERFLOW = "upcall_overflow"


class Dropped(Exception):
    """Ends the way of a frame inside the model. It never reaches a caller."""

    def __init__(self, reason: DropReason) -> None:
        super().__init__(reason.value)
        self.reason = reason


class Emitted(NamedTuple):
    """A frame that leaves. `port` is where it leaves or, towards software, where it came in."""

    channel: Channel
    port: int
    data: bytes
    mark: int | None = None
    queue: int | None = None


class Counts(NamedTuple):
    """What a rule has matched. Bytes are those of the frames as received."""

    hits: int = 0
    bytes: int = 0


@dataclass(slots=True)
class Outcome:
    """All that became of one frame: never both lists empty."""

    emitted: list[Emitted]
    drops: list[DropReason]
