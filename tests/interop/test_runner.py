"""The runner of `make interop`, with rows that need no peer."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from goldwire_tb.interop.__main__ import main, run_rows, select_rows
from goldwire_tb.interop.child import child
from goldwire_tb.interop.errors import expect
from goldwire_tb.interop.guest import boot
from goldwire_tb.interop.registry import ROWS
from goldwire_tb.interop.row import Row

PROGRAMS = ["rping", *(f"ibv_{service}_pingpong" for service in ("rc", "uc", "ud"))]
PROGRAMS += [f"ib_{verb}_bw" for verb in ("write", "read", "send", "atomic")]


@pytest.mark.parametrize("device", ["model", "rtl"])
def test_every_program_has_both_roles_and_both_ip_versions_and_on_rc_a_lossy_link(device):
    for program in PROGRAMS:
        is_reliable = "_uc_" not in program and "_ud_" not in program
        for version in ("ipv4", "ipv6"):
            assert len(select_rows(ROWS, f"{device} {program} {version} clean")) == 2
            assert len(select_rows(ROWS, f"{device},{program},{version},lossy")) == 2 * is_reliable


def test_a_whole_name_selects_its_row_alone():
    assert all(select_rows(ROWS, row.name) == [row] for row in ROWS)


def test_words_that_match_no_row_are_refused_with_those_that_would():
    result = CliRunner().invoke(main, ["--test", "rpin"])
    assert result.exit_code == 2
    assert "no row matches 'rpin'" in result.output and "rping" in result.output


def test_a_peer_is_shared_until_a_row_fails_and_the_rest_still_run(tmp_path, capsys):
    history = []

    @contextmanager
    def peer(logs):
        logs.mkdir(exist_ok=True)
        (logs / "peer.log").touch()
        history.append("start")
        yield
        history.append("stop")

    def row(name):
        def run(setting):
            setting.peers.get(peer)
            history.append(name)
            expect(name != "bad", "it went wrong")
            return "fine"

        return Row(name, run)

    assert run_rows([row("first"), row("bad"), row("last")], tmp_path, seed=7) == 1
    assert history == ["start", "first", "bad", "stop", "start", "last", "stop"]
    output = capsys.readouterr().out
    assert "it went wrong" in output and "make interop TEST=bad SEED=7" in output
    assert "2 passed, 1 failed" in output
    assert (tmp_path / "bad" / "peers" / "peer.log").exists()


def test_a_missing_program_ends_the_run_with_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    row = Row("guest", lambda setting: setting.peers.get(boot))
    assert run_rows([row], tmp_path, seed=1) == 2
    assert "apt-get install qemu-system-x86" in capsys.readouterr().err


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="the peers run on Linux alone")
def test_a_peer_ends_with_its_block_and_with_a_runner_that_is_killed(tmp_path):
    with child(["sleep", "600"], tmp_path / "log") as process:
        assert is_running(process.pid)
    assert not is_running(process.pid)

    program = (
        "import pathlib, sys, time; from goldwire_tb.interop.child import child\n"
        "log = pathlib.Path(sys.argv[1])\n"
        "with child(['sh', '-c', 'echo up; exec sleep 600'], log) as process:\n"
        "    while not log.read_text(): time.sleep(0.01)\n"
        "    print(process.pid, flush=True); time.sleep(600)"
    )
    command = [sys.executable, "-c", program, tmp_path / "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as runner:
        pid = int(runner.stdout.readline())
        os.kill(runner.pid, signal.SIGKILL)
    end = time.monotonic() + 60
    while is_running(pid) and time.monotonic() < end:
        time.sleep(0.01)
    assert not is_running(pid)
