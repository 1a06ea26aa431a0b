import pytest

from goldwire.flow import PortConfig
from goldwire.switch import Pfc, QueueConfig
from tests.switch.rig import drain, packet, pause, rules, sized, to_port_one

RTL_CONFIG = "small"
FRAME = sized(1000, dscp=26)
OWN = "020100000007"
SIZES = {"xoff_bytes": 3000, "xon_bytes": 1000, "headroom_bytes": 2000, "pause_quanta": 1000}


def lossless(*priorities, **pfc):
    switch = to_port_one()
    for priority in priorities or [3]:
        switch.configure_queue(priority, QueueConfig(limit_bytes=0, pfc=Pfc(**SIZES | pfc)))
    return switch


def fill(switch, count, frame=FRAME):
    for _ in range(count):
        switch.receive(0, frame)


def test_a_pause_is_sent_above_xoff_and_lifted_at_xon():
    switch = lossless()
    fill(switch, 3)
    assert drain(switch, 0) == []
    fill(switch, 1)
    assert drain(switch, 0) == [pause({3: 1000}, OWN)]
    for expected in ([], [], [pause({3: 0}, OWN)], []):
        assert switch.transmit(1) == FRAME
        assert drain(switch, 0) == expected
    assert switch.counters(port=0, priority=3)["pauses_sent"] == 1


def test_a_pause_is_renewed_at_half_its_time():
    switch = lossless()
    fill(switch, 4)
    drain(switch, 0)
    assert switch.next_deadline_ns() == 2560  # 500 quanta of 5.12 ns
    switch.advance_to(2559)
    assert drain(switch, 0) == []
    switch.advance_to(2560)
    assert drain(switch, 0) == [pause({3: 1000}, OWN)]


def test_one_frame_names_all_priorities_goes_first_and_has_the_ports_address():
    switch = lossless(3, 5)
    switch.pipeline.configure_port(0, PortConfig(mac=0x02BB00000001))
    rules(switch, "flow create 2 ingress pattern end actions port_id id 0 / end")
    switch.receive(2, packet(dscp=63))
    fill(switch, 4)
    fill(switch, 4, sized(1000, dscp=40))
    assert drain(switch, 0) == [pause({3: 1000, 5: 1000}, "02bb00000001"), packet(dscp=63)]


def test_what_exceeds_the_headroom_is_dropped_and_counted():
    switch = lossless()
    fill(switch, 7)
    switch.receive(2, FRAME)
    assert (len(drain(switch)), switch.drops()) == (6, {"headroom": 2})
    assert switch.counters(port=0, priority=3)["dropped_frames"] == 2


def test_a_mirrored_frame_takes_its_buffer_once_and_until_the_last_copy_leaves():
    switch = lossless()
    rules(switch, "flow create 0 transfer pattern end actions port_id id 1 / port_id id 2 / end")
    fill(switch, 4)
    assert len(drain(switch, 0)) == 1
    assert (len(drain(switch, 1)), drain(switch, 0)) == (4, [])
    assert (len(drain(switch, 2)), drain(switch, 0)) == (4, [pause({3: 0}, OWN)])


def test_a_frame_that_a_rule_drops_gives_its_buffer_back():
    switch = lossless()
    rules(switch, "flow create 0 transfer pattern end actions drop / end")
    fill(switch, 20)
    assert (drain(switch, 0), switch.drops()) == ([], {"rule": 20})


@pytest.mark.parametrize(("rate_gbps", "end_ns"), [(100, 512), (25, 2048), (1, 51_200)])
def test_a_pause_stops_only_its_priority_for_its_quanta(rate_gbps, end_ns):
    switch = lossless()
    switch.set_link(1, up=True, rate_gbps=rate_gbps)
    switch.receive(1, pause({3: 100}))
    switch.receive(0, FRAME)
    switch.receive(0, packet())
    assert switch.next_deadline_ns() == end_ns
    switch.advance_to(end_ns - 1)
    assert drain(switch) == [packet()]
    switch.advance_to(end_ns)
    assert drain(switch) == [FRAME]


