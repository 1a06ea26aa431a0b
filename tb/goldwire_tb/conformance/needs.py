"""What a test asks of a declaration."""

from collections.abc import Callable
from typing import NamedTuple

from goldwire.verbs import QpType, WrOpcode
from goldwire_tb.conformance.declaration import Capability, Declaration
from goldwire_tb.conformance.operations import DATA_OPERATIONS


class Need(NamedTuple):
    #: Completes "needs ...", in the declaration's own words.
    text: str
    is_met: Callable[[Declaration], object]


def sends(*operations: WrOpcode) -> Need:
    """Any one of them will do."""
    text = f"{_either(operations)} in sends"
    return Need(text, lambda declared: set(operations).intersection(declared.sends))


def serves(*operations: WrOpcode) -> Need:
    """Any one of them will do."""
    text = f"{_either(operations)} in serves"
    return Need(text, lambda declared: set(operations).intersection(declared.serves))


def qp_type(*types: QpType) -> Need:
    """Any one of them will do."""
    return Need(_either(types), lambda declared: set(types).intersection(declared.qp_types))


def capable(capability: Capability) -> Need:
    return Need(str(capability.name), lambda declared: capability in declared.capabilities)


def at_least(name: str, count: int) -> Need:
    return Need(f"{name} of {count} or more", lambda declared: getattr(declared, name) >= count)


def path_mtu(mtu: int) -> Need:
    return Need(f"{mtu} in path_mtus", lambda declared: mtu in declared.path_mtus)


def _either(members: tuple[WrOpcode | QpType, ...]) -> str:
    return " or ".join(member.name for member in members)


RC, UC, UD = qp_type(QpType.RC), qp_type(QpType.UC), qp_type(QpType.UD)
CONNECTED = qp_type(QpType.RC, QpType.UC)
SENDS_DATA = sends(*DATA_OPERATIONS)._replace(text="a SEND or WRITE in sends")
SERVES_DATA = serves(*DATA_OPERATIONS)._replace(text="a SEND or WRITE in serves")
IPV4 = Need("an ipv4 address", lambda declared: declared.ipv4)
IPV6 = Need("an ipv6 address", lambda declared: declared.ipv6)
COMPLETIONS = capable(Capability.COMPLETIONS)
PIPELINING = capable(Capability.PIPELINING)
RETRANSMISSION = capable(Capability.RETRANSMISSION)
