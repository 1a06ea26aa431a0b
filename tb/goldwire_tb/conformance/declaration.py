"""What a core supports. A test that needs more is reported as not supported."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Flag, auto
from ipaddress import IPv4Address, IPv6Address
from typing import Literal

from goldwire.errors import InputError
from goldwire.verbs import QpType, WrOpcode
from goldwire.wire import PATH_MTUS
from goldwire_tb.conformance.operations import OPERATIONS_OF
from goldwire_tb.conformance.timing import TIMEOUT_CODES, least_timeout_ns, timeout_ns

_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", re.IGNORECASE)
_COUNTS = ("max_qp", "max_sge", "max_rd_atomic", "latency_ns", "hang_limit_ns")


class Capability(Flag):
    """What a core may have besides its operations. Join them with `|`."""

    NONE = 0
    COMPLETIONS = auto()
    PIPELINING = auto()
    RETRANSMISSION = auto()
    RNR_RETRY = auto()
    FENCE = auto()
    SOLICITED = auto()
    UNSIGNALED = auto()
    LOCAL_KEYS = auto()
    REGION_ACCESS = auto()
    QP_ACCESS = auto()
    PARTITIONS = auto()
    VLAN = auto()
    ROCE_V1 = auto()


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """`sends` are the operations of the core as a requester, and `serves` as a responder."""

    sends: Collection[WrOpcode] = ()
    serves: Collection[WrOpcode] = ()
    qp_types: Collection[QpType] = (QpType.RC,)
    capabilities: Capability = Capability.NONE
    path_mtus: Collection[int] = (1024,)
    max_qp: int = 1
    max_sge: int = 1
    max_rd_atomic: int = 1
    #: The `timeout` codes that the core obeys.
    timeouts: Collection[int] = range(1, 32)
    mac: str = "02:00:00:00:00:01"
    ipv4: str | None = "192.0.2.1"
    ipv6: str | None = None
    #: Of the 64-bit numbers in its memory that atomics work on.
    byte_order: Literal["little", "big"] = "little"
    #: The longest that it needs for one packet, from cause to effect, in its own time.
    latency_ns: int = 10_000
    #: The simulated time after which a call of the adapter counts as hung.
    hang_limit_ns: int = 1_000_000

    def __post_init__(self) -> None:
        _check_members("qp_types", self.qp_types, QpType)
        _check_members("path_mtus", self.path_mtus, PATH_MTUS)
        _check_members("timeouts", self.timeouts, TIMEOUT_CODES)
        self._check_operations()
        self._check_addresses()
        for name in _COUNTS:
            count = getattr(self, name)
            if not isinstance(count, int) or count < 1:
                raise InputError(f"{name} must be a whole number, 1 or more, not {count!r}")
        if self.byte_order not in ("little", "big"):
            raise InputError(f"byte_order must be 'little' or 'big', not {self.byte_order!r}")
        if not isinstance(self.capabilities, Capability):
            raise InputError(f"capabilities must be joined with |, not {self.capabilities!r}")
        longest = max(self.timeouts)
        if not longest or timeout_ns(longest) < least_timeout_ns(self.latency_ns):
            raise InputError(
                f"timeouts needs a code for {least_timeout_ns(self.latency_ns)} ns or more, "
                f"or a core with latency_ns={self.latency_ns} would time out in mid-test"
            )

    def _check_operations(self) -> None:
        possible = [op for qp_type in self.qp_types for op in OPERATIONS_OF[qp_type]]
        for name, operations in (("sends", self.sends), ("serves", self.serves)):
            _check_members(name, operations, sorted(set(possible)), may_be_empty=True)
        if not self.sends and not self.serves:
            raise InputError("`sends` and `serves` are both empty, so there is nothing to test")

    def _check_addresses(self) -> None:
        if not isinstance(self.mac, str) or not _MAC.fullmatch(self.mac):
            raise InputError(f"mac must be text like 02:00:00:00:00:01, not {self.mac!r}")
        if self.ipv4 is None and self.ipv6 is None:
            raise InputError("ipv4 and ipv6 are both None: the core needs an address")
        for name, parse in (("ipv4", IPv4Address), ("ipv6", IPv6Address)):
            try:
                if getattr(self, name) is not None:
                    parse(getattr(self, name))
            except ValueError as error:
                raise InputError(f"{name} is no address: {error}") from None


def _check_members(
    name: str, members: Collection[int], allowed: Iterable[int], *, may_be_empty: bool = False
) -> None:
    if not isinstance(members, Collection) or not (members or may_be_empty):
        raise InputError(f"{name} must be a list or set of values, not {members!r}")
    for member in members:
        # The enumerations are integers, and one of the wrong kind would compare equal.
        if not any(member == one and type(member) is type(one) for one in allowed):
            choices = ", ".join(getattr(one, "name", str(one)) for one in allowed)
            raise InputError(f"{name} cannot hold {member!r}: the choices are {choices}")
