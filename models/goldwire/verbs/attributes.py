"""A QP's attributes, and which of them each change of state takes."""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from goldwire.driver.hca.capabilities import MTU_CODES, DeviceAttr
from goldwire.driver.hca.errors import VerbsError, check_bits, check_range
from goldwire.regs.hca import QpState, QpType
from goldwire.verbs.address import AHAttr
from goldwire.verbs.flags import ALL_ACCESS, MigState


class QPChanges(TypedDict, total=False):
    """The keywords of `QP.modify`, named as in `ibv_qp_attr`. `path_mtu` is in bytes."""

    cur_qp_state: QpState
    en_sqd_async_notify: bool
    pkey_index: int
    port_num: int
    qp_access_flags: int
    qkey: int
    ah_attr: AHAttr
    alt_ah_attr: AHAttr
    path_mig_state: MigState
    path_mtu: int
    dest_qp_num: int
    rq_psn: int
    sq_psn: int
    max_rd_atomic: int
    max_dest_rd_atomic: int
    min_rnr_timer: int
    timeout: int
    retry_cnt: int
    rnr_retry: int


@dataclass(frozen=True, kw_only=True, slots=True)
class QPAttr:
    """What `QP.query` returns: the present state, and each attribute as it was last set."""

    qp_state: QpState = QpState.RESET
    sq_draining: bool = False
    pkey_index: int = 0
    port_num: int = 1
    qp_access_flags: int = 0
    qkey: int = 0
    ah_attr: AHAttr | None = None
    alt_ah_attr: AHAttr | None = None
    path_mig_state: MigState = MigState.MIGRATED
    path_mtu: int = 0
    dest_qp_num: int = 0
    rq_psn: int = 0
    sq_psn: int = 0
    max_rd_atomic: int = 0
    max_dest_rd_atomic: int = 0
    min_rnr_timer: int = 0
    timeout: int = 0
    retry_cnt: int = 0
    rnr_retry: int = 0


class Transition(NamedTuple):
    required: frozenset[str]
    optional: frozenset[str]


def _takes(required: str = "", optional: str = "") -> Transition:
    return Transition(frozenset(required.split()), frozenset(optional.split()))


def _transitions(
    *, init: str, rtr: Transition, rts: str, running: str, drained: str
) -> dict[tuple[QpState, QpState], Transition]:
    table = {
        (QpState.RESET, QpState.INIT): _takes(required=init),
        (QpState.INIT, QpState.INIT): _takes(optional=init),
        (QpState.INIT, QpState.RTR): rtr,
        (QpState.RTR, QpState.RTS): _takes(required=rts, optional=running),
        (QpState.RTS, QpState.RTS): _takes(optional=running),
        (QpState.RTS, QpState.SQD): _takes(optional="en_sqd_async_notify"),
        (QpState.SQD, QpState.RTS): _takes(optional=running),
        (QpState.SQD, QpState.SQD): _takes(optional=drained),
    }
    for state in QpState:
        table[state, QpState.RESET] = _takes()
        if state != QpState.RESET:
            table[state, QpState.ERR] = _takes()
    return table


_CONNECTED_INIT = "pkey_index port_num qp_access_flags"
_UC_RTR = "ah_attr path_mtu dest_qp_num rq_psn"
_RTR_OPTIONS = "alt_ah_attr qp_access_flags pkey_index"
_UC_RUNNING = "cur_qp_state alt_ah_attr qp_access_flags path_mig_state"
_UC_DRAINED = "ah_attr alt_ah_attr qp_access_flags pkey_index path_mig_state"
_RC_RESPONDER = "max_dest_rd_atomic min_rnr_timer"
_RC_REQUESTER = "timeout retry_cnt rnr_retry max_rd_atomic"

_TRANSITIONS = {
    QpType.UD: _transitions(
        init="pkey_index port_num qkey",
        rtr=_takes(optional="pkey_index qkey"),
        rts="sq_psn",
        running="cur_qp_state qkey",
        drained="pkey_index qkey",
    ),
    QpType.UC: _transitions(
        init=_CONNECTED_INIT,
        rtr=_takes(required=_UC_RTR, optional=_RTR_OPTIONS),
        rts="sq_psn",
        running=_UC_RUNNING,
        drained=_UC_DRAINED,
    ),
    QpType.RC: _transitions(
        init=_CONNECTED_INIT,
        rtr=_takes(required=f"{_UC_RTR} {_RC_RESPONDER}", optional=_RTR_OPTIONS),
        rts=f"sq_psn {_RC_REQUESTER}",
        running=f"{_UC_RUNNING} min_rnr_timer",
        drained=f"{_UC_DRAINED} port_num {_RC_REQUESTER} {_RC_RESPONDER}",
    ),
}
_TRANSITIONS[QpType.UD][QpState.SQE, QpState.RTS] = _takes(optional="cur_qp_state qkey")
_TRANSITIONS[QpType.UC][QpState.SQE, QpState.RTS] = _takes(optional="cur_qp_state qp_access_flags")

_WIDTHS = {
    "en_sqd_async_notify": 1,
    "qkey": 32,
    "dest_qp_num": 24,
    "rq_psn": 24,
    "sq_psn": 24,
    "min_rnr_timer": 5,
    "timeout": 5,
    "retry_cnt": 3,
    "rnr_retry": 3,
}


def transition(qp_type: QpType, old: QpState, new: QpState) -> Transition:
    found = _TRANSITIONS[qp_type].get((old, new))
    if found is None:
        raise VerbsError(f"no {qp_type.name} QP can go from {old.name} to {new.name}")
    return found


def check_changes(
    qp_type: QpType, old: QpState, new: QpState, changes: QPChanges, device: DeviceAttr
) -> None:
    """Refuse an unlisted transition, and any attribute that is missing, unlisted or illegal."""
    required, optional = transition(qp_type, old, new)
    step = f"{old.name} to {new.name} on {qp_type.name}"
    if missing := required - changes.keys():
        raise VerbsError(f"{step} needs {', '.join(sorted(missing))}")
    if unlisted := changes.keys() - required - optional:
        raise VerbsError(f"{step} does not take {', '.join(sorted(unlisted))}")
    if changes.get("cur_qp_state", old) != old:
        raise VerbsError(
            f"cur_qp_state is {changes['cur_qp_state']!r}, but the QP is in {old.name}"
        )
    for name, value in changes.items():
        _check_value(name, value, device)


def check_path_mtu(value: object, device: DeviceAttr) -> None:
    sizes = [mtu for mtu in MTU_CODES if mtu <= device.max_mtu]
    if value not in sizes:
        raise VerbsError(f"path_mtu must be one of {sizes}, not {value!r}")


def _check_value(name: str, value: object, device: DeviceAttr) -> None:
    match name:
        case "pkey_index":
            check_range(name, value, 0, device.max_pkeys - 1)
        case "port_num":
            check_range(name, value, 1, 1)
        case "qp_access_flags":
            check_range(name, value, 0, ALL_ACCESS)
        case "path_mig_state":
            check_range(name, value, min(MigState), max(MigState))
        case "max_rd_atomic" | "max_dest_rd_atomic":
            check_range(name, value, 0, device.max_qp_rd_atom)
        case "path_mtu":
            check_path_mtu(value, device)
        case "ah_attr" | "alt_ah_attr":
            if not isinstance(value, AHAttr):
                raise VerbsError(f"{name} must be an AHAttr, not {value!r}")
        case _ if name in _WIDTHS:
            check_bits(name, value, _WIDTHS[name])
