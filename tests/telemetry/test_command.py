"""`goldwire ipt` as people run it: its text, its page and its exit statuses."""

import gzip
import json
import random
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from click.testing import CliRunner

from goldwire.capture import LinkType, write_pcap
from goldwire.cli.main import app
from goldwire.errors import InputError
from tests.telemetry.fabrics import Fabric, collect, hop, path, report, run, timed
from tests.telemetry.packets import udp

SLOW = [
    report(path(spine, 5000 if spine == 103 else 500), sequence, src_port=spine)
    for sequence, spine in enumerate([101, 102, 103] * 4)
]


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), []
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text.append(data)


def run_installed(*arguments, piped=b""):
    command = [Path(sys.executable).with_name("goldwire"), "ipt", *arguments]
    return subprocess.run(command, input=piped, capture_output=True, check=False)


def test_text_names_flows_paths_and_the_suspect_which_alone_is_no_failure(tmp_path):
    result = run(tmp_path, SLOW)
    assert result.exit_code == 0
    for line in (
        "12 frames, 12 reports of 3 flows; 0 lost, 0 duplicated, 0 malformed",
        "UDP 192.0.2.1:103 > 192.0.2.2:9: 4 reports",
        "path 1: 1:3 > 103:2 > 2:2; p50 500 ns, 5 us, 500 ns;",
        "Suspect: node 103 port 2 queue 3",
        "by 5 us, where its peers take 500 ns",
    ):
        assert line in result.stdout


@pytest.mark.parametrize(
    ("limit", "status"),
    [("5000", 0), ("4999", 1), ("5us", 0), ("4.9 µs", 1), (".1ms", 0), ("0", 1)],
)
def test_max_latency_passes_or_fails(tmp_path, limit, status):
    text, as_json = (run(tmp_path, SLOW, "--max-latency", limit, *o) for o in ((), ("--json",)))
    assert text.exit_code == as_json.exit_code == status
    assert text.stdout.splitlines()[-1].startswith("FAIL" if status else "PASS")
    assert json.loads(as_json.stdout)["over_limit"][:1] == status * [
        {"node": 103, "port": 2, "queue": 3}
    ]


def test_capture_without_reports_says_so(tmp_path):
    result = run(tmp_path, [udp().frame()], "--html", tmp_path / "page.html")
    assert (result.exit_code, result.stdout[-26:]) == (0, "no IPT reports in 1 frame\n")
    assert "no IPT reports in 1 frame" in Page(tmp_path / "page.html").text
    assert collect(tmp_path, [])["suspect"] is None


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        (SLOW, ["--max-latency", "fast"], "--max-latency fast: not a time"),
        (SLOW, ["--max-latency", "-1"], "not a time"),
        (SLOW, ["--max-latency", "5 m"], "not a time"),
        (SLOW, ["--marker", "1" * 17], "--marker 1+: not a number"),
        (SLOW, ["--html", "missing/page.html"], "page.html: cannot be written"),
        (SLOW, ["--html", "reports.pcap"], "would be overwritten"),
        ([], ["--max-latency", "1"], "reports.pcap: no IPT reports"),
        ([report([hop(1, None)], 0)], ["--max-latency", "1"], "no report has a hop latency"),
        ([SLOW[0][:128]], [], "reports.pcap: no report can be read; frame 1: .* hop records"),
    ],
)
def test_unusable_input_is_named(tmp_path, monkeypatch, frames, options, cause):
    monkeypatch.chdir(tmp_path)
    result = run(tmp_path, frames, *options)
    assert isinstance(result.exception, InputError)
    assert re.search(cause, str(result.exception))
    assert not result.stdout


def test_installed_command_reads_a_gzipped_pipe_that_is_cut_off(tmp_path):
    write_pcap(tmp_path / "reports.pcap", timed(SLOW))
    piped = gzip.compress((tmp_path / "reports.pcap").read_bytes()[:-5])
    result = run_installed("-", "--json", piped=piped)
    document = json.loads(result.stdout)
    assert (result.returncode, document["suspect"]["node"]) == (0, 103)
    assert document["warnings"] == ["the file is cut off after 11 whole frames"]
    refused = run_installed("-", piped=b"no capture at all, just text")
    assert (refused.returncode, refused.stderr.count(b"\n")) == (2, 1)


def test_reports_need_no_ethernet_header(tmp_path):
    file = tmp_path / "raw.pcap"
    write_pcap(file, timed(frame[14:] for frame in SLOW), link_type=LinkType.RAW_IP)
    result = CliRunner().invoke(app, ["ipt", str(file), "--json"])
    assert json.loads(result.stdout) == collect(tmp_path, SLOW)


def test_page_is_self_contained_and_a_file_name_stays_text(tmp_path):
    name = "<img src=x onerror=\"alert('&amp;')\"><script>é.pcap"
    assert run(tmp_path, SLOW, "--html", tmp_path / "page.html", name=name).exit_code == 0
    page = Page(tmp_path / "page.html")
    assert f"In-band Path Telemetry: {tmp_path / name}" in page.text
    assert {"Suspect: node 103 port 2 queue 3", "101", "102", "103"} <= set(page.text)
    assert page.tags.count("svg") == 4
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes
    assert not any("url(" in text or "@import" in text for text in page.text)


@pytest.mark.parametrize("seed", range(10))
def test_damaged_reports_end_in_a_report(tmp_path, seed):
    rng, frames = (
        random.Random(seed),
        [SLOW[0], report(path(), 99, mtus=dict.fromkeys(range(3), 0))],
    )
    for frame in map(bytearray, SLOW * 8):
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(frame))
            frame[at : at + 4] = rng.choice([b"\xff" * 4, bytes(4), rng.randbytes(4)])
        frames.append(bytes(frame[: rng.choice([None, None, rng.randrange(len(frame))])]))
    result = run(tmp_path, frames, "--html", tmp_path / "page.html")
    assert result.exit_code == 0, result.exception
    assert "Topology" in Page(tmp_path / "page.html").text
    assert collect(tmp_path, frames)["malformed_reports"] > 0


@pytest.mark.parametrize(
    ("reports", "verdict"),
    [(1, "No suspect: no hop has the"), (40, "No suspect: no hop departs from its baseline")],
)
def test_text_tells_a_healthy_fabric_from_one_that_it_cannot_judge(tmp_path, reports, verdict):
    assert verdict in run(tmp_path, [report(path(), number) for number in range(reports)]).stdout


def test_text_says_since_when_a_hop_is_slow_and_where_else_its_node_is(tmp_path):
    text = run(tmp_path, Fabric(extra_ns={102: 2000}, onset=0.7).reports()).stdout
    words = " ".join(text.split())
    assert re.search(
        r"by 2(\.\d+)? us from .* after the first report, and by .* at its best", words
    )
    assert "Node 102 is also slow at" in words


def test_the_page_has_the_verdict_on_the_limit(tmp_path):
    result = run(tmp_path, SLOW, "--max-latency", "1us", "--html", tmp_path / "page.html")
    assert result.exit_code == 1
    assert "FAIL: p99 latency exceeds 1 us" in "".join(Page(tmp_path / "page.html").text)
