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


# A leaf starts the traces of its own hosts and ends the others. A spine passes them on.
RTL_IN_EVERY_ROLE = ["--rtl", 1, 103]


@pytest.mark.parametrize(
    ("hosts", "slow_node", "options"),
    [
        (8, None, []),
        (8, 103, []),
        (17, 101, []),
        pytest.param(4, None, RTL_IN_EVERY_ROLE, marks=pytest.mark.rtl),
        pytest.param(4, 103, RTL_IN_EVERY_ROLE, marks=pytest.mark.rtl),
    ],
)
def test_the_reports_alone_name_the_slow_spine(allreduce, tmp_path, hosts, slow_node, options):
    slowness = ["--slow-node", slow_node] if slow_node else []
    output = allreduce("--hosts", hosts, *slowness, *options)
    assert output.startswith(f"the sums are right on all {hosts} hosts")
    capture = tmp_path / "new" / "out" / "reports.pcap"
    blocks = [parse_report(frame).block for frame in read_frames(capture)]
    assert {block.hops[1].node for block in blocks} == {101, 102, 103, 104}
    if options:
        assert {(1, 103, 2), (2, 103, 1)} <= {tuple(hop.node for hop in b.hops) for b in blocks}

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
        (["--rtl", 1, 3], "--rtl 3 is no switch"),
        (["--rtl", 1, "--hosts", 25], "--hosts must be from 2 to 24"),
        (["--out", __file__], "--out: "),
    ],
)
def test_bad_arguments_are_named(allreduce, capsys, arguments, message):
    with pytest.raises(SystemExit) as refusal:
        allreduce(*arguments)
    assert refusal.value.code == 2
    assert message in capsys.readouterr().err
