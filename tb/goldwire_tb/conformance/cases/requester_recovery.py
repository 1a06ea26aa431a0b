"""How the RC requester recovers from loss, and when it gives up."""

from goldwire.text import duration_text
from goldwire.verbs import WcStatus, WrOpcode
from goldwire.wire import PSN_MASK, RNR_DELAY_NS, AckKind, Nak
from goldwire_tb.conformance.case import Cases, Variant, sent
from goldwire_tb.conformance.declaration import Capability
from goldwire_tb.conformance.failure import require
from goldwire_tb.conformance.needs import (
    PIPELINING,
    RC,
    RETRANSMISSION,
    SENDS_DATA,
    Need,
    capable,
    sends,
)
from goldwire_tb.conformance.operations import FETCH_ADD, READ, SEND, WRITE, WRITE_IMM
from goldwire_tb.conformance.scripted_responder import ScriptedResponder, Work
from goldwire_tb.conformance.timing import Timing, rnr_code
from goldwire_tb.conformance.trial import Trial
from goldwire_tb.conformance.wire import Seen

cases = Cases(RC, RETRANSMISSION)

_SHORTEST_RNR_CODE = 1
_RNR_DELAYS_ALLOWED = 8  # the rules give no upper bound, but a test needs one
_RNR = (capable(Capability.RNR_RETRY), sends(SEND, WRITE_IMM))
_NO_TIMEOUT = Need("0 in timeouts", lambda declared: 0 in declared.timeouts)
_TIMER_SHORTER_THAN_RNR = Need(
    "a timeout of under 164 ms",
    lambda declared: (
        Timing(declared.latency_ns, declared.timeouts).latest_expiry_ns < max(RNR_DELAY_NS)
    ),
)


def _require_no_sooner(seen: Seen, start_ns: int, least_ns: int, cause: str) -> None:
    """`start_ns` is before the timer can have started, and frames are seen late: no false alarm."""
    waited, least = duration_text(seen.time_ns - start_ns), duration_text(least_ns)
    message = f"{seen} came {waited} after {cause}, and should have waited {least}"
    require(seen.time_ns - start_ns >= least_ns, message)


async def _start_for_receive(peer: ScriptedResponder) -> Work:
    return await peer.start(SEND if SEND in peer.core.declaration.sends else WRITE_IMM)


async def _rnr_nak(peer: ScriptedResponder, work: Work, code: int) -> int:
    """Return the time just before the NAK."""
    start_ns = peer.core.now_ns
    await peer.nak(work.psn, AckKind.RNR_NAK | code)
    return start_ns


async def _expect_rnr_retry(peer: ScriptedResponder, work: Work, code: int, start_ns: int) -> None:
    latest_ns = _RNR_DELAYS_ALLOWED * RNR_DELAY_NS[code] + peer.core.timing.latest_expiry_ns
    seen = await peer.expect(*work.packets, after_ns=latest_ns)
    _require_no_sooner(seen, start_ns, RNR_DELAY_NS[code], "the RNR NAK")


async def _rnr_round(peer: ScriptedResponder, work: Work, code: int = _SHORTEST_RNR_CODE) -> None:
    await _expect_rnr_retry(peer, work, code, await _rnr_nak(peer, work, code))


@cases.add(SENDS_DATA)
async def requester_nak_resends(trial: Trial) -> None:
    """NAK 0x60 makes the requester send that PSN again, unchanged."""
    peer = await trial.as_requester()
    work = await peer.start()
    await peer.nak(work.psn, Nak.SEQUENCE)
    await peer.serve(work)
    await peer.exchange()


@cases.add(SENDS_DATA, PIPELINING)
async def requester_nak_goes_back_n(trial: Trial) -> None:
    """NAK 0x60 acknowledges what precedes its PSN, and all from there on is sent again."""
    peer = await trial.as_requester(sq_psn=PSN_MASK - 1)
    await peer.grant_credits()
    earlier, lost, later = [await peer.start() for _ in range(3)]
    await peer.nak(lost.psn, Nak.SEQUENCE)
    await peer.expect(*lost.packets, *later.packets)
    await peer.expect_success(earlier)
    await peer.finish(lost)
    await peer.finish(later)


