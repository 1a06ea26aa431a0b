"""How the RC requester turns responses into completions."""

from goldwire.verbs import SGE, SendFlags, WcStatus
from goldwire.wire import Nak, psn_add
from goldwire_tb.conformance.case import Cases, Variant
from goldwire_tb.conformance.declaration import Capability
from goldwire_tb.conformance.needs import COMPLETIONS, PIPELINING, RC, SENDS_DATA, capable
from goldwire_tb.conformance.trial import Trial

cases = Cases(RC, SENDS_DATA, COMPLETIONS)

_UNSIGNALED = capable(Capability.UNSIGNALED)


@cases.add()
async def requester_completes_only_when_acked(trial: Trial) -> None:
    """A request completes when its last PSN is acknowledged, and not before."""
    peer = await trial.as_requester()
    work = await peer.post(length=peer.mtu + 64)
    first, last = work.packets
    await peer.expect(first)
    await peer.ack(first.psn)
    await peer.expect(last)
    await peer.expect_silence()
    await peer.finish(work)


@cases.add(PIPELINING)
async def requester_ack_covers_earlier_psns(trial: Trial) -> None:
    """An ACK completes, in order, every request up to its PSN and none beyond."""
    peer = await trial.as_requester()
    await peer.grant_credits()
    first, second, third = [await peer.start() for _ in range(3)]
    await peer.ack(second.psn)
    await peer.expect_success(first)
    await peer.expect_success(second)
    await peer.expect_silence()
    await peer.finish(third)


@cases.add(each=[Variant("ghost", 5), Variant("stale", -1)])
async def requester_ignores_ack(trial: Trial, distance: int) -> None:
    """An ACK for a PSN that was never sent, or is already acknowledged, completes nothing."""
    peer = await trial.as_requester()
    await peer.exchange()
    work = await peer.start()
    await peer.core.send(bytes(peer.acknowledgement(psn_add(work.psn, distance))), is_void=True)
    await peer.expect_silence()
    await peer.finish(work)


@cases.add()
async def requester_ignores_stale_nak(trial: Trial) -> None:
    """A NAK for a PSN that is already acknowledged is dropped."""
    peer = await trial.as_requester()
    old, _ = await peer.exchange(), await peer.exchange()
    work = await peer.start()
    await peer.nak(old.psn, Nak.REMOTE_ACCESS)
    await peer.expect_silence()
    await peer.finish(work)


@cases.add()
async def requester_drops_corrupt_ack(trial: Trial) -> None:
    """An ACK whose ICRC does not match completes nothing."""
    peer = await trial.as_requester()
    work = await peer.start()
    frame = bytearray(bytes(peer.acknowledgement(work.psn)))
    frame[-1] ^= 0x10
    await peer.core.send(bytes(frame), is_void=True)
    await peer.expect_silence()
    await peer.finish(work)


@cases.add()
async def requester_accepts_any_credit_code(trial: Trial) -> None:
    """Every syndrome from 0x00 to 0x1F is an ACK."""
    peer = await trial.as_requester()
    for syndrome in (0x1E, 0x0A, 0x01, 0x00):  # no credit comes last, as it may stop the next
        work = await peer.start()
        await peer.ack(work.psn, syndrome)
        await peer.expect_success(work)


@cases.add(_UNSIGNALED, PIPELINING)
async def requester_unsignaled(trial: Trial) -> None:
    """An unsignalled request that succeeds has no completion."""
    peer = await trial.as_requester()
    await peer.grant_credits()
    quiet, last = await peer.post(flags=SendFlags.NONE), await peer.post()
    await peer.expect(*quiet.packets)
    await peer.serve(last)


@cases.add(
    each=[
        Variant("invalid_request", (Nak.INVALID_REQUEST, WcStatus.REM_INV_REQ_ERR)),
        Variant("remote_access", (Nak.REMOTE_ACCESS, WcStatus.REM_ACCESS_ERR)),
        Variant("remote_operational", (Nak.REMOTE_OPERATIONAL, WcStatus.REM_OP_ERR)),
    ]
)
async def requester_fatal_nak(trial: Trial, outcome: tuple[Nak, WcStatus]) -> None:
    """NAKs 0x61, 0x62 and 0x63 end the request with status 9, 10 and 11, with no retry."""
    nak, status = outcome
    peer = await trial.as_requester()
    work = await peer.start()
    await peer.nak(work.psn, nak)
    await peer.expect_failure(work, status)


@cases.add(PIPELINING)
async def requester_error_flushes_later_work(trial: Trial) -> None:
    """A fatal NAK acknowledges what precedes it, and what follows ends in WR_FLUSH_ERR."""
    peer = await trial.as_requester()
    await peer.grant_credits()
    earlier, failed, later = [await peer.start() for _ in range(3)]
    await peer.nak(failed.psn, Nak.REMOTE_ACCESS)
    await peer.expect_success(earlier)
    await peer.expect_failure(failed, WcStatus.REM_ACCESS_ERR)
    await peer.expect_failure(later, WcStatus.WR_FLUSH_ERR)
    await peer.expect_failure(await peer.post(), WcStatus.WR_FLUSH_ERR)


@cases.add(_UNSIGNALED)
async def requester_unsignaled_error_completes(trial: Trial) -> None:
    """A request that fails has a completion even if it is unsignalled."""
    peer = await trial.as_requester()
    work = await peer.post(flags=SendFlags.NONE)
    await peer.expect(*work.packets)
    await peer.nak(work.psn, Nak.REMOTE_ACCESS)
    await peer.expect_failure(work, WcStatus.REM_ACCESS_ERR)


@cases.add(capable(Capability.LOCAL_KEYS))
async def requester_bad_lkey(trial: Trial) -> None:
    """A request with a wrong L_Key sends nothing, and ends in LOC_PROT_ERR."""
    peer = await trial.as_requester()
    await peer.exchange()
    work = await peer.prepare()
    addr, length, lkey = work.wr.sg_list[0]
    work.wr.sg_list = [SGE(addr, length, lkey ^ 1)]
    await peer.qp.post_send(work.wr)
    await peer.expect_failure(work, WcStatus.LOC_PROT_ERR)
