"""Works out, and checks, the commands that change a QP before any of them is given."""

from dataclasses import dataclass, replace
from typing import Any, cast

from goldwire.driver.hca.capabilities import MTU_CODES, DeviceAttr
from goldwire.driver.hca.device import HcaDevice
from goldwire.driver.hca.errors import VerbsError
from goldwire.regs.hca import ADDRESS_VECTOR_SIZE, Feature, ModifyQpArgs, QpState, QpType
from goldwire.verbs.attributes import QPAttr, QPChanges, check_changes, transition
from goldwire.verbs.flags import REMOTE_ACCESS, MigState
from goldwire.verbs.port import Port

_BRING_UP = [QpState.RESET, QpState.INIT, QpState.RTR, QpState.RTS]
_NOT_KEPT = {"cur_qp_state", "en_sqd_async_notify"}
_ETHERNET_PATH_MTU = 1024  # what an Ethernet MTU of 1,500 allows
_USUAL_RD_ATOMIC = 16


@dataclass(frozen=True, slots=True)
class Settings:
    """All that the driver has told the device about a QP, and must tell it again each time."""

    attr: QPAttr = QPAttr()  # noqa: RUF009 (frozen, so it can be shared)
    address_vector: bytes = bytes(ADDRESS_VECTOR_SIZE)
    notify_drained: bool = False

    def arguments(self, qp_num: int) -> bytes:
        attr = self.attr
        arguments = ModifyQpArgs(
            qpn=qp_num,
            state=attr.qp_state,
            notify_drained=self.notify_drained,
            path_mtu=MTU_CODES.get(attr.path_mtu, 0),
            dest_qpn=attr.dest_qp_num,
            access=int(attr.qp_access_flags),
            rq_psn=attr.rq_psn,
            pkey_index=attr.pkey_index,
            sq_psn=attr.sq_psn,
            timeout=attr.timeout,
            qkey=attr.qkey,
            max_rd_atomic=attr.max_rd_atomic,
            max_dest_rd_atomic=attr.max_dest_rd_atomic,
            min_rnr_timer=attr.min_rnr_timer,
            retry_cnt=attr.retry_cnt,
            rnr_retry=attr.rnr_retry,
        )
        return arguments.pack() + self.address_vector


def usual_rd_atomic(device: DeviceAttr) -> int:
    return min(_USUAL_RD_ATOMIC, device.max_qp_rd_atom)


def usual_path_mtu(device: DeviceAttr) -> int:
    return min(_ETHERNET_PATH_MTU, device.max_mtu)


@dataclass(frozen=True, slots=True)
class Planner:
    """Plans for one QP. It changes nothing."""

    device: HcaDevice
    port: Port
    qp_type: QpType
    qp_num: int

    def step(self, before: Settings, old: QpState, new: QpState, changes: QPChanges) -> Settings:
        check_changes(self.qp_type, old, new, changes, self.device.attr)
        if new == QpState.SQD:
            self.device.require(Feature.DRAIN, "qp_state SQD")
        if new == QpState.RESET:
            return Settings()
        kept: dict[str, Any] = {name: changes.get(name) for name in changes.keys() - _NOT_KEPT}
        attr = replace(before.attr, qp_state=new, **kept)
        if "alt_ah_attr" in changes:
            self.port.address_vector(changes["alt_ah_attr"], self.qp_num, attr.dest_qp_num)
        migrates = changes.get("path_mig_state") == MigState.MIGRATED and attr.alt_ah_attr
        if migrates:
            attr = replace(attr, ah_attr=attr.alt_ah_attr, alt_ah_attr=None)
        vector = before.address_vector
        if attr.ah_attr and (migrates or "ah_attr" in changes):
            vector = self.port.address_vector(attr.ah_attr, self.qp_num, attr.dest_qp_num)
        return Settings(attr, vector, changes.get("en_sqd_async_notify", False))

    def bring_up(
        self, settings: Settings, state: QpState, target: QpState, given: QPChanges
    ) -> list[Settings]:
        """Return each step up to `target`. An attribute goes to every step that takes it."""
        if state not in _BRING_UP[: _BRING_UP.index(target)]:
            raise VerbsError(f"a QP in {state.name} cannot be brought up to {target.name}")
        usual = self._usual_values()
        unused = set(given)
        steps = []
        while state != target:
            new = _BRING_UP[_BRING_UP.index(state) + 1]
            required, optional = transition(self.qp_type, state, new)
            changes = {name: usual[name] for name in required & usual.keys()}
            changes |= {name: given.get(name) for name in (required | optional) & given.keys()}
            unused -= changes.keys()
            settings = self.step(settings, state, new, cast(QPChanges, changes))
            steps.append(settings)
            state = new
        if unused:
            names = ", ".join(sorted(unused))
            raise VerbsError(f"no step to {target.name} on {self.qp_type.name} takes {names}")
        return steps

    def _usual_values(self) -> dict[str, object]:
        return {
            "pkey_index": 0,
            "port_num": 1,
            "qp_access_flags": REMOTE_ACCESS,
            "qkey": 0,
            "path_mtu": usual_path_mtu(self.device.attr),
            "rq_psn": 0,
            "sq_psn": 0,
            "max_rd_atomic": usual_rd_atomic(self.device.attr),
            "max_dest_rd_atomic": usual_rd_atomic(self.device.attr),
            "min_rnr_timer": 12,
            "timeout": 14,
            "retry_cnt": 7,
            "rnr_retry": 7,
        }
