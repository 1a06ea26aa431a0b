"""The sizes of one build of the pipeline."""

import errno
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from goldwire.driver.bus import RegisterBus
from goldwire.flow import ErrorType, FlowError
from goldwire.regs import flow as regs
from goldwire.regs.layout import Register

_SIDE_WAYS = 4


def unsupported(kind: ErrorType, message: str, cause: object = None) -> FlowError:
    return FlowError(kind, message, code=errno.ENOTSUP, cause=cause)


def no_room(message: str) -> FlowError:
    return FlowError(ErrorType.UNSPECIFIED, message, code=errno.ENOMEM)


def read_fields(bus: RegisterBus, register: Register) -> dict[str, int]:
    return register.decode(bus.read32(register.offset))


@dataclass(frozen=True, slots=True)
class TableSize:
    exact_ways: int
    rows: int
    wildcard_ways: int
    steps: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    ports: int
    inner_key: bool
    tunnels: int
    meters: int
    main: TableSize
    side: TableSize | None
    """Of the ingress ACL, the egress rules and the egress ACL, each."""

    @classmethod
    def of_device(cls, bus: RegisterBus) -> Self:
        match = read_fields(bus, regs.MATCH_LIMITS)
        action = read_fields(bus, regs.ACTION_LIMITS)
        side = read_fields(bus, regs.SIDE_LIMITS)
        return cls(
            ports=read_fields(bus, regs.PORT_LIMITS)["ports"],
            inner_key=match["key_words"] >= regs.KEY.count,
            tunnels=1 << action["log_tunnels"],
            meters=action["meters"],
            main=_table_size(match | action),
            side=_table_size(side) if side["wildcard_ways"] else None,
        )

    @classmethod
    def of_parameters(cls, parameters: Mapping[str, int | str]) -> Self:
        sizes = {name: int(value) for name, value in parameters.items()}
        ways, side_rules = sizes["ExactWays"], sizes["SideExactRules"]
        main = TableSize(ways, sizes["ExactRules"] // ways, sizes["WildcardRules"], sizes["Steps"])
        side = TableSize(
            _SIDE_WAYS, side_rules // _SIDE_WAYS, sizes["SideWildcardRules"], 2 * side_rules
        )
        return cls(
            ports=sizes["Ports"],
            inner_key=bool(sizes["InnerKey"]),
            tunnels=sizes["Tunnels"],
            meters=sizes["Meters"],
            main=main,
            side=side if side.wildcard_ways else None,
        )


def _table_size(fields: Mapping[str, int]) -> TableSize:
    rows, steps = 1 << fields["log_rows"], 1 << fields["log_steps"]
    return TableSize(fields["exact_ways"], rows, fields["wildcard_ways"], steps)
