"""One request packet of any opcode on a new QP, with at most one fault."""

from dataclasses import replace

from goldwire.verbs import Access, QpType, inc_rkey
from goldwire.wire import OPCODES, AtomicEth, Deth, Operation, Reth, Service
from tests.hca.packets import PEER_QPN, QKEY, bind, packet, pattern

MTU = 256
QP_TYPES = {Service.RC: QpType.RC, Service.UC: QpType.UC, Service.UD: QpType.UD}
REQUESTS = [row for row in OPCODES.values() if row.service in QP_TYPES and not row.is_response]


def is_send(row):
    return row.operation is Operation.SEND


def takes_receive(row):
    return row.starts if is_send(row) else "immediate" in row.extensions


def has_rkey(row):
    return not is_send(row) or "invalidate_key" in row.extensions


def try_request(rig, row, fault, closing):
    """Return the QP that has had the packet, and the PSN that it expected for it."""
    region = closing.enter_context(rig.region())
    target = closing.enter_context(rig.region())
    attributes = {"not_allowed": {"qp_access_flags": 0}, "too_deep": {"max_dest_rd_atomic": 0}}
    tested = rig.connect(QP_TYPES[row.service], **attributes.get(fault, {}) if row.starts else {})
    closing.enter_context(tested.qp)
    window_key = _bound_key(rig, tested, region, closing) if is_send(row) and has_rkey(row) else 0
    is_in_message = row.starts == (fault == "out_of_order")
    if fault != "no_receive":
        tested.post_recv(1, *_buffer(region, fault, MTU if is_in_message else 0))
    if is_in_message:
        tested.inject(_first_packet(row, target))
    psn = 101 if is_in_message else 100
    request = _spoilt(_good_packet(row, psn, target, window_key), fault)
    if fault == "bad_rkey" and not is_send(row):
        target.close()
    if fault == "not_allowed" and not row.starts:
        tested.qp.modify(qp_access_flags=0)
    tested.inject(request)
    return tested, psn


def _bound_key(rig, tested, region, closing):
    key = inc_rkey(closing.enter_context(rig.window()).rkey)
    tested.post(bind(1, key, region, Access.REMOTE_READ))
    return key


def _buffer(region, fault, taken):
    """A scatter list whose flaw, if any, lies after the bytes that an earlier packet takes."""
    rest = region.sge(3 if fault == "overflow" else 2 * MTU, taken)
    return region.sge(taken), rest._replace(lkey=rest.lkey ^ (fault == "bad_lkey"))


def _first_packet(row, target):
    if is_send(row):
        return packet(row.service | 0x00, 100, pattern(MTU))
    whole = Reth(target.addr, target.rkey, MTU + 4 if row.ends else 3 * MTU)
    return packet(row.service | 0x06, 100, pattern(MTU), reth=whole)


def _good_packet(row, psn, target, window_key):
    size = (4 if row.ends else MTU) if row.has_payload else 0
    headers = {
        "deth": Deth(QKEY, PEER_QPN),
        "reth": Reth(target.addr, target.rkey, 4 if row.ends else 2 * MTU),
        "atomic_eth": AtomicEth(target.addr, target.rkey, 1),
        "immediate": 7,
        "invalidate_key": window_key,
    }
    wanted = {name: headers[name] for name in row.extensions}
    return packet(row.opcode, psn, pattern(size), ack_request=True, **wanted)


def _spoilt(good, fault):
    match fault:
        case "bad_pkey":
            return replace(good, pkey=0x8001)
        case "bad_qkey":
            return replace(good, deth=Deth(QKEY ^ 1, PEER_QPN))
        case "ahead":
            return replace(good, psn=good.psn + 1)
        case "duplicate":
            return replace(good, psn=good.psn - 1)
        case "bad_length":
            return replace(good, payload=pattern(MTU + 4))
        case "bad_rkey" if good.invalidate_key:
            return replace(good, invalidate_key=good.invalidate_key ^ 1)
    return good
