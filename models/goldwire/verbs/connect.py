"""Connects two QPs of one program, with no exchange over the wire."""

from dataclasses import replace
from typing import Unpack

from goldwire.driver.hca.errors import VerbsError
from goldwire.regs.hca import QpState, QpType
from goldwire.verbs.address import AHAttr
from goldwire.verbs.attributes import QPChanges
from goldwire.verbs.qp import QP
from goldwire.verbs.transitions import usual_path_mtu, usual_rd_atomic


def connect_qps(first: QP, second: QP, **attributes: Unpack[QPChanges]) -> None:
    """Take two RC or two UC QPs to RTS, as each other's peers.

    The attributes go to both, but `sq_psn` and `rq_psn` are those of `first`, and `second` gets
    them crossed. An `ah_attr` needs no destination: each QP is sent to the GID at the same
    `sgid_index` of the other's device, and on InfiniBand to its LID.
    """
    if not (isinstance(first, QP) and isinstance(second, QP)):
        raise VerbsError(f"first and second must be QPs, not {first!r} and {second!r}")
    if first.qp_type != second.qp_type or first.qp_type == QpType.UD:
        types = f"{first.qp_type.name} and {second.qp_type.name}"
        raise VerbsError(f"qp_type must be RC on both QPs or UC on both, not {types}")
    if first is second:
        raise VerbsError(f"{first} is both ends: give it its own number with to_rts instead")
    if "dest_qp_num" in attributes:
        raise VerbsError("connect_qps sets dest_qp_num itself")
    shared = _agreed(first, second)
    shared.update(attributes)
    if "max_rd_atomic" in attributes and "max_dest_rd_atomic" not in attributes:
        shared["max_dest_rd_atomic"] = attributes["max_rd_atomic"]
    if "max_dest_rd_atomic" in attributes and "max_rd_atomic" not in attributes:
        shared["max_rd_atomic"] = attributes["max_dest_rd_atomic"]
    crossed = shared.copy()
    crossed["sq_psn"] = shared.get("rq_psn", 0)
    crossed["rq_psn"] = shared.get("sq_psn", 0)
    first_steps = first._plan(QpState.RTS, _towards(second, shared))
    second_steps = second._plan(QpState.RTS, _towards(first, crossed))
    first._apply(first_steps)
    second._apply(second_steps)


def _agreed(first: QP, second: QP) -> QPChanges:
    devices = [qp.context.query_device() for qp in (first, second)]
    agreed: QPChanges = {"path_mtu": min(map(usual_path_mtu, devices))}
    if first.qp_type == QpType.RC:
        agreed["max_rd_atomic"] = agreed["max_dest_rd_atomic"] = min(map(usual_rd_atomic, devices))
    return agreed


def _towards(peer: QP, attributes: QPChanges) -> QPChanges:
    path = attributes.get("ah_attr", AHAttr())
    if not isinstance(path, AHAttr):
        raise VerbsError(f"ah_attr must be an AHAttr, not {path!r}")
    port = peer.context._port
    if port.native:
        path = replace(path, dlid=port.query().lid)
    if not port.native or path.sgid_index in port.gids:
        gid = port.gid_entry(path.sgid_index, "sgid_index").gid
        path = replace(path, dgid=gid, dmac=path.dmac or port.mac)
    return {**attributes, "ah_attr": path, "dest_qp_num": peer.qp_num}
