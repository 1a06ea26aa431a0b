"""A QP that was cut sends at its rate, and the others at theirs."""

import pytest

from goldwire.verbs import Dcqcn, QpState, QpType, SendFlags
from goldwire.wire import cnp, decode
from tests.hca.packets import ack, read_request, send, write, write_only
from tests.hca.rig import TICK_NS, on_both, on_fast

#: FCS, preamble and gap.
WIRE_OVERHEAD = 24


def slowed(rig, rate_gbps, qp_type=QpType.RC, **attributes):
    """Return a QP that stays at this rate for 4 ms."""
    rig.host.set_dcqcn(Dcqcn(line_rate_gbps=2 * rate_gbps, increase_period_ns=4_000_000))
    tested = rig.connect(qp_type, **attributes)
    tested.inject(cnp(0))
    return tested


def rate_over(rig, ticks):
    """Return the rate on the wire from the next tick on, in Gb/s, and the most sent in a tick."""
    rig.take_frames()
    sent = []
    for _ in range(ticks):
        rig.wait(TICK_NS)
        sent.append(sum(len(frame) + WIRE_OVERHEAD for frame in rig.take_frames()))
    return 8 * sum(sent) / (ticks * TICK_NS), max(sent)


@on_both
@pytest.mark.parametrize(("rate_gbps", "mtu", "ticks"), [(0.25, 256, 60), (20, 1024, 12)])
def test_writes_leave_at_the_rate(rig, rate_gbps, mtu, ticks):
    rc = slowed(rig, rate_gbps, path_mtu=mtu)
    rc.post(write(1, rig.region(200_000).sge()))
    measured, largest_burst = rate_over(rig, ticks)
    one_packet = 8 * (mtu + 82) / (ticks * TICK_NS)
    assert measured == pytest.approx(rate_gbps, abs=one_packet)
    assert largest_burst <= rate_gbps * TICK_NS / 8 + mtu + 82


def test_read_responses_leave_at_the_rate_and_an_ack_waits_behind_them(rig):
    rc, region = slowed(rig, 1, path_mtu=1024), rig.region(40_000)
    rc.inject(read_request(100, region, 32_768), write_only(132, region, b"late", 39_000))
    assert rate_over(rig, 50)[0] == pytest.approx(1, rel=0.05)
    rig.wait(30 * TICK_NS)
    assert [(packet.opcode, packet.psn) for packet in rc.sent()[-2:]] == [(0x0F, 131), (0x11, 132)]


def test_requests_and_responses_share_the_rate(rig):
    rc, region = slowed(rig, 4, path_mtu=1024), rig.region(100_000)
    rc.post(write(1, region.sge()))
    rc.inject(read_request(100, region, 100_000))
    rig.wait(60 * TICK_NS)
    frames = rig.take_frames()
    assert sum(len(frame) + WIRE_OVERHEAD for frame in frames) == pytest.approx(60 * 2048, rel=0.04)
    assert sum(decode(frame).packet.opcode == 0x07 for frame in frames) > len(frames) / 4
    assert sum(decode(frame).packet.opcode == 0x0E for frame in frames) > len(frames) / 4


@on_fast
def test_neither_requests_nor_responses_starve_behind_a_crowd(rig):
    crowd, region = [slowed(rig, 0.5) for _ in range(30)], rig.region(65_536)
    rc = slowed(rig, 0.5, dest_qp_num=9)
    for tested in [*crowd, rc]:
        tested.post(write(1, region.sge()))
    rc.inject(read_request(100, region, 65_536))
    rig.take_frames()
    rig.wait(12 * TICK_NS)
    opcodes = [packet.opcode for packet in rc.sent() if packet.dest_qp == 9]
    assert opcodes.count(0x07) >= 3 <= opcodes.count(0x0E) + opcodes.count(0x0D)


@pytest.mark.parametrize("qp_type", [QpType.UC, QpType.UD], ids=lambda each: each.name)
def test_small_unreliable_messages_are_paced_with_their_overhead(rig, qp_type):
    tested, region = slowed(rig, 0.25, qp_type), rig.region(46)
    tested.post(*(send(n, region.sge(), send_flags=SendFlags.INLINE) for n in range(40)))
    rig.wait(20 * TICK_NS)
    assert len(tested.sent()) == 21  # 128 bytes each, one a tick, and the first on credit


@on_both
def test_slow_qp_holds_up_neither_other_qps_nor_its_own_acks(rig):
    slow, other, region = slowed(rig, 0.1, path_mtu=4096), rig.connect(), rig.region(65_536)
    slow.post(write(1, region.sge()))
    slow.expect_psns(500)
    other.post(write(2, region.sge(10_240)))
    other.expect_psns(*range(500, 540))
    slow.inject(write_only(100, region, b"data"))
    slow.expect(ack(100, 1))


def test_idle_qp_saves_up_two_ticks_at_most(rig):
    rc, region = slowed(rig, 4, path_mtu=256), rig.region(65_536)
    rc.post(write(1))
    rig.wait(100 * TICK_NS)
    rc.expect_psns(500)
    rc.post(write(2, region.sge()))
    assert len(rc.sent()) == 2 * 2048 // (256 + 82) + 1


def test_packet_posted_after_a_long_rest_starts_its_timer_then(rig):
    rc = rig.connect(timeout=4)
    rig.wait(100 * TICK_NS)
    rc.post(write(1))
    rc.expect_psns(500)
    rig.expect_after(16 * TICK_NS)


def test_very_slow_qp_asks_for_every_ack_and_so_outlives_a_short_timeout(rig):
    rc = slowed(rig, 0.1, timeout=4)  # 16 ticks, against 7 for each packet
    rc.post(write(1, rig.region(1500).sge()))
    for psn in range(500, 506):
        while not (sent := rc.sent()):
            rig.wait(TICK_NS)
        assert [(packet.psn, packet.ack_request) for packet in sent] == [(psn, True)]
        rc.inject(ack(psn))
    rc.expect_completions((1, "SUCCESS"))
    assert rig.counters() == {"rp_cnp_handled": 1}


def test_turning_dcqcn_off_frees_a_waiting_qp_at_the_next_tick(rig):
    rc = slowed(rig, 0.1, path_mtu=4096)
    rc.post(write(1, rig.region(3 * 4096).sge()))
    rc.expect_psns(500)
    rig.host.set_dcqcn(None)
    rig.wait(TICK_NS)
    rc.expect_psns(501, 502)


def test_waiting_qp_is_flushed_at_once(rig):
    rc = slowed(rig, 0.1, path_mtu=4096)
    rc.post(write(1, rig.region(3 * 4096).sge()), write(2))
    rc.move(QpState.ERR)
    rc.expect_completions((1, "WR_FLUSH_ERR"), (2, "WR_FLUSH_ERR"))
    rig.wait(100 * TICK_NS)
    rc.expect_psns(500)
