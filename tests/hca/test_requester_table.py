"""Each row of the requester's table of events: ACKs, NAKs, implied NAKs, timeouts and RNR."""

from dataclasses import replace

import pytest

from goldwire.wire import Aeth
from tests.hca.packets import (
    ack,
    add,
    atomic_ack,
    far,
    nak,
    packet,
    pattern,
    read,
    read_response,
    request,
    send,
    write,
)

DATA = pattern(600)
FIRST, MIDDLE, LAST = DATA[:256], DATA[256:512], DATA[512:]
TIMEOUT_4_NS = 65_536
RNR_6_NS = 80_000


def test_ack_completes_whole_messages_through_its_psn(rig):
    rc = rig.connect()
    rc.post(write(1), write(2), write(3, rig.region(DATA).sge()), write(4))
    rc.inject(ack(503))
    rc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))
    rc.inject(ack(504))
    rc.expect_completions((3, "SUCCESS"))


def test_ack_without_credits_does_not_stop_sends(rig):
    rc = rig.connect()
    rc.post(send(1))
    rc.inject(nak(0x00, 500, msn=1))
    rc.post(send(2))
    rc.expect_psns(500, 501)
    rc.expect_completions((1, "SUCCESS"))


@pytest.mark.parametrize(
    "stray",
    [
        ack(500),
        ack(502),
        ack(0x80_01F5),
        nak(0x60, 500),
        nak(0x60, 502),
        nak(0x62, 502),
        nak(0x2C, 500),
        nak(0x40, 501),
        nak(0x64, 501),
        nak(0x80, 501),
        replace(ack(501), payload=b"data"),
        read_response(0x10, 501, b"data"),
        atomic_ack(501, 0),
    ],
    ids=lambda stray: f"{stray.opcode:#x}-{stray.aeth.syndrome:#x}-{stray.psn}",
)
def test_ghost_stale_or_meaningless_response_is_dropped(rig, stray):
    rc = rig.connect()
    rc.post(write(1), write(2))
    rc.inject(ack(500), stray)
    rc.expect_psns(500, 501)
    rc.expect_completions((1, "SUCCESS"))
    assert (rc.state, rig.counters()) == ("RTS", {"rx_drop_unexpected_response": 1})


def test_sequence_nak_acknowledges_what_precedes_and_resends_mid_message(rig):
    rc = rig.connect()
    rc.post(write(1), write(2, rig.region(DATA).sge()), write(3))
    rc.expect_psns(500, 501, 502, 503, 504)
    rc.inject(nak(0x60, 502))
    rc.expect_completions((1, "SUCCESS"))
    rc.expect(packet(0x07, 502, MIDDLE), request(0x08, 503, LAST), request(0x0A, 504, reth=far(0)))
    assert rig.counters() == {"packet_seq_err": 1}


def test_go_back_n_crosses_the_psn_wrap(rig):
    rc = rig.connect(sq_psn=0xFF_FFFE)
    rc.post(write(1), write(2), write(3))
    rc.inject(nak(0x60, 0xFF_FFFF))
    rc.expect_psns(0xFF_FFFE, 0xFF_FFFF, 0, 0xFF_FFFF, 0)


@pytest.mark.parametrize(
    ("syndrome", "status"),
    [(0x61, "REM_INV_REQ_ERR"), (0x62, "REM_ACCESS_ERR"), (0x63, "REM_OP_ERR")],
)
def test_fatal_nak_fails_its_wqe_and_flushes_the_rest(rig, syndrome, status):
    rc = rig.connect()
    rc.post(write(1), write(2, rig.region(DATA).sge(), send_flags=0), write(3, send_flags=0))
    rc.inject(nak(syndrome, 502))
    rc.expect_completions((1, "SUCCESS"), (2, status), (3, "WR_FLUSH_ERR"))
    assert (rc.state, rig.counters()) == ("ERR", {"req_cqe_error": 2})
    rig.expect_events()


@pytest.mark.parametrize("retries", [0, 1, 7])
def test_sequence_naks_spend_the_retries(rig, retries):
    rc = rig.connect(retry_cnt=retries)
    rc.post(write(1))
    rc.inject(*[nak(0x60, 500)] * (retries + 1))
    rc.expect_psns(*[500] * (retries + 1))
    rc.expect_completions((1, "RETRY_EXC_ERR"))


