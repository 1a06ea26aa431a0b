"""`goldwire regress`, as a process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
from distributed import LocalCluster

from tools import CHECKOUT

pytestmark = pytest.mark.rtl
GOLDWIRE = Path(sys.executable).with_name("goldwire")
PATIENCE_S = 600


class Regress:
    def __init__(self, folder):
        self.gate, self.out = folder, folder / "out"

    def start(self, *arguments):
        command = [GOLDWIRE, "regress", "--benches", "tests.regress.benches", "--out", self.out]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([*command, *arguments], text=True, **pipes)

    def __call__(self, *arguments):
        return finish(self.start(*arguments))

    def waiting_processes(self):
        """The simulator that waits at the gate, and its parent."""
        wait_until((self.gate / "waiting").exists)
        return [int(word) for word in (self.gate / "waiting").read_text().split()]

    def open_gate(self):
        (self.gate / "open").touch()

    @property
    def starts(self):
        return sorted(int(seed) for seed in (self.gate / "starts").read_text().split())

    @property
    def suite(self):
        return ElementTree.parse(self.out / "junit.xml").find("testsuite")


def finish(process):
    output, _ = process.communicate(timeout=PATIENCE_S)
    return process.returncode, output


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.fixture
def regress(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    # Runs of one name share a folder and take turns at it, so two tests must not use the same.
    monkeypatch.setenv("BENCH_SUFFIX", f"_{os.getpid()}")
    return Regress(tmp_path)


def test_failures_are_grouped_each_with_its_command_and_a_ladder(regress):
    status, output = regress("--test", "wrong", "--test", "sound", "--test", "shouts")
    assert status == 1
    assert "1 passed, 4 failed, 3 frames compared" in output
    group = output.partition("2 failures: ")[2].partition("\n\n")[0].splitlines()
    assert "bth.psn (byte N): expected N, got N" in group[0]
    assert [line.split()[2].partition("_")[2][:4] for line in group[1:]] == ["earl", "late"]
    assert all(line.endswith("CONFIG=small SEED=1") for line in group[1:])
    assert (regress.suite.get("tests"), regress.suite.get("failures")) == ("5", "4")

    page = (regress.out / "report.html").read_text()
    culprit = page.partition('<g class="slow">')[2].partition("</g>")[0]
    assert any(f"RC_SEND_ONLY, QP 17, PSN {psn}," in culprit for psn in (5, 77))
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert len(list(regress.out.glob("failures/wrong_*/ComparePsns.pcap"))) == 3


def test_a_hang_and_a_broken_build_fail_and_the_others_go_on(regress):
    status, output = regress("--test", "hangs", "--test", "unbuildable", "--timeout", "2")
    assert status == 1
    assert "1 failure: the simulation hung" in output
    assert "1 failure: absent does not build" in output


def test_an_interrupted_regression_resumes_and_a_killed_simulator_is_run_again(regress):
    arguments = ("--test", "gated", "--seeds", "1-2,3", "--jobs", "1")
    process = regress.start(*arguments)
    simulator, _ = regress.waiting_processes()
    wait_until(lambda: (regress.out / "results.jsonl").read_text().count("\n") == 2)
    assert regress(*arguments) == (2, f"goldwire: {regress.out}: another regression is using it\n")
    process.terminate()
    status, output = finish(process)
    assert status == 130
    assert "1 passed, 0 failed, 2 not run" in output
    assert regress.suite.get("skipped") == "2"
    wait_until(lambda: not is_running(simulator))

    (regress.gate / "waiting").unlink()
    process = regress.start(*arguments)
    os.kill(regress.waiting_processes()[0], signal.SIGKILL)
    regress.open_gate()
    status, output = finish(process)
    assert status == 0
    assert "3 passed, 0 failed" in output
    assert regress.starts == [1, 2, 2, 2, 3]

    assert regress("--test", "gated", "--seeds", "3", "--again")[0] == 0
    assert regress.starts == [1, 2, 2, 2, 3, 3]


def test_a_result_of_other_sources_is_kept_but_does_not_count(regress):
    assert regress("--test", "gated")[0] == 0
    results = regress.out / "results.jsonl"
    results.write_text(results.read_text().replace('"sources": "', '"sources": "old'))
    assert regress("--test", "gated")[0] == 0
    assert regress.starts == [1, 1]
    assert results.read_text().count('"sources"') == 2


def test_a_cluster_finishes_although_a_worker_is_killed(regress):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        address = cluster.scheduler_address
        process = regress.start("--test", "gated", "--seeds", "1-3", "--scheduler", address)
        simulator, worker = regress.waiting_processes()
        assert worker in [nanny.pid for nanny in cluster.workers.values()]
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: not is_running(simulator))
        regress.open_gate()
        status, output = finish(process)
    assert status == 0, output
    assert "3 passed, 0 failed" in output
    assert regress.starts.count(2) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--seeds", "5-1"], "'5-1' is not a number or a range"),
        (["--seeds", "1-999999999999"], "more than 100,000 seeds"),
        (["--test", "nothing"], "no test's name contains 'nothing'"),
        (["--config", "huge"], "no such test runs in the configuration 'huge'"),
        (["--scheduler", "nonsense://"], "no Dask scheduler answers"),
    ],
)
def test_unusable_arguments_are_named(regress, arguments, message):
    status, output = regress(*arguments)
    assert status == 2
    assert message in output
