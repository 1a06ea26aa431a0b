"""The RC responder's refusals. Each request has one fault only, since which of two wins is free."""

from goldwire.verbs import SGE, RecvWR, WcStatus, WrOpcode
from goldwire.wire import AckKind, Nak, Opcode, psn_add
from goldwire_tb.conformance.case import Cases, Variant, served
from goldwire_tb.conformance.declaration import Capability
from goldwire_tb.conformance.memory import Span
from goldwire_tb.conformance.needs import (
    COMPLETIONS,
    RC,
    SERVES_DATA,
    Need,
    at_least,
    capable,
    serves,
)
from goldwire_tb.conformance.operations import (
    FETCH_ADD,
    READ,
    RIGHTS,
    SEND,
    SEND_INV,
    WRITE,
    WRITE_IMM,
)
from goldwire_tb.conformance.scripted_requester import Message, ScriptedRequester
from goldwire_tb.conformance.trial import Trial
from goldwire_tb.layers import BTH, IETH

cases = Cases(RC)

_RESERVED_OPCODE = 0x1F
_RNR_TIMER = 13
_REMOTE = served(WRITE, READ, FETCH_ADD)
# At a core's largest MTU, a longer frame may be dropped before any QP sees it.
_TWO_MTUS = Need("two path_mtus", lambda declared: len(set(declared.path_mtus)) > 1)


async def _refuse(peer: ScriptedRequester, message: Message, nak: Nak, *, packet: int = 0) -> None:
    """Send the message up to this packet, which must draw the NAK."""
    peer.qp.has_failed = True
    await peer.offer(*message.packets[:packet])
    await peer.inject(message.packets[packet])
    await peer.expect_nak(nak, psn_add(message.psn, packet))


async def _middle_without_first(peer: ScriptedRequester, *, index: int = 1) -> None:
    message = await peer.message(length=peer.long)
    message.packets = [message.packets[index]]
    message.packets[0][BTH].psn = message.psn
    await _refuse(peer, message, Nak.INVALID_REQUEST)
    peer.psn = message.psn


@cases.add(SERVES_DATA, each=[Variant("middle", 1), Variant("last", 2)])
async def responder_no_first_before(trial: Trial, index: int) -> None:
    """A Middle or Last with no open message draws NAK 0x61."""
    peer = await trial.as_responder()
    await peer.exchange(length=peer.long)
    await _middle_without_first(peer, index=index)


@cases.add(SERVES_DATA)
async def responder_interrupted_message(trial: Trial) -> None:
    """A new message inside an open one draws NAK 0x61."""
    peer = await trial.as_responder()
    message, intruder = await peer.message(length=peer.long), await peer.message()
    message.leave_open()
    message.packets[1] = intruder.packets[0]
    message.packets[1][BTH].psn = psn_add(message.psn, 1)
    await _refuse(peer, message, Nak.INVALID_REQUEST, packet=1)


@cases.add(serves(WRITE), serves(SEND))
async def responder_operation_changes_inside_message(trial: Trial) -> None:
    """A SEND Last after a WRITE First draws NAK 0x61."""
    peer = await trial.as_responder()
    message = await peer.message(WRITE, peer.mtu + 64)
    await peer.message(SEND)  # for its receive
    message.leave_open()
    message.packets[1][BTH].opcode = Opcode.SEND_LAST
    await _refuse(peer, message, Nak.INVALID_REQUEST, packet=1)


@cases.add(SERVES_DATA)
async def responder_reserved_opcode(trial: Trial) -> None:
    """An RC opcode that the core does not know draws NAK 0x61."""
    peer = await trial.as_responder()
    message = await peer.message()
    message.packets[0][BTH].opcode = _RESERVED_OPCODE
    await _refuse(peer, message, Nak.INVALID_REQUEST)


@cases.add(SERVES_DATA)
async def responder_short_first_packet(trial: Trial) -> None:
    """A First that carries less than the path MTU draws NAK 0x61."""
    peer = await trial.as_responder()
    message = await peer.message(length=peer.long)
    message.leave_open()
    message.packets[0].lastlayer().load = message.data[: peer.mtu - 4]
    await _refuse(peer, message, Nak.INVALID_REQUEST)