def test_progress_reloads_the_retries(rig):
    rc = rig.connect(retry_cnt=1)
    rc.post(write(1), write(2), write(3))
    rc.inject(nak(0x60, 500), nak(0x60, 501), nak(0x60, 502), ack(502))
    rc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"), (3, "SUCCESS"))


def test_timeout_resends_from_the_oldest_unacknowledged_psn(rig):
    rc = rig.connect(timeout=4)
    rc.post(write(1, rig.region(DATA).sge()), write(2))
    rc.expect_psns(500, 501, 502, 503)
    rig.wait(40_000)
    rc.inject(ack(500))
    rig.expect_after(TIMEOUT_4_NS)
    rc.expect_psns(501, 502, 503)
    assert rig.counters() == {"local_ack_timeout_err": 1}


@pytest.mark.parametrize("retries", [0, 2, 7])
def test_timeouts_spend_the_retries(rig, retries):
    rc = rig.connect(timeout=4, retry_cnt=retries)
    rc.post(write(1), write(2))
    rig.wait(40 * TIMEOUT_4_NS)
    rc.expect_psns(*[500, 501] * (retries + 1))
    rc.expect_completions((1, "RETRY_EXC_ERR"), (2, "WR_FLUSH_ERR"))
    expected = {"local_ack_timeout_err": retries + 1, "retry_exceeded_err": 1, "req_cqe_error": 2}
    assert (rc.state, rig.counters()) == ("ERR", expected)


def test_timeout_fourteen_is_sixty_seven_milliseconds(rig):
    rc = rig.connect(timeout=14)
    rc.post(write(1))
    rc.expect_psns(500)
    rig.expect_after(67_108_864)


def test_timer_stops_when_all_is_acknowledged_and_zero_disables_it(rig):
    timed, untimed = rig.connect(timeout=4), rig.connect(timeout=0, sq_psn=900)
    timed.post(write(1))
    untimed.post(write(2))
    timed.inject(ack(500))
    rig.wait(100 * TIMEOUT_4_NS)
    timed.expect_psns(500, 900)
    assert rig.counters() == {}


@pytest.mark.parametrize(("code", "delay_ns"), [(1, 10_000), (6, 80_000), (12, 640_000)])
def test_rnr_nak_resends_after_the_coded_time(rig, code, delay_ns):
    rc = rig.connect()
    rc.post(write(1), send(2), write(3))
    rc.expect_psns(500, 501, 502)
    rc.inject(nak(0x20 | code, 501))
    rc.expect_completions((1, "SUCCESS"))
    rc.post(write(4))
    rig.expect_after(delay_ns)
    rc.expect_psns(501, 502, 503)
    assert rig.counters() == {"rcvd_rnr_err": 1}


@pytest.mark.parametrize("retries", [0, 1, 6])
def test_rnr_naks_spend_their_own_retries(rig, retries):
    rc = rig.connect(rnr_retry=retries, retry_cnt=0)
    rc.post(send(1))
    for _ in range(retries + 1):
        rc.expect_psns(500)
        rc.inject(nak(0x21, 500))
        rig.wait(50_000)
    rc.expect_silence()
    rc.expect_completions((1, "RNR_RETRY_EXC_ERR"))
    assert rig.counters()["retry_rnr_exceeded_err"] == 1


@pytest.mark.parametrize("syndrome", [0x60, 0x21])
def test_further_nak_is_ignored_during_an_rnr_wait(rig, syndrome):
    rc = rig.connect(retry_cnt=0, rnr_retry=1)
    rc.post(send(1))
    rc.expect_psns(500)
    rc.inject(nak(0x26, 500), nak(syndrome, 500))
    rig.expect_after(RNR_6_NS)
    rc.expect_psns(500)


def test_ack_that_overtakes_a_rewind_is_not_resent_for(rig):
    rc = rig.connect()
    rc.post(send(1), send(2), send(3))
    rc.expect_psns(500, 501, 502)
    rc.inject(nak(0x26, 500), ack(501))
    rc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))
    rig.expect_after(RNR_6_NS)
    rc.expect_psns(502)


