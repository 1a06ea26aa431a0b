"""The RC responder, given PSNs from the future and from the past."""

from goldwire.wire import PSN_MASK, PSN_WINDOW, Nak, psn_add
from goldwire_tb.conformance.case import Cases
from goldwire_tb.conformance.failure import require_equal
from goldwire_tb.conformance.needs import RC, SERVES_DATA, serves
from goldwire_tb.conformance.operations import SEND
from goldwire_tb.conformance.scripted_requester import ScriptedRequester
from goldwire_tb.conformance.trial import Trial
from goldwire_tb.layers import BTH

cases = Cases(RC, SERVES_DATA)


async def _skip_one_message(peer: ScriptedRequester) -> None:
    lost, early = await peer.message(), await peer.message()
    await peer.inject(*early.packets)
    await peer.expect_nak(Nak.SEQUENCE, lost.psn)
    await early.spans[0].check()
    await peer.deliver(lost)
    await peer.deliver(early)


@cases.add()
async def responder_gap_draws_nak(trial: Trial) -> None:
    """A PSN ahead of the expected one is not executed, and draws NAK 0x60 with the expected PSN."""
    peer = await trial.as_responder()
    await peer.exchange()
    await _skip_one_message(peer)


@cases.add()
async def responder_one_nak_per_gap(trial: Trial) -> None:
    """After a sequence NAK, later PSNs are dropped silently until the expected one arrives."""
    peer = await trial.as_responder()
    lost, *early = [await peer.message() for _ in range(4)]
    await peer.inject(*early[0].packets)
    await peer.expect_nak(Nak.SEQUENCE, lost.psn)
    for message in early:
        await peer.inject(*message.packets)
    await peer.expect_silence()
    await peer.deliver(lost)


@cases.add()
async def responder_new_gap_draws_new_nak(trial: Trial) -> None:
    """Once the expected PSN has come, the next gap draws a NAK again."""
    peer = await trial.as_responder()
    await _skip_one_message(peer)
    await _skip_one_message(peer)


@cases.add()
async def responder_gap_across_wrap(trial: Trial) -> None:
    """PSN 0 is ahead of PSN 0xFFFFFF."""
    await _skip_one_message(await trial.as_responder(rq_psn=PSN_MASK))


@cases.add()
async def responder_gap_inside_message(trial: Trial) -> None:
    """A message stays open over a gap, and goes on from the missing packet."""
    peer = await trial.as_responder()
    message = await peer.message(length=peer.long)
    first, _, last = message.packets
    await peer.offer(first)
    await peer.inject(last)
    await peer.expect_nak(Nak.SEQUENCE, psn_add(message.psn, 1))
    await peer.deliver(message, start=1)


@cases.add()
async def responder_future_is_half_the_psns(trial: Trial) -> None:
    """A PSN that is 2^23 - 1 ahead is still a gap."""
    peer = await trial.as_responder()
    message = await peer.message()
    far = message.packets[0].copy()
    far[BTH].psn = psn_add(message.psn, PSN_WINDOW - 1)
    await peer.inject_void(far)
    await peer.expect_nak(Nak.SEQUENCE, message.psn)
    await peer.deliver(message)


@cases.add()
async def responder_past_is_half_the_psns(trial: Trial) -> None:
    """A PSN that is 2^23 behind is still a duplicate."""
    peer = await trial.as_responder()
    message = await peer.exchange()
    old = message.packets[0].copy()
    old[BTH].psn = psn_add(peer.psn, -PSN_WINDOW)
    await peer.expect_silence()
    await peer.inject_void(old)
    await peer.expect_ack(message.psn)
    await peer.exchange()


@cases.add()
async def responder_duplicate_is_not_executed(trial: Trial) -> None:
    """A duplicate SEND or WRITE is acknowledged, and never executed again."""
    peer = await trial.as_responder()
    message = await peer.exchange(length=peer.long)
    await message.spans[0].fill(trial.random.randbytes(peer.long))
    await peer.repeat(*message.packets)
    await peer.expect_ack(message.last_psn)
    await peer.exchange()


@cases.add()
async def responder_duplicate_acks_latest_psn(trial: Trial) -> None:
    """The ACK for a duplicate names the latest executed PSN, also across the wrap."""
    peer = await trial.as_responder(rq_psn=PSN_MASK)
    first, latest = await peer.exchange(), await peer.exchange()
    await peer.repeat(*first.packets)
    await peer.expect_ack(latest.psn)


@cases.add()
async def responder_duplicate_without_ack_request(trial: Trial) -> None:
    """A duplicate without AckReq draws an ACK or nothing, and never a NAK."""
    peer = await trial.as_responder()
    message = await peer.exchange()
    message.packets[0][BTH].ackreq = False
    await peer.repeat(*message.packets)
    await peer.expect_silence()
    await peer.exchange()


@cases.add()
async def responder_msn_ignores_duplicates_and_gaps(trial: Trial) -> None:
    """Neither a duplicate nor a request that drew a NAK counts in the MSN."""
    peer = await trial.as_responder()
    first = await peer.exchange()
    await peer.repeat(*first.packets)
    await _skip_one_message(peer)
    last = await peer.message()
    await peer.offer(*last.packets)
    require_equal("the MSN after 4 messages", (await peer.expect_ack(last.psn)).msn, 4)
    await peer.expect_effects(last)


@cases.add()
async def responder_duplicate_inside_message(trial: Trial) -> None:
    """A duplicate First neither restarts nor breaks the open message."""
    peer = await trial.as_responder()
    message = await peer.message(length=peer.long)
    await peer.offer(*message.packets[:2])
    await peer.inject(message.packets[0])
    await peer.deliver(message, start=2)


@cases.add(serves(SEND))
async def responder_duplicate_takes_no_receive(trial: Trial) -> None:
    """A duplicate SEND leaves the next receive to the next message."""
    peer = await trial.as_responder()
    first = await peer.exchange(SEND)
    second = await peer.message(SEND)
    await peer.repeat(*first.packets)
    await peer.expect_ack(first.psn)
    await peer.deliver(second)
