"""The responder, given legal SENDs and WRITEs in order."""

from goldwire.verbs import WrOpcode
from goldwire.wire import PSN_MASK, psn_add
from goldwire_tb.conformance.case import PATH_MTUS, Cases, served
from goldwire_tb.conformance.failure import require_equal
from goldwire_tb.conformance.memory import Span
from goldwire_tb.conformance.needs import COMPLETIONS, CONNECTED, RC, SERVES_DATA, at_least, serves
from goldwire_tb.conformance.operations import DATA_OPERATIONS, READ, SEND, WRITE
from goldwire_tb.conformance.trial import Trial
from goldwire_tb.layers import BTH

cases = Cases(CONNECTED)


@cases.add(each=served(*DATA_OPERATIONS))
async def responder_one_packet(trial: Trial, operation: WrOpcode) -> None:
    """An Only packet is a whole message."""
    peer = await trial.as_responder()
    await peer.exchange(operation)


@cases.add(each=served(*DATA_OPERATIONS))
async def responder_many_packets(trial: Trial, operation: WrOpcode) -> None:
    """First, Middle and Last make one message."""
    peer = await trial.as_responder()
    await peer.exchange(operation, peer.long + peer.mtu)
    await peer.exchange(operation)


@cases.add(SERVES_DATA, each=PATH_MTUS)
async def responder_path_mtu(trial: Trial, mtu: int) -> None:
    """Only and Last may carry a whole path MTU."""
    peer = await trial.as_responder(path_mtu=mtu)
    await peer.exchange(length=mtu)
    await peer.exchange(length=2 * mtu)


@cases.add(RC, each=served(WRITE, SEND))
async def responder_zero_length(trial: Trial, operation: WrOpcode) -> None:
    """An empty message uses one PSN."""
    peer = await trial.as_responder()
    await peer.exchange(operation, 0)
    await peer.exchange(operation)


@cases.add(RC, each=served(WRITE, READ))
async def responder_zero_length_needs_no_key(trial: Trial, operation: WrOpcode) -> None:
    """The address and R_Key of an empty READ or WRITE go unexamined."""
    peer = await trial.as_responder()
    message = await peer.message(operation, 0)
    message.target.rkey ^= 0xFFFF_FFFF
    message.target.va ^= 1 << 62
    await peer.deliver(message)
    await peer.exchange(operation)


@cases.add(SERVES_DATA)
async def responder_icrc_covers_pad(trial: Trial) -> None:
    """The ICRC covers the one to three pad bytes, which are no part of the message."""
    peer = await trial.as_responder()
    for length in (1, 2, 3, 61, peer.mtu - 1, peer.mtu + 1):
        await peer.exchange(length=length)


@cases.add(SERVES_DATA)
async def responder_any_alignment(trial: Trial) -> None:
    """A message may start at any address."""
    peer = await trial.as_responder()
    for misalignment in (1, 2, 7, 63):
        span = peer.memory.take(72, misalignment=misalignment)
        await peer.deliver(await peer.message(length=span.length, spans=[span]))


@cases.add(RC, each=served(WRITE, READ))
async def responder_region_edges(trial: Trial, operation: WrOpcode) -> None:
    """A region includes its first and its last byte."""
    peer = await trial.as_responder()
    for offset in (0, peer.memory.length - 64):
        span = Span(peer.memory, offset, 64)
        await peer.deliver(await peer.message(operation, span.length, spans=[span]))


@cases.add(RC, SERVES_DATA)
async def responder_msn_counts_messages(trial: Trial) -> None:
    """The MSN starts at 0, and advances once for a message of any number of packets."""
    peer = await trial.as_responder()
    for count, length in enumerate((64, peer.long, 64), start=1):
        message = await peer.message(length=length)
        await peer.offer(*message.packets)
        aeth = await peer.expect_ack(message.last_psn)
        require_equal(f"the MSN after message {count}", aeth.msn, count)
        await peer.expect_effects(message)


@cases.add(RC, SERVES_DATA)
async def responder_acks_inside_message(trial: Trial) -> None:
    """AckReq obliges a response, on First and Middle too."""
    peer = await trial.as_responder()
    message = await peer.message(length=peer.long)
    for index, packet in enumerate(message.packets):
        packet[BTH].ackreq = True
        await peer.offer(packet)
        await peer.expect_ack(psn_add(message.psn, index))
    await peer.expect_effects(message)


@cases.add(RC, SERVES_DATA)
async def responder_executes_without_ack_request(trial: Trial) -> None:
    """A message is executed whether or not it asks for an ACK."""
    peer = await trial.as_responder()
    message = await peer.message()
    message.packets[0][BTH].ackreq = False
    await peer.offer(*message.packets)
    await peer.expect_effects(message)
    await peer.exchange()


@cases.add(RC, SERVES_DATA)
async def responder_back_to_back(trial: Trial) -> None:
    """Messages are executed in order and take receives in order. One ACK may cover several."""
    peer = await trial.as_responder()
    messages = [await peer.message(length=length) for length in (64, 4, peer.long, 128)]
    for message in messages:
        await peer.offer(*message.packets)
    await peer.expect_ack(messages[-1].last_psn)
    for message in messages:
        await peer.expect_effects(message)


@cases.add(SERVES_DATA)
async def responder_psn_wraps(trial: Trial) -> None:
    """PSN 0 follows PSN 0xFFFFFF."""
    peer = await trial.as_responder(rq_psn=PSN_MASK - 1)
    await peer.exchange(length=peer.long)
    await peer.exchange()


@cases.add(serves(SEND), COMPLETIONS)
async def responder_buffer_may_be_larger(trial: Trial) -> None:
    """A SEND fills its buffer from the start, and completes with its own length."""
    peer = await trial.as_responder()
    buffer = peer.memory.take(2 * peer.mtu)
    buffer.leave_open()
    await peer.deliver(await peer.message(SEND, 100, spans=[buffer]))
    await peer.exchange(SEND)


@cases.add(serves(SEND), at_least("max_sge", 2))
async def responder_scatters(trial: Trial) -> None:
    """A SEND fills scatter entries of unequal size in turn."""
    peer = await trial.as_responder()
    spans = peer.memory.take_unequal(peer.long)
    await peer.deliver(await peer.message(SEND, peer.long, spans=spans))


@cases.add(SERVES_DATA, at_least("max_qp", 2))
async def responder_interleaved_qps(trial: Trial) -> None:
    """Each QP has its own PSN, MSN and open message."""
    peers = [await trial.as_responder(), await trial.as_responder()]
    messages = [await peer.message(length=peer.long) for peer in peers]
    for peer, message in zip(peers, messages, strict=True):
        await peer.offer(*message.packets[:-1])
    for peer, message in zip(peers, messages, strict=True):
        if aeth := await peer.deliver(message, start=-1):
            require_equal("the MSN of a QP's first message", aeth.msn, 1)