@cases.add(PIPELINING, each=sent(WRITE, SEND))
async def requester_nak_inside_message(trial: Trial, operation: WrOpcode) -> None:
    """After NAK 0x60 in mid-message, the resend starts at that packet."""
    peer = await trial.as_requester()
    await peer.exchange(operation)
    work = await peer.start(operation, peer.long)
    for start in (1, 2):
        await peer.nak(work.packets[start].psn, Nak.SEQUENCE)
        await peer.expect(*work.packets[start:])
    await peer.finish(work)


@cases.add(SENDS_DATA)
async def requester_nak_spends_retry(trial: Trial) -> None:
    """NAK 0x60 spends a retry."""
    peer = await trial.as_requester(retry_cnt=2)
    work = await peer.start()
    for _ in range(2):
        await peer.nak(work.psn, Nak.SEQUENCE)
        await peer.expect(*work.packets)
    await peer.nak(work.psn, Nak.SEQUENCE)
    await peer.expect_failure(work, WcStatus.RETRY_EXC_ERR)


@cases.add(each=sent(WRITE, SEND, READ, FETCH_ADD))
async def requester_timeout(trial: Trial, operation: WrOpcode) -> None:
    """An unanswered request is sent again after one to four times 4.096 us x 2^timeout."""
    peer = await trial.as_requester(timeout=trial.timing.short_timeout)
    work = await peer.prepare(operation)
    start_ns = peer.core.now_ns
    await peer.qp.post_send(work.wr)
    await peer.expect(*work.packets)
    seen = await peer.expect_timeout(*work.packets)
    _require_no_sooner(seen, start_ns, trial.timing.period_ns, "its posting")
    await peer.finish(work)


