"""What the collector makes of flows, paths and sequence numbers."""

import random

import pytest

from goldwire import telemetry
from tests.telemetry.fabrics import collect, hop, path, report
from tests.telemetry.packets import ROUTE, V6, roce, udp, vxlan

WRAP = 1 << 32


def spines_of(flow):
    return [one["hops"][1]["node"] for one in flow["paths"]]


def test_json_of_one_flow(tmp_path):
    frames = [
        report([hop(1, 10 * n, queue_bytes=n, utilisation=16384)], n, frame=roce(V6).frame())
        for n in sorted(range(1, 101), key=lambda n: 37 * n % 100)
        if n != 50
    ]
    latency = {"min": 10, "p50": 510, "p90": 910, "p99": 1000, "max": 1000}
    figures = {
        "node": 1,
        "port": 2,
        "queue": 3,
        "reports": 99,
        "latency_ns": latency,
        "queue_bytes": {"min": 1, "p50": 51, "p90": 91, "p99": 100, "max": 100},
        "utilisation": 0.25,
    }
    counts = {"reports": 99, "lost_reports": 1, "duplicate_reports": 0}
    only_path = {"reports": 99, "complete": True, "latency_ns": latency}
    assert collect(tmp_path, [udp().frame(), *frames]) == {
        "frames": 100,
        **counts,
        "malformed_reports": 0,
        "suspect": None,
        "departures": [],
        "over_limit": [],
        "warnings": [],
        "reporters": [{"node": 1, **counts, "restarts": 0}],
        "hops": [figures],
        "flows": [
            {
                **V6,
                "protocol": "udp",
                "src_port": roce().headers.sport,
                "dst_port": 4791,
                "qps": [17],
                "vnis": [],
                "inner": [],
                "reports": 99,
                "lost_reports": 1,
                "hop_limit_exceeded": 0,
                "mtu_exceeded": 0,
                "path_changes": [],
                "paths": [{**only_path, "hops": [{**figures, "ingress_port": 1}]}],
            }
        ],
    }


def test_inline_report_of_roce_in_vxlan_shows_the_inner_flow(tmp_path):
    frame = telemetry.insert_inline(vxlan(roce(V6, qp=99).frame()).frame())
    sent = telemetry.wrap_report(telemetry.add_hop(frame, hop(1)), ROUTE, node=1, sequence=0)
    (flow,) = collect(tmp_path, [sent])["flows"]
    assert (flow["dst_port"], flow["vnis"], flow["qps"]) == (4789, [5001], [99])
    assert [inner["src"] for inner in flow["inner"]] == [V6["src"]]


@pytest.mark.parametrize(
    ("sequences", "lost", "restarts"),
    [
        ([5, 6, 9, 7], 1, 0),
        ([3, 0], 2, 0),
        ([WRAP - 2, 1, WRAP - 1, 3], 2, 0),
        ([0, WRAP - 1], 0, 0),
        ([0, 100_000], 99_999, 0),
        ([0, 1, 2, 4, 0, 1, 3], 2, 1),
        ([5000, 5001, 0, 2], 1, 1),
        ([3_000_000_000, 0, 1], 0, 1),
    ],
)
def test_lost_reports(tmp_path, sequences, lost, restarts):
    frames = [report(path(ingress_ns=n), sequence) for n, sequence in enumerate(sequences)]
    result = collect(tmp_path, frames + frames[:2])
    counts = {"reports": len(frames), "lost_reports": lost, "duplicate_reports": 2}
    assert result["reporters"] == [{"node": 2, **counts, "restarts": restarts}]
    assert result["flows"][0]["lost_reports"] == lost


def test_flow_shares_only_the_losses_of_its_own_node_and_time(tmp_path):
    sent = [(2, 0, 1), (2, 1, 1), (2, 2, 2), (3, 0, 3), (2, 6, 2), (3, 1, 3)]
    frames = [report(path(), sequence, node=node, src_port=port) for node, sequence, port in sent]
    assert [flow["lost_reports"] for flow in collect(tmp_path, frames)["flows"]] == [0, 3, 0]


def test_cut_report_is_used_if_its_records_are_there_and_is_never_lost(tmp_path):
    frames = [report(path(), sequence) for sequence in range(4)]
    cut = [frames[0], frames[1][:-7], frames[2][:-8], frames[3][:70], frames[3], frames[1]]
    result = collect(tmp_path, cut)
    assert [result[f"{kind}reports"] for kind in ("", "lost_", "duplicate_", "malformed_")] == [
        *(3, 0, 1, 2)
    ]
    assert result["reporters"][0]["restarts"] == 0
    assert "frame 3: the frame ends inside the hop records" in result["warnings"][0]


@pytest.mark.parametrize("clock", [0, (1 << 64) - 3500])
def test_path_changes_once_though_the_new_path_overtakes_the_old(tmp_path, clock):
    arrivals = [(101, 0), (101, 1), (102, 4), (101, 2), (102, 5), (101, 3), (102, 6)]
    frames = [
        report(path(spine, ingress_ns=clock + 1000 * sent), WRAP - 3 + sequence)
        for sequence, (spine, sent) in enumerate(arrivals)
    ]
    (flow,) = collect(tmp_path, frames)["flows"]
    assert spines_of(flow) == [101, 102]
    assert flow["path_changes"] == [{"frame": 3, "time_ns": 2000, "from": 0, "to": 1}]


@pytest.mark.parametrize("clock", [lambda n: None, lambda n: (n * 10**8) % (1 << 32)])
def test_reordered_reports_add_no_path_changes_without_a_good_clock(tmp_path, clock):
    spines = [101] * 30 + [102] * 20 + [101] * 10
    frames = [report(path(spine, ingress_ns=clock(n)), n) for n, spine in enumerate(spines)]
    random.Random(0).shuffle(frames)
    changes = collect(tmp_path, frames)["flows"][0]["path_changes"]
    assert [(change["from"], change["to"]) for change in changes] == [(0, 1), (1, 0)]


def test_missing_records_are_no_path_change(tmp_path):
    options = [{"max_hops": 2}, {}, {"mtus": {1: 100}}, {}]
    frames = [report(path(), sequence, **one) for sequence, one in enumerate(options)]
    (flow,) = collect(tmp_path, frames)["flows"]
    assert (flow["hop_limit_exceeded"], flow["mtu_exceeded"], flow["path_changes"]) == (1, 1, [])
    assert [one["complete"] for one in flow["paths"]] == [True, False, False]
    frames.append(report(path(102), 4, max_hops=2))
    assert len(collect(tmp_path, frames)["flows"][0]["path_changes"]) == 1


def test_two_domains_draw_a_warning_and_can_be_told_apart(tmp_path):
    frames = [report(path(), 0), report(path(102), 0, marker=0xABC)]
    assert "2 domains" in collect(tmp_path, frames)["warnings"][0]
    result = collect(tmp_path, frames, "--marker", "0xabc")
    assert (spines_of(result["flows"][0]), result["warnings"]) == ([102], [])
