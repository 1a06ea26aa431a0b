"""Meters, ageing and what software does after an upcall: the model alone has these calls."""

import pytest

from goldwire.flow import Console, DropReason, Pipeline
from tests.flow.rig import eth, ipv4, rule, tcp, to

SECOND = 1_000_000_000
FRAME = bytes(eth() / ipv4() / tcp()).ljust(1000, b"\0")
METERED = rule("eth", f"meter mtr_id 1 / {to(1)}")


def pipeline_with(*commands):
    pipeline = Pipeline()
    Console(pipeline).run("\n".join(commands))
    return pipeline


def passed_bps(pipeline, offered_bps, *, port=0, start_ns=0, frames=3000):
    gap_ns = 8 * len(FRAME) * SECOND / offered_bps
    outcomes = [
        pipeline.process(port, FRAME, time_ns=start_ns + int(n * gap_ns)) for n in range(frames)
    ]
    return offered_bps * sum(not outcome.drops for outcome in outcomes) / frames


@pytest.mark.parametrize("bps", [10**6, 123_456_789, 100 * 10**9])
def test_6_9b_a_meter_is_within_five_percent_at_any_rate(bps):
    pipeline = pipeline_with(f"set meter 1 bps {bps} burst 4000", METERED)
    assert passed_bps(pipeline, 2 * bps) == pytest.approx(bps, rel=0.01)
    assert set(pipeline.drops()) == {DropReason.METER}


def test_6_9a_a_port_takes_the_default_rate_until_it_has_its_own():
    rates = [
        "set port-rate default bps 1000000 burst 2000",
        "set port-rate 1 bps 3000000 burst 2000",
    ]
    measured = [passed_bps(pipeline_with(*rates), 6e6, port=port) for port in (0, 1)]
    assert measured == pytest.approx([1e6, 3e6], rel=0.01)


def test_6_9c_a_new_rate_holds_from_the_next_frame():
    pipeline = pipeline_with("set meter 1 bps 8000000 burst 1000000", METERED)
    assert passed_bps(pipeline, 8e6, frames=1000) == 8e6
    Console(pipeline).run("set meter 1 bps 2000000 burst 2000")
    assert passed_bps(pipeline, 8e6, start_ns=SECOND) == pytest.approx(2e6, rel=0.01)


def test_a_rule_ages_from_its_last_hit():
    pipeline = pipeline_with(
        rule("tcp", "age timeout 5"), rule("udp", "age timeout 5"), rule("icmp", "drop")
    )
    busy, idle, _ = pipeline.rules
    for second in (1000, 1003):
        pipeline.process(0, FRAME, time_ns=second * SECOND)
    assert pipeline.aged() == []
    assert pipeline.aged(1005 * SECOND) == [idle]
    assert pipeline.aged(1008 * SECOND) == [busy, idle]


def test_6_12b_an_egress_acl_knows_a_packet_after_an_upcall():
    pipeline = pipeline_with(rule("eth / ipv4 dst is 10.0.0.2", "count", "egress acl", port=1))
    [upcalled] = pipeline.process(0, FRAME).emitted
    translated = bytes(eth() / ipv4(dst="10.9.9.9") / tcp())
    [copy] = pipeline.resume(upcalled, 1, translated).emitted
    assert (copy.port, copy.data) == (1, translated)
    assert pipeline.query(pipeline.rules[0]).hits == 1