@pytest.mark.parametrize(("quanta", "end_ns"), [(0, 100), (25, 228), (1000, 5220)])
def test_a_new_time_replaces_the_one_that_runs(quanta, end_ns, switch_kind):
    switch = lossless()
    switch.receive(1, pause({3: 100}))
    switch.receive(0, FRAME)
    switch.advance_to(100)
    switch.receive(1, pause({3: quanta}))
    step_ns = 1 if switch_kind == "model" else 50
    for time_ns in reversed(range(end_ns - 1, 99, -step_ns)):
        switch.advance_to(time_ns)
        assert switch.transmit(1) is None
    switch.advance_to(end_ns)
    assert switch.transmit(1) == FRAME


@pytest.mark.parametrize(
    "frame",
    [
        pause({0: 100}),
        pause({3: 100})[:33],
        pause({3: 100}).replace(b"\x88\x08\x01\x01", b"\x88\x08\x00\x01"),
        bytes(6) + pause({3: 100})[6:],
        pause({})[:18] + pause({3: 100})[18:],
    ],
    ids=["lossy priority", "cut", "802.3x", "other address", "not enabled"],
)
def test_other_control_frames_are_counted_and_neither_obeyed_nor_forwarded(frame):
    switch = lossless()
    switch.receive(1, frame)
    switch.receive(0, FRAME)
    switch.receive(0, packet())
    assert (drain(switch), switch.drops()) == ([FRAME, packet()], {"mac_control": 1})


def storm(switch, start_ns, end_ns):
    for time_ns in range(start_ns, end_ns, 1000):
        switch.advance_to(time_ns)
        switch.receive(1, pause({3: 1000}))


def test_the_watchdog_shuts_a_stuck_queue_frees_its_senders_and_opens_it_again():
    switch = lossless(watchdog_ns=20_000, restore_ns=30_000)
    storm(switch, 0, 20_000)
    fill(switch, 4)
    switch.advance_to(19_999)
    assert (drain(switch, 0), switch.drops()) == ([pause({3: 1000}, OWN)], {})
    switch.advance_to(20_000)
    assert (drain(switch, 0), switch.drops()) == ([pause({3: 0}, OWN)], {"watchdog": 4})

    storm(switch, 20_000, 101_000)
    switch.advance_to(129_999)
    fill(switch, 1)
    switch.receive(0, packet())
    assert (drain(switch), switch.drops()) == ([packet()], {"watchdog": 5})
    switch.advance_to(130_000)
    fill(switch, 1)
    assert drain(switch) == [FRAME]
    assert switch.counters(port=1, priority=3)["watchdog_trips"] == 1


def test_a_break_in_the_pause_restarts_the_watchdog():
    switch = lossless(watchdog_ns=20_000)
    for start_ns in range(0, 100_000, 19_000):
        storm(switch, start_ns, start_ns + 19_000)
        switch.receive(1, pause({3: 0}))
    assert switch.counters()["watchdog_trips"] == 0


def test_a_watchdog_set_later_ignores_a_pause_that_is_over():
    switch = lossless(watchdog_ns=None)
    storm(switch, 0, 50_000)
    switch.advance_to(100_000)
    switch.configure_queue(3, QueueConfig(pfc=Pfc(**SIZES, watchdog_ns=1000)))
    fill(switch, 1)
    assert drain(switch) == [FRAME]


def test_turning_pfc_off_releases_both_directions():
    switch = lossless()
    switch.receive(1, pause({3: 0xFFFF}))
    fill(switch, 4)
    drain(switch, 0)
    switch.configure_queue(3, QueueConfig())
    assert (drain(switch, 0), len(drain(switch))) == ([pause({3: 0}, OWN)], 4)


def test_a_new_peer_is_paused_anew_and_the_old_ones_pause_is_forgotten():
    switch = lossless()
    switch.receive(1, pause({3: 0xFFFF}))
    switch.set_link(1, up=False)
    switch.set_link(1, up=True)
    fill(switch, 4)
    drain(switch, 0)
    switch.set_link(0, up=False)
    assert drain(switch, 0) == []
    switch.set_link(0, up=True)
    assert (drain(switch, 0), len(drain(switch))) == ([pause({3: 1000}, OWN)], 4)
