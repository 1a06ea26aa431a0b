"""`goldwire check` as people run it."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from goldwire.check import Finding, Severity, report
from goldwire.check.checker import Checker
from goldwire.cli.main import app
from tests.capture.formats import FORMATS, pcap
from tests.check.traces import MILLISECOND, Sent, altered, recording

GOOD = recording("rc_rnr_nak_send")
BAD = altered(GOOD, 3, lambda sent: sent.later(-100 * MILLISECOND))
BAD = altered(BAD, 6, lambda sent: sent.flipped(-1))
ARP = Sent(0, b"\xff" * 6 + b"\2\0\0\0\0\1" + b"\x08\x06" + bytes(28))


@pytest.fixture
def run(tmp_path):
    def invoke(data, *options):
        (tmp_path / "capture").write_bytes(data)
        return CliRunner().invoke(app, ["check", str(tmp_path / "capture"), *options])

    return invoke


def run_installed(*arguments, piped=b"", stdout=subprocess.PIPE):
    command = [Path(sys.executable).with_name("goldwire"), "check", *arguments]
    return subprocess.run(command, input=piped, stdout=stdout, stderr=subprocess.PIPE, check=False)


def summary(output):
    return [(one["frame"], one["rule"], one["severity"]) for one in json.loads(output)["findings"]]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_findings(name, run):
    result = run(FORMATS[name](BAD), "--json")
    assert result.exit_code == 1
    assert summary(result.stdout) == [
        (2, "rnr-nak", "event"),
        (3, "retransmission", "event"),
        (3, "rnr-delay", "violation"),
        (4, "rnr-nak", "event"),
        (5, "retransmission", "event"),
        (6, "icrc", "violation"),
    ]


def test_json_has_the_documented_keys_and_counts_other_traffic(run):
    result = run(pcap([ARP, *GOOD[:2]]), "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "frames": 3,
        "rdma_packets": 2,
        "findings": [
            {
                "rule": "rnr-nak",
                "severity": "event",
                "frame": 3,
                "message": f"192.0.2.2 > 192.0.2.1 QP {GOOD[1].packet.dest_qp}: RNR NAK for PSN "
                f"{GOOD[1].packet.psn}: no receive is posted; retry after 122.88 ms",
            }
        ],
    }


def test_text_has_a_line_per_connection_and_folds_repeats(run):
    lines = run(pcap(recording("rc_drop_request_seq_nak_write"))).stdout.splitlines()
    assert lines[0].endswith("15 frames, 15 RDMA packets")
    (connection,) = [line for line in lines if line.startswith("  RC 192.0.2.1 QP")]
    assert "2 WRITE, 5,170 bytes; 5 retransmissions, 1 NAK; ACK latency" in connection
    assert "MTU 1024" in connection
    assert sum(" retransmission " in line for line in lines) == 1
    assert "      4 more frames: 10, 11, 12, 13" in lines
    assert lines[-1] == "0 violations, 0 warnings, 6 events"


@pytest.mark.parametrize("name", ["rc_bidirectional", "cm_rping_ipv4"])
def test_both_directions_share_one_line(name, run):
    (line,) = [line for line in run(pcap(recording(name))).stdout.splitlines() if " RC " in line]
    assert " <> " in line


@pytest.mark.parametrize("trace", [[], [ARP]])
def test_a_capture_without_rdma_says_so(trace, run):
    result = run(pcap(trace))
    assert (result.exit_code, "no RDMA traffic" in result.stdout) == (0, True)
    assert json.loads(run(pcap(trace), "--json").stdout)["findings"] == []


def test_a_cut_file_is_judged_up_to_the_cut(run):
    result = run(pcap(BAD)[:-5], "--json")
    assert result.exit_code == 1
    assert summary(result.stdout)[-1] == (5, "file-cut-off", "warning")


def test_standard_input_may_be_gzipped():
    result = run_installed("-", "--json", piped=gzip.compress(pcap(BAD)))
    assert (result.returncode, result.stderr) == (1, b"")
    assert (3, "rnr-delay", "violation") in summary(result.stdout)


def test_an_unusable_file_gives_status_2_one_message_and_no_report():
    result = run_installed("-", "--json", piped=pcap(BAD) + b"\xff" * 16)
    assert (result.returncode, result.stdout) == (2, b"")
    (message,) = result.stderr.decode().splitlines()
    assert "standard input: after frame 6: a record claims an absurd length" in message


@pytest.mark.parametrize(("trace", "status"), [(GOOD, 0), (BAD, 1)])
def test_a_reader_that_stops_early_does_not_change_the_status(trace, status):
    read_end, write_end = os.pipe()
    os.close(read_end)
    result = run_installed("-", piped=pcap(trace), stdout=write_end)
    os.close(write_end)
    assert (result.returncode, result.stderr) == (status, b"")


def test_a_report_that_cannot_be_written_gives_status_2(tmp_path):
    (tmp_path / "report").touch()
    with (tmp_path / "report").open("rb") as read_only:
        result = run_installed("-", piped=pcap(GOOD), stdout=read_only)
    assert result.returncode == 2
    assert result.stderr.startswith(b"goldwire: standard output: ")


def test_a_file_name_need_not_be_utf_8(tmp_path):
    path = tmp_path / os.fsdecode(b"\xff.pcap")
    path.write_bytes(pcap(GOOD))
    assert CliRunner().invoke(app, ["check", str(path)]).exit_code == 0


def test_json_stays_in_frame_order_beyond_what_it_sorts_in_memory(tmp_path):
    frames = [*range(2, 45_000), 1, 30_000]
    with (tmp_path / "spool").open("w+") as spool:
        findings = report.JsonReport(spool)
        for frame in frames:
            findings.add(Finding("cnp", Severity.EVENT, frame, ""))
        assert spool.tell() > 0
        output = "\n".join(findings.lines("capture", Checker()))
    assert [frame for frame, _, _ in summary(output)] == sorted(frames)


def test_start_up_loads_neither_the_pipeline_nor_the_collector():
    program = "import sys, goldwire.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "goldwire.check" in loaded
    assert not {"goldwire.flow", "goldwire.telemetry.collector"} & set(loaded)