@pytest.mark.parametrize("verb", [read, add])
@pytest.mark.parametrize(
    "passing", [ack(500), ack(501), nak(0x62, 501)], ids=["own-ack", "later-ack", "later-fatal-nak"]
)
def test_response_that_passes_an_unanswered_request_is_an_implied_nak(rig, verb, passing):
    rc = rig.connect()
    rc.post(verb(1, rig.region(8).sge()), write(2))
    rc.inject(passing)
    rc.expect_psns(500, 501, 500, 501)
    rc.expect_completions()
    assert rig.counters() == {"implied_nak_seq_err": 1}


def test_gap_in_read_responses_asks_once_for_the_rest(rig):
    rc, region = rig.connect(retry_cnt=1), rig.region(1024)
    rc.post(read(1, region.sge()))
    rc.expect_psns(500)
    rc.inject(read_response(0x0D, 500, FIRST))
    rc.inject(read_response(0x0E, 502, MIDDLE), read_response(0x0F, 503, MIDDLE))
    rc.expect(request(0x0C, 501, reth=far(768, offset=256)))
    assert region.read() == FIRST + bytes(768)
    assert rig.counters() == {"implied_nak_seq_err": 1, "rx_drop_unexpected_response": 1}


def test_resumed_read_may_go_on_with_middle(rig):
    rc, region = rig.connect(), rig.region(600)
    rc.post(read(1, region.sge()))
    rc.inject(read_response(0x0D, 500, FIRST), read_response(0x0F, 502, LAST))
    rc.inject(read_response(0x0E, 501, MIDDLE), read_response(0x0F, 502, LAST))
    rc.expect_completions((1, "SUCCESS"))
    assert region.read() == DATA


def test_implied_nak_spends_a_retry(rig):
    rc = rig.connect(retry_cnt=0)
    rc.post(read(1), write(2))
    rc.inject(ack(501))
    rc.expect_completions((1, "RETRY_EXC_ERR"), (2, "WR_FLUSH_ERR"))


def test_read_response_acknowledges_earlier_writes(rig):
    rc = rig.connect()
    rc.post(write(1), read(2))
    rc.inject(read_response(0x10, 501, b""))
    rc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))


def test_rnr_nak_beyond_an_unanswered_read_waits_and_resends_both(rig):
    rc = rig.connect()
    rc.post(read(1), send(2))
    rc.expect_psns(500, 501)
    rc.inject(nak(0x26, 501))
    rig.expect_after(RNR_6_NS)
    rc.expect_psns(500, 501)


def test_fatal_nak_inside_a_read_fails_it(rig):
    rc = rig.connect()
    rc.post(read(1, rig.region(600).sge()))
    rc.inject(read_response(0x0D, 500, FIRST), nak(0x62, 501))
    rc.expect_completions((1, "REM_ACCESS_ERR"))


@pytest.mark.parametrize(
    ("verb", "length", "response"),
    [
        (read, 8, atomic_ack(500, 1)),
        (add, 8, read_response(0x10, 500, pattern(8))),
        (write, 8, read_response(0x10, 500, pattern(8))),
        (read, 8, read_response(0x10, 500, pattern(4))),
        (read, 8, read_response(0x10, 500, pattern(12))),
        (read, 256, read_response(0x0D, 500, FIRST)),
        (read, 512, read_response(0x10, 500, FIRST)),
        (read, 512, read_response(0x0E, 500, FIRST)),
    ],
    ids=["atomic", "read", "for-write", "short", "long", "no-end", "early-end", "no-start"],
)
def test_response_of_the_wrong_kind_or_size_is_a_bad_response(rig, verb, length, response):
    rc, region = rig.connect(), rig.region(length)
    rc.post(verb(1, region.sge()), read(2))
    rc.inject(response)
    rc.expect_completions((1, "BAD_RESP_ERR"), (2, "WR_FLUSH_ERR"))
    assert region.read() == bytes(length)


def test_read_response_with_a_nak_syndrome_is_dropped(rig):
    rc, region = rig.connect(), rig.region(4)
    rc.post(read(1, region.sge()))
    rc.inject(packet(0x10, 500, b"data", aeth=Aeth(0x62, 0)))
    rc.expect_completions()
    assert (region.read(), rig.counters()) == (bytes(4), {"rx_drop_unexpected_response": 1})
