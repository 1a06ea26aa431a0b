import pytest

from goldwire.switch import EcnMarking, QueueConfig
from tests.switch.rig import (
    CE,
    ECT0,
    ECT1,
    NOT_ECT,
    drain,
    ecn_of,
    has_right_checksums,
    packet,
    rules,
    sized,
    to_port_one,
)

RTL_CONFIG = "small"


def test_the_highest_priority_leaves_first_and_each_keeps_its_order():
    switch = to_port_one()
    frames = [packet(bytes([n]), dscp=dscp) for n, dscp in enumerate([0, 26, 48, 0, 26, 48])]
    for frame in frames:
        switch.receive(0, frame)
    assert drain(switch) == [frames[n] for n in (2, 5, 1, 4, 0, 3)]


def test_the_queue_is_chosen_after_the_rules_have_edited_the_frame():
    switch = to_port_one()
    actions = "set_ipv4_dscp dscp_value 40 / port_id id 1"
    rules(switch, f"flow create 0 transfer pattern end actions {actions} / end")
    switch.receive(0, sized(100))
    assert switch.counters(port=1, priority=5)["queued_bytes"] == 100


def test_a_frame_is_queued_after_the_latency():
    switch = to_port_one(latency_ns=700)
    switch.advance_to(100)
    switch.receive(0, packet())
    assert switch.next_deadline_ns() == 800
    switch.advance_to(799)
    assert drain(switch) == []
    switch.advance_to(800)
    assert (drain(switch), switch.next_deadline_ns()) == ([packet()], None)


def test_a_shorter_latency_reorders_nothing():
    switch = to_port_one(latency_ns=700)
    switch.receive(0, packet(b"first"))
    switch.latency_ns = 0
    switch.receive(0, packet(b"second"))
    switch.advance_to(700)
    assert drain(switch) == [packet(b"first"), packet(b"second")]


def test_a_full_queue_drops_its_tail_and_leaves_other_queues_alone():
    switch = to_port_one()
    switch.configure_queue(0, QueueConfig(limit_bytes=3000))
    for _ in range(5):
        switch.receive(0, sized(1000))
    switch.receive(0, sized(1000, dscp=8))
    assert len(drain(switch)) == 4
    assert switch.drops() == {"queue_full": 2}
    counters = switch.counters(port=1, priority=0)
    assert {name: count for name, count in counters.items() if count} == {
        "sent_frames": 3,
        "sent_bytes": 3000,
        "dropped_frames": 2,
        "peak_bytes": 3000,
    }


def test_a_link_that_goes_down_loses_its_queue_and_counts_it():
    switch = to_port_one()
    switch.receive(0, packet())
    switch.set_link(1, up=False)
    switch.receive(0, packet())
    switch.receive(1, packet())
    assert (drain(switch), switch.drops()) == ([], {"link_down": 3})


def marking(**thresholds):
    switch = to_port_one()
    switch.configure_queue(0, QueueConfig(ecn=EcnMarking(**thresholds)))
    return switch


def marks_at_depth(switch, frames_behind, trials):
    frame = sized(100, ecn=ECT0)
    for _ in range(frames_behind):
        switch.receive(0, frame)
    marks = 0
    for _ in range(trials):
        switch.receive(0, frame)
        marks += switch.transmit(1) != frame
    return marks


@pytest.mark.slow_on_rtl
@pytest.mark.parametrize(
    ("depth", "chance"), [(1000, 0), (2000, 0.1), (3000, 0.2), (5000, 0.4), (5100, 1)]
)
def test_the_chance_of_a_mark_rises_between_the_thresholds(depth, chance):
    switch = marking(kmin_bytes=1000, kmax_bytes=5000, pmax=0.4)
    marks = marks_at_depth(switch, depth // 100, 2000)
    assert marks == pytest.approx(2000 * chance, abs=60 if 0 < chance < 1 else 0)
    assert switch.counters()["ecn_marks"] == marks


@pytest.mark.parametrize("ipv6", [False, True])
@pytest.mark.parametrize(("sent", "gets"), [(NOT_ECT, NOT_ECT), (ECT0, CE), (ECT1, CE), (CE, CE)])
def test_only_capable_packets_are_marked_and_none_is_dropped(ipv6, sent, gets):
    switch = marking(kmin_bytes=0, kmax_bytes=0)
    for _ in range(2):
        switch.receive(0, packet(dscp=5, ecn=sent, ipv6=ipv6, pcp=1))
    first, last = drain(switch)
    assert first == packet(dscp=5, ecn=gets, ipv6=ipv6, pcp=1)
    assert has_right_checksums(first)
    assert ecn_of(last) == sent
    assert switch.counters()["ecn_marks"] == (sent != gets)
