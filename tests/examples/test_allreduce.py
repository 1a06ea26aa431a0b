import json
import subprocess
import sys
from pathlib import Path

import pytest

from goldwire.capture import read_frames
from goldwire.fabric import Fabric
from goldwire.telemetry import parse_report
from tests.examples.test_verbs_examples import run

GOLDWIRE = Path(sys.executable).with_name("goldwire")


@pytest.fixture
def allreduce(monkeypatch, capsys, tmp_path):
    def start(*arguments, out=tmp_path / "new" / "out"):
        return run("allreduce.py", monkeypatch, capsys, "--out", out, *arguments)

    return start


@pytest.mark.parametrize(("hosts", "slow_node"), [(8, None), (8, 103), (17, 101)])
def test_the_reports_alone_name_the_slow_spine(allreduce, tmp_path, hosts, slow_node):
    output = allreduce("--hosts", hosts, *(["--slow-node", slow_node] if slow_node else []))
    assert output.startswith(f"the sums are right on all {hosts} hosts")
    capture = tmp_path / "new" / "out" / "reports.pcap"
    blocks = [parse_report(frame).block for frame in read_frames(capture)]
    assert {block.hops[1].node for block in blocks} == {101, 102, 103, 104}

    collector = subprocess.run(
        [GOLDWIRE, "ipt", capture, "--json"], capture_output=True, check=True
    )
    suspect = json.loads(collector.stdout)["suspect"]
    if slow_node is None:
        assert suspect is None
    else:
        assert (suspect["node"], suspect["queue"]) == (slow_node, 3)


def test_a_wrong_sum_fails_the_run(allreduce, monkeypatch):
    add_host = Fabric.add_host

    def add_host_with_a_stuck_bit(fabric, address):
        host = add_host(fabric, address)
        memory = host.device.memory
        write = memory.write
        memory.write = lambda at, data: write(at, b"\1" + data[1:] if len(data) == 1024 else data)
        return host

    monkeypatch.setattr(Fabric, "add_host", add_host_with_a_stuck_bit)
    with pytest.raises(SystemExit, match="the sums are wrong on 3 of 3 hosts"):
        allreduce("--hosts", 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--slow-node", 105], "--slow-node 105 is no switch"),
        (["--hosts", 1], "--hosts must be from 2"),
        (["--out", __file__], "--out: "),
    ],
)
def test_bad_arguments_are_named(allreduce, capsys, arguments, message):
    with pytest.raises(SystemExit) as refusal:
        allreduce(*arguments)
    assert refusal.value.code == 2
    assert message in capsys.readouterr().err
