"""What is different on UC and UD."""

from dataclasses import replace
from ipaddress import IPv4Address

from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6

from goldwire.verbs import QpType, WcStatus, WrOpcode
from goldwire.wire import PATH_MTUS, Deth, psn_add
from goldwire_tb.conformance.case import Cases, Variant, sent, served
from goldwire_tb.conformance.failure import require_equal
from goldwire_tb.conformance.needs import (
    COMPLETIONS,
    IPV4,
    IPV6,
    SERVES_DATA,
    UC,
    UD,
    sends,
    serves,
)
from goldwire_tb.conformance.operations import SEND, SEND_IMM, WRITE
from goldwire_tb.conformance.scripted_requester import Message, ScriptedRequester
from goldwire_tb.conformance.trial import Trial
from goldwire_tb.layers import BTH, DETH

cases = Cases()

_OWN_QKEY = 1 << 31
_IP_HEADER_SIZES = {IP: 20, IPv6: 40}


async def _drop(peer: ScriptedRequester, message: Message) -> None:
    await peer.inject_void(*message.packets)
    await peer.expect_silence()
    await peer.qp.require_no_completion()
    await peer.memory.check()


@cases.add(UC, each=served(WRITE, SEND))
async def uc_responder_is_silent(trial: Trial, operation: WrOpcode) -> None:
    """UC executes messages and never responds, even to AckReq."""
    peer = await trial.as_responder(qp_type=QpType.UC)
    for length in (64, peer.long):
        message = await peer.message(operation, length)
        message.packets[-1][BTH].ackreq = True
        await peer.deliver(message)


@cases.add(UC, SERVES_DATA)
async def uc_responder_restarts_at_any_psn(trial: Trial) -> None:
    """UC accepts a First or Only at any PSN."""
    peer = await trial.as_responder(qp_type=QpType.UC)
    for jump, length in ((1000, 64), (-5000, peer.long)):
        peer.psn = psn_add(peer.psn, jump)
        await peer.exchange(length=length)


@cases.add(UC, serves(SEND))
async def uc_responder_gap_abandons_message(trial: Trial) -> None:
    """A gap abandons the open message, and the next one uses its receive."""
    peer = await trial.as_responder(qp_type=QpType.UC)
    broken = await peer.message(SEND, peer.long)
    broken.leave_open()
    del broken.packets[1]
    await _drop(peer, broken)
    message = await peer.message(SEND, spans=broken.spans, with_receive=False)
    message.wr_id = broken.wr_id
    await peer.deliver(message)


@cases.add(UC, serves(WRITE))
async def uc_responder_first_ends_open_message(trial: Trial) -> None:
    """On UC a First abandons the open message, and is executed."""
    peer = await trial.as_responder(qp_type=QpType.UC)
    broken = await peer.message(WRITE, peer.long)
    broken.leave_open()
    await peer.offer(broken.packets[0])
    peer.psn = psn_add(broken.psn, 1)
    await peer.exchange(WRITE, peer.long)


@cases.add(UC, serves(WRITE))
async def uc_responder_drops_bad_rkey(trial: Trial) -> None:
    """On UC a wrong R_Key drops the message, and the QP goes on."""
    peer = await trial.as_responder(qp_type=QpType.UC)
    message = await peer.message(WRITE, peer.long)
    message.target.rkey ^= 1
    await _drop(peer, message)
    await peer.exchange(WRITE)


@cases.add(serves(SEND), each=[Variant("uc", QpType.UC, (UC,)), Variant("ud", QpType.UD, (UD,))])
async def responder_drops_without_receive(trial: Trial, qp_type: QpType) -> None:
    """On UC and UD a SEND with no receive is dropped, and the QP goes on."""
    peer = await trial.as_responder(qp_type=qp_type)
    await _drop(peer, await peer.message(SEND, with_receive=False))
    await peer.exchange(SEND)


@cases.add(UC, each=sent(WRITE, SEND))
async def uc_requester(trial: Trial, operation: WrOpcode) -> None:
    """UC has opcodes of its own, and needs no ACK."""
    peer = await trial.as_requester(qp_type=QpType.UC)
    await peer.exchange(operation, peer.long)
    await peer.exchange(operation)