@cases.add(SENDS_DATA, PIPELINING)
async def requester_progress_restarts_timer(trial: Trial) -> None:
    """An ACK restarts the timer, and a timeout resends from the oldest unacknowledged PSN."""
    peer = await trial.as_requester(timeout=trial.timing.short_timeout)
    await peer.grant_credits()
    work = await peer.start(length=peer.long)
    await peer.expect_silence(trial.timing.period_ns // 2)
    start_ns = peer.core.now_ns
    await peer.ack(work.psn)
    seen = await peer.expect_timeout(*work.packets[1:])
    _require_no_sooner(seen, start_ns, trial.timing.period_ns, "the ACK")
    await peer.finish(work)


@cases.add(SENDS_DATA)
async def requester_timer_stops_when_acked(trial: Trial) -> None:
    """With nothing outstanding, no timeout resends anything or spends a retry."""
    peer = await trial.as_requester(timeout=trial.timing.short_timeout, retry_cnt=0)
    await peer.exchange()
    await peer.expect_silence(trial.timing.latest_expiry_ns + trial.timing.quiet_ns)
    await peer.exchange()


@cases.add(SENDS_DATA, _NO_TIMEOUT)
async def requester_timeout_zero(trial: Trial) -> None:
    """A timeout of 0 never expires."""
    peer = await trial.as_requester(timeout=0)
    work = await peer.start()
    await peer.expect_silence(trial.timing.latest_expiry_ns)
    await peer.finish(work)


@cases.add(SENDS_DATA, each=[Variant(str(count), count) for count in (0, 2, 7)])
async def requester_retry_count(trial: Trial, count: int) -> None:
    """A retry_cnt of n permits n retries, 7 included. Then the request ends in RETRY_EXC_ERR."""
    peer = await trial.as_requester(timeout=trial.timing.short_timeout, retry_cnt=count)
    work = await peer.start()
    for _ in range(count):
        await peer.expect_timeout(*work.packets)
    await peer.expect_giving_up(work, WcStatus.RETRY_EXC_ERR)


@cases.add(SENDS_DATA)
async def requester_progress_reloads_retries(trial: Trial) -> None:
    """The retry counter reloads on progress."""
    peer = await trial.as_requester(retry_cnt=1)
    for _ in range(3):
        work = await peer.start()
        await peer.nak(work.psn, Nak.SEQUENCE)
        await peer.serve(work)


@cases.add(*_RNR)
async def requester_rnr_waits(trial: Trial) -> None:
    """After an RNR NAK the requester waits at least the coded time, and spends no retry_cnt."""
    peer = await trial.as_requester(retry_cnt=0)
    work = await _start_for_receive(peer)
    for latencies in (4, 12):
        await _rnr_round(peer, work, rnr_code(latencies * trial.timing.latency_ns))
    await peer.finish(work)


@cases.add(*_RNR, _TIMER_SHORTER_THAN_RNR)
async def requester_rnr_outlasts_ack_timer(trial: Trial) -> None:
    """The ACK timer does not cut an RNR wait short."""
    peer = await trial.as_requester(timeout=trial.timing.short_timeout)
    work = await _start_for_receive(peer)
    await _rnr_round(peer, work, rnr_code(trial.timing.latest_expiry_ns + trial.timing.quiet_ns))
    await peer.finish(work)


@cases.add(*_RNR)
async def requester_rnr_ignores_sequence_nak(trial: Trial) -> None:
    """NAK 0x60 is ignored during an RNR wait."""
    peer = await trial.as_requester()
    work = await _start_for_receive(peer)
    code = rnr_code(trial.timing.patience_ns)
    start_ns = await _rnr_nak(peer, work, code)
    await peer.nak(work.psn, Nak.SEQUENCE)
    await _expect_rnr_retry(peer, work, code, start_ns)
    await peer.finish(work)


@cases.add(*_RNR, PIPELINING)
async def requester_rnr_nak_in_mid_retry(trial: Trial) -> None:
    """An RNR NAK acknowledges what precedes it, and all from its PSN on is sent again."""
    peer = await trial.as_requester()
    await peer.finish(await _start_for_receive(peer))  # for its credits
    first, second = await _start_for_receive(peer), await _start_for_receive(peer)
    await _rnr_round(peer, first)
    await peer.expect(*second.packets)
    await _rnr_round(peer, second)
    await peer.expect_success(first)
    await peer.finish(second)


@cases.add(*_RNR)
async def requester_rnr_retry_count(trial: Trial) -> None:
    """An rnr_retry of n permits n retries since the last progress. Then comes RNR_RETRY_EXC_ERR."""
    peer = await trial.as_requester(rnr_retry=2)
    earlier = await _start_for_receive(peer)
    await _rnr_round(peer, earlier)
    await peer.finish(earlier)
    work = await _start_for_receive(peer)
    for _ in range(2):
        await _rnr_round(peer, work)
    await _rnr_nak(peer, work, _SHORTEST_RNR_CODE)
    await peer.expect_giving_up(work, WcStatus.RNR_RETRY_EXC_ERR)


@cases.add(*_RNR)
async def requester_rnr_retry_forever(trial: Trial) -> None:
    """An rnr_retry of 7 has no limit."""
    peer = await trial.as_requester(rnr_retry=7)
    work = await _start_for_receive(peer)
    for _ in range(10):
        await _rnr_round(peer, work)
    await peer.finish(work)


@cases.add(sends(WRITE), sends(READ), PIPELINING)
async def requester_ack_past_read_is_nak(trial: Trial) -> None:
    """An ACK that passes an unanswered READ completes earlier work, and retries from the READ."""
    peer = await trial.as_requester()
    earlier, read, later = [await peer.start(operation) for operation in (WRITE, READ, WRITE)]
    await peer.ack(later.psn)
    await peer.expect(*read.packets, *later.packets)
    await peer.expect_success(earlier)
    await peer.expect_silence()
    await peer.finish(read)
    await peer.finish(later)


@cases.add(sends(READ))
async def requester_read_gap_is_nak(trial: Trial) -> None:
    """A gap in READ responses makes the requester ask again, for the rest or for the whole."""
    peer = await trial.as_requester()
    read = await peer.start(READ, peer.long)
    first, _, last = peer.responses(read)
    await peer.send(first, last)
    skipped = await peer.expect_read_again(read, 1)
    await peer.send(*peer.responses(read, skipped=skipped))
    await peer.expect_success(read)
    await peer.exchange(READ)


@cases.add(sends(READ))
async def requester_read_resumes_repeatedly(trial: Trial) -> None:
    """A READ that is cut off several times is resumed each time, by a reply from First or Only."""
    peer = await trial.as_requester(timeout=trial.timing.short_timeout)
    read = await peer.start(READ, peer.long + peer.mtu)
    skipped = 0
    for answered in (1, 2, 3):
        await peer.send(*peer.responses(read, skipped=skipped)[: answered - skipped])
        late_ns = trial.timing.latest_expiry_ns
        skipped = await peer.expect_read_again(read, answered, after_ns=late_ns)
    await peer.send(*peer.responses(read, skipped=skipped))
    await peer.expect_success(read)
