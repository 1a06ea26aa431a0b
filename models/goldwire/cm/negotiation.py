"""What a REQ and its REP make of the two QPs' attributes."""

from dataclasses import replace

from goldwire.cm.events import ConnParam, check_private_data
from goldwire.cm.messages import Rep, Req, Transport
from goldwire.driver.hca.capabilities import MTU_OF_CODE
from goldwire.driver.hca.errors import check_range
from goldwire.verbs import QP, AHAttr, Context, QPChanges, QpType, VerbsError
from goldwire.verbs.transitions import usual_rd_atomic

TRANSPORTS = {QpType.RC: Transport.RC, QpType.UC: Transport.UC}

_PARTITION_MASK = 0x7FFF
_TARGET_ACK_DELAY = 15  # as Linux's software devices announce


def node_guid(context: Context) -> int:
    """Return the EUI-64 of the port's MAC address."""
    mac = context.mac
    return int.from_bytes(bytes([mac[0] ^ 0x02]) + mac[1:3] + b"\xff\xfe" + mac[3:])


def depth(name: str, given: int | None, qp: QP, *, asked: int | None = None) -> int:
    """Return how many READs and atomics to offer in one direction."""
    device = qp.context.query_device()
    if given is not None:
        check_range(name, given, 0, device.max_qp_rd_atom)
    if qp.qp_type != QpType.RC:
        return 0
    if given is not None:
        return given
    return usual_rd_atomic(device) if asked is None else min(asked, device.max_qp_rd_atom)


def reply_to(request: Req, qp: QP, param: ConnParam, local_id: int, starting_psn: int) -> Rep:
    if TRANSPORTS[qp.qp_type] != request.transport:
        wanted = Transport(request.transport).name
        raise VerbsError(f"the request is for qp_type {wanted}, and {qp} is {qp.qp_type.name}")
    resources = depth(
        "responder_resources", param.responder_resources, qp, asked=request.initiator_depth
    )
    initiator_depth = depth(
        "initiator_depth", param.initiator_depth, qp, asked=request.responder_resources
    )
    return Rep(
        tid=request.tid,
        local_id=local_id,
        remote_id=request.local_id,
        qpn=qp.qp_num,
        starting_psn=starting_psn,
        responder_resources=resources,
        initiator_depth=min(initiator_depth, request.responder_resources),
        target_ack_delay=_TARGET_ACK_DELAY,
        rnr_retry_count=param.rnr_retry_count,
        srq=qp.srq is not None,
        guid=node_guid(qp.context),
        private_data=check_private_data(param.private_data, Rep.private_size()),
    )


def as_seen_by_peer(message: Req | Rep, private_data: bytes) -> ConnParam:
    param = ConnParam(
        private_data=private_data,
        responder_resources=message.initiator_depth,
        initiator_depth=message.responder_resources,
        rnr_retry_count=message.rnr_retry_count,
    )
    return replace(param, retry_count=message.retry_count) if isinstance(message, Req) else param


def active_attributes(request: Req, reply: Rep, path: AHAttr) -> QPChanges:
    attributes = _attributes(request, own=request, peer=reply, path=path)
    if request.transport == Transport.RC:
        attributes["max_rd_atomic"] = min(reply.responder_resources, request.initiator_depth)
        attributes["max_dest_rd_atomic"] = reply.initiator_depth
    return attributes


def passive_attributes(request: Req, reply: Rep, path: AHAttr, qp: QP) -> QPChanges:
    attributes = _attributes(request, own=reply, peer=request, path=path)
    if request.transport == Transport.RC:
        attributes["max_rd_atomic"] = reply.initiator_depth
        attributes["max_dest_rd_atomic"] = reply.responder_resources
    if (index := pkey_index(qp.context, request.pkey)) is not None:
        attributes["pkey_index"] = index
    return attributes


def pkey_index(context: Context, pkey: int) -> int | None:
    """Return the entry of the P_Key table that is of the same partition."""
    for index, own in enumerate(context._port.pkeys):
        if own & _PARTITION_MASK and own & _PARTITION_MASK == pkey & _PARTITION_MASK:
            return index
    return None


def _attributes(request: Req, *, own: Req | Rep, peer: Req | Rep, path: AHAttr) -> QPChanges:
    attributes: QPChanges = {
        "ah_attr": replace(
            path,
            flow_label=request.flow_label,
            traffic_class=request.traffic_class,
            hop_limit=request.hop_limit,
            sl=request.sl,
        ),
        "path_mtu": MTU_OF_CODE[request.mtu_code],
        "dest_qp_num": peer.qpn,
        "rq_psn": own.starting_psn,
        "sq_psn": peer.starting_psn,
    }
    if request.transport == Transport.RC:
        attributes["timeout"] = request.ack_timeout
        attributes["retry_cnt"] = request.retry_count
        attributes["rnr_retry"] = peer.rnr_retry_count
    return attributes