@cases.add(SERVES_DATA, _TWO_MTUS)
async def responder_payload_over_path_mtu(trial: Trial) -> None:
    """A packet that carries more than the path MTU draws NAK 0x61."""
    peer = await trial.as_responder()
    peer.mtu *= 2
    message = await peer.message(length=peer.qp.connection.path_mtu + 4)
    message.leave_open()
    await _refuse(peer, message, Nak.INVALID_REQUEST)


@cases.add(serves(WRITE), each=[Variant("short", 4), Variant("long", -4)])
async def responder_write_too(trial: Trial, change: int) -> None:
    """A WRITE whose packets do not add up to its DMA length draws NAK 0x61."""
    peer = await trial.as_responder()
    message = await peer.message(WRITE, peer.mtu + 32)
    message.target.dlen += change
    message.spans[0].part(0, message.target.dlen).leave_open()
    await _refuse(peer, message, Nak.INVALID_REQUEST, packet=1)


@cases.add(serves(FETCH_ADD))
async def responder_misaligned_atomic(trial: Trial) -> None:
    """An atomic whose address is no multiple of 8 draws NAK 0x61."""
    peer = await trial.as_responder()
    message = await peer.message(FETCH_ADD)
    message.target.va += 4
    await _refuse(peer, message, Nak.INVALID_REQUEST)


@cases.add(capable(Capability.QP_ACCESS), each=_REMOTE)
async def responder_qp_forbids(trial: Trial, operation: WrOpcode) -> None:
    """An operation that is missing from the QP's access flags draws NAK 0x61."""
    peer = await trial.as_responder(qp_access_flags=trial.rights & ~RIGHTS[operation])
    await _refuse(peer, await peer.message(operation), Nak.INVALID_REQUEST)


@cases.add(capable(Capability.REGION_ACCESS), each=_REMOTE)
async def responder_region_forbids(trial: Trial, operation: WrOpcode) -> None:
    """An operation that the region does not allow draws NAK 0x62."""
    await trial.register(min(trial.declaration.path_mtus), without=RIGHTS[operation])
    peer = await trial.as_responder()
    await _refuse(peer, await peer.message(operation), Nak.REMOTE_ACCESS)


@cases.add(each=_REMOTE)
async def responder_bad_rkey(trial: Trial, operation: WrOpcode) -> None:
    """A wrong R_Key draws NAK 0x62, and memory stays as it is."""
    peer = await trial.as_responder()
    message = await peer.message(operation)
    message.target.rkey ^= 1
    await _refuse(peer, message, Nak.REMOTE_ACCESS)


@cases.add(each=served(WRITE, READ))
async def responder_past_region_end(trial: Trial, operation: WrOpcode) -> None:
    """A range that ends one byte beyond the region draws NAK 0x62."""
    peer = await trial.as_responder()
    message = await peer.message(operation, 64)
    message.target.va = Span(peer.memory, peer.memory.length - 63, 64).addr
    await _refuse(peer, message, Nak.REMOTE_ACCESS)


@cases.add(each=served(WRITE, READ))
async def responder_before_region_start(trial: Trial, operation: WrOpcode) -> None:
    """A range that starts one byte before the region draws NAK 0x62."""
    peer = await trial.as_responder()
    message = await peer.message(operation)
    message.target.va = (peer.memory.region.addr - 1) % (1 << 64)
    await _refuse(peer, message, Nak.REMOTE_ACCESS)


@cases.add(each=served(WRITE, READ))
async def responder_address_overflow(trial: Trial, operation: WrOpcode) -> None:
    """A range whose end overflows 64 bits draws NAK 0x62, and memory stays as it is."""
    peer = await trial.as_responder()
    message = await peer.message(operation, 128)
    message.target.va = (1 << 64) - 64
    await _refuse(peer, message, Nak.REMOTE_ACCESS)