@cases.add(UD, each=served(SEND, SEND_IMM))
async def ud_responder(trial: Trial, operation: WrOpcode) -> None:
    """A datagram is taken at any PSN. It lands after 40 bytes, which count in its length."""
    peer = await trial.as_responder(qp_type=QpType.UD)
    for length in (64, 5, peer.mtu):
        peer.psn = trial.random.getrandbits(24)
        message = await peer.message(operation, length)
        await peer.offer(*message.packets)
        if wc := await peer.expect_effects(message):
            require_equal("the receive's src_qp", wc.src_qp, peer.qp.connection.dest_qp_num)


@cases.add(UD, serves(SEND), each=[Variant("ipv4", IP, (IPV4,)), Variant("ipv6", IPv6, (IPV6,))])
async def ud_responder_stores_header(trial: Trial, layer: type[IP | IPv6]) -> None:
    """The 40 bytes before a datagram end with its IP header."""
    address = trial.declaration.ipv4 if layer is IP else trial.declaration.ipv6
    peer = await trial.as_responder(qp_type=QpType.UD, **trial.addresses(address))
    message = await peer.exchange(SEND)
    size = _IP_HEADER_SIZES[layer]
    await message.spans[0].part(-size, size).receives(bytes(message.packets[0][layer])[:size])


@cases.add(UD, serves(SEND))
async def ud_responder_drops_wrong_qkey(trial: Trial) -> None:
    """A datagram with another Q_Key than the QP's is dropped."""
    peer = await trial.as_responder(qp_type=QpType.UD)
    message = await peer.message(SEND)
    message.packets[0][DETH].qkey ^= 1
    await _drop(peer, message)
    message.packets[0][DETH].qkey ^= 1
    await peer.deliver(message)


@cases.add(UD, serves(SEND))
async def ud_responder_drops_flooded_datagram(trial: Trial) -> None:
    """A datagram for another host is dropped, even if its QP number and Q_Key fit."""
    peer = await trial.as_responder(qp_type=QpType.UD)
    message = await peer.message(SEND)
    flooded = message.packets[0].copy()
    flooded.dst = "02:00:5e:10:20:30"
    is_ipv4 = isinstance(peer.qp.connection.local_ip, IPv4Address)
    flooded[IP if is_ipv4 else IPv6].dst = "203.0.113.77" if is_ipv4 else "2001:db8:77::77"
    await _drop(peer, replace(message, packets=[flooded]))
    await peer.deliver(message)


@cases.add(UD, serves(SEND))
async def ud_responder_drops_oversized_datagram(trial: Trial) -> None:
    """A datagram that exceeds its buffer is dropped, and leaves the receive to the next."""
    peer = await trial.as_responder(qp_type=QpType.UD)
    fitting = await peer.message(SEND, 64)
    fitting.leave_open()
    await _drop(peer, await peer.message(SEND, 68, with_receive=False))
    await peer.deliver(fitting)


@cases.add(UD, each=sent(SEND, SEND_IMM))
async def ud_requester(trial: Trial, operation: WrOpcode) -> None:
    """A datagram is one packet, whose DETH has the request's Q_Key and the sending QP."""
    peer = await trial.as_requester(qp_type=QpType.UD)
    for length in (64, 5, peer.mtu):
        await peer.exchange(operation, length)


@cases.add(UD, sends(SEND))
async def ud_requester_uses_own_qkey(trial: Trial) -> None:
    """A request's Q_Key with bit 31 set is replaced by the QP's own."""
    peer = await trial.as_requester(qp_type=QpType.UD)
    work = await peer.prepare(SEND)
    work.wr.remote_qkey |= _OWN_QKEY
    work.packets[0].deth = Deth(peer.qp.connection.qkey, peer.qp.number)
    await peer.qp.post_send(work.wr)
    await peer.serve(work)


@cases.add(UD, sends(SEND), COMPLETIONS)
async def ud_requester_oversized_datagram(trial: Trial) -> None:
    """A datagram over the MTU is not sent, and ends in SUCCESS or LOC_LEN_ERR."""
    await trial.register(max(min(trial.declaration.path_mtus), 512))
    peer = await trial.as_requester(qp_type=QpType.UD)
    await peer.exchange(SEND)
    work = await peer.prepare(SEND)
    work.wr.sg_list = [peer.memory.take(max(PATH_MTUS) + 4).sge]
    await peer.qp.post_send(work.wr)
    await peer.qp.send_completes(work.wr, WcStatus.SUCCESS, WcStatus.LOC_LEN_ERR)
