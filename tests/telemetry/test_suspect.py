"""Which hop the collector blames, and when it blames none."""

import random

import pytest

from tests.telemetry.fabrics import SPINES, Fabric, collect, hop, path, report

HEALTHY = {
    "quiet": Fabric(load=0.05),
    "overloaded": Fabric(load=1.5),
    "incast": Fabric(incast=2, load=0.6),
    "incast on a slower host link": Fabric(incast=2, host_ns_per_byte=0.32),
    "jitter of six times the latency": Fabric(jitter_ns=3000, load=0.9),
    "few reports": Fabric(frames=200, load=0.9),
}
SLOW = {
    "from the start": (Fabric(extra_ns={103: 5000}), {"node": 103, "against": "peers"}),
    "a little, under load": (Fabric(extra_ns={101: 1000}, load=0.9), {"node": 101}),
    "beside an incast": (Fabric(extra_ns={103: 5000}, incast=2, load=0.6), {"node": 103}),
    "later": (Fabric(extra_ns={102: 2000}, onset=0.7), {"node": 102, "against": "history"}),
    "one port": (Fabric(extra_ns={(104, 2): 2000}, onset=0.6), {"node": 104, "port": 2}),
    "a slow link": (Fabric(slowdown={(101, 3): 4}), {"node": 101, "port": 3}),
    "a link that slows": (Fabric(slowdown={(101, 3): 10}, onset=0.5), {"node": 101, "port": 3}),
    "a leaf": (Fabric(extra_ns={2: 3000}), {"node": 2}),
}


def chain(latencies, **fields):
    """Reports of one flow through nodes 1, 101 and 2, with these latencies at 101."""
    return [report(path(101, one, **fields), index) for index, one in enumerate(latencies)]


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_fabric_has_no_suspect(tmp_path, name):
    result = collect(tmp_path, HEALTHY[name].reports())
    assert (result["suspect"], result["departures"]) == (None, [])
    assert max(one["queue_bytes"]["max"] for one in result["hops"]) > 0


@pytest.mark.parametrize("name", SLOW)
def test_slow_hop_is_the_suspect(tmp_path, name):
    fabric, expected = SLOW[name]
    result = collect(tmp_path, fabric.reports())
    first = result["departures"][0]
    assert first.items() >= expected.items()
    assert result["suspect"] == {"node": expected["node"], "port": first["port"], "queue": 3}
    assert {one["node"] for one in result["departures"]} == {expected["node"]}


def test_the_slower_of_two_slow_spines_is_the_suspect(tmp_path):
    result = collect(tmp_path, Fabric(extra_ns={101: 3000, 102: 5000}).reports())
    assert result["suspect"]["node"] == 102
    assert {one["node"] for one in result["departures"]} == {101, 102}


def test_spines_that_are_all_slower_than_the_leaves_are_another_kind_of_switch(tmp_path):
    fabric = Fabric(extra_ns=dict.fromkeys(SPINES, 4000), frames=1200)
    assert collect(tmp_path, fabric.reports())["suspect"] is None


def test_wrapping_clocks_and_an_untidy_capture_change_no_verdict(tmp_path):
    options = {"extra_ns": {102: 2000}, "onset": 0.7}
    tidy = collect(tmp_path, Fabric(**options).reports())
    reports = Fabric(**options, clock_start=(1 << 64) - 900_000).reports()
    untidy = reports + reports[::3]
    random.Random(1).shuffle(untidy)
    result = collect(tmp_path, untidy)
    assert result["suspect"] == tidy["suspect"] is not None
    assert result["hops"] == tidy["hops"]
    assert (result["lost_reports"], result["duplicate_reports"]) == (0, len(reports[::3]))


def test_hop_without_peers_is_held_to_its_history(tmp_path):
    assert collect(tmp_path, chain([500] * 40 + [1500] * 16))["departures"] == [
        {
            "node": 101,
            "port": 2,
            "queue": 3,
            "against": "history",
            "delay_ns": 1500,
            "baseline_ns": 500,
            "since_ns": 40_000,
        }
    ]


def test_hop_that_recovered_is_still_named(tmp_path):
    assert collect(tmp_path, chain([4000] * 12 + [500] * 60))["suspect"]["node"] == 101


@pytest.mark.parametrize(("latency", "is_slow"), [(1900, False), (2100, True)])
def test_hop_without_peers_needs_four_times_the_other_tiers(tmp_path, latency, is_slow):
    assert bool(collect(tmp_path, chain([latency] * 5))["suspect"]) == is_slow


def test_outliers_and_single_reports_make_no_suspect(tmp_path):
    assert collect(tmp_path, chain(([500] * 9 + [90_000] * 3) * 5))["suspect"] is None
    assert collect(tmp_path, chain([90_000] * 2))["suspect"] is None


def test_latency_comes_from_wrapping_times_where_the_field_is_not_available(tmp_path):
    times = {"ingress_ns": (1 << 64) - 300, "egress_ns": 400}
    result = collect(tmp_path, [report([hop(1, None, queue_bytes=None, **times), hop(2, None)], 0)])
    first, second = result["hops"]
    assert (first["latency_ns"]["max"], first["queue_bytes"]) == (700, None)
    assert second["latency_ns"] is result["flows"][0]["paths"][0]["latency_ns"] is None