@cases.add(SERVES_DATA)
async def responder_stops_after_fatal_nak(trial: Trial) -> None:
    """After NAK 0x61 the QP is in ERR, and drops even a legal request."""
    peer = await trial.as_responder()
    await _middle_without_first(peer)
    await peer.inject_void(*(await peer.message()).packets)
    await peer.expect_silence()


@cases.add(serves(SEND), COMPLETIONS)
async def responder_error_flushes_receives(trial: Trial) -> None:
    """In ERR, receives complete in order with WR_FLUSH_ERR."""
    peer = await trial.as_responder()
    failed, *waiting = [await peer.message(SEND) for _ in range(3)]
    failed.packets[0][BTH].opcode = Opcode.SEND_LAST
    await _refuse(peer, failed, Nak.INVALID_REQUEST)
    # The first receive may carry the report of the error.
    await peer.qp.receive_fails(failed.wr_id, WcStatus.WR_FLUSH_ERR, WcStatus.REM_INV_REQ_ERR)
    for message in waiting:
        await peer.qp.receive_fails(message.wr_id, WcStatus.WR_FLUSH_ERR)


@cases.add(SERVES_DATA, at_least("max_qp", 2))
async def responder_error_spares_other_qps(trial: Trial) -> None:
    """A fatal NAK ends its own QP only."""
    failing, other = await trial.as_responder(), await trial.as_responder()
    await _middle_without_first(failing)
    await other.exchange()


@cases.add(each=served(SEND, WRITE_IMM))
async def responder_rnr_nak(trial: Trial, operation: WrOpcode) -> None:
    """With no receive, a SEND's first packet or a WRITE's last draws one RNR NAK and no other."""
    peer = await trial.as_responder(min_rnr_timer=_RNR_TIMER)
    message = await peer.message(operation, peer.long, with_receive=False)
    later = await peer.message(operation, with_receive=False)
    refused = 0 if operation is SEND else 2
    await peer.offer(*message.packets[:refused])
    await peer.inject(*message.packets[refused:], *later.packets)
    await peer.expect_nak(AckKind.RNR_NAK | _RNR_TIMER, psn_add(message.psn, refused))
    await peer.expect_silence()
    await peer.post_receive(message)
    await peer.deliver(message, start=refused)


@cases.add(serves(SEND))
async def responder_send_overflows_buffer(trial: Trial) -> None:
    """A SEND that is longer than its buffer draws NAK 0x61, and the receive ends in LOC_LEN_ERR."""
    peer = await trial.as_responder()
    message = await peer.message(SEND, 128, spans=[peer.memory.take(124)])
    message.leave_open()
    await _refuse(peer, message, Nak.INVALID_REQUEST)
    await peer.qp.receive_fails(message.wr_id, WcStatus.LOC_LEN_ERR)


@cases.add(serves(SEND), capable(Capability.LOCAL_KEYS))
async def responder_bad_lkey(trial: Trial) -> None:
    """A receive with a wrong L_Key draws NAK 0x63, and ends in LOC_PROT_ERR."""
    peer = await trial.as_responder()
    message = await peer.message(SEND, with_receive=False)
    addr, length, lkey = message.spans[0].sge
    wr_id = await peer.qp.post_recv(RecvWR(sg_list=[SGE(addr, length, lkey ^ 1)]))
    await _refuse(peer, message, Nak.REMOTE_OPERATIONAL)
    await peer.qp.receive_fails(wr_id, WcStatus.LOC_PROT_ERR)


@cases.add(serves(SEND_INV), COMPLETIONS)
async def responder_bad_key_to_invalidate(trial: Trial) -> None:
    """A SEND that invalidates an unknown key fails its receive, with or without a NAK."""
    peer = await trial.as_responder()
    message = await peer.message(SEND_INV)
    message.packets[0][IETH].rkey ^= 1
    message.leave_open()
    peer.qp.has_failed = True
    await peer.inject(*message.packets)
    await peer.qp.receive_fails(message.wr_id, *(set(WcStatus) - {WcStatus.SUCCESS}))
    await peer.core.pause()
    peer.qp.inbox.clear()
