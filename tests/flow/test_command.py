"""`goldwire flow`, run as a user runs it."""

import subprocess
import sys
from pathlib import Path

import pytest

from goldwire.capture import CaptureReader, LinkType, read_frames, write_pcap
from tests.flow.rig import OUTER_V4, eth, ipv4, ipv6, rule, tcp, to

EXAMPLES = Path(__file__).parents[2] / "examples"
EXAMPLE = [
    EXAMPLES / "vxlan.rules",
    "--in",
    f"1={EXAMPLES}/tenant.pcap",
    "--in",
    f"0={EXAMPLES}/uplink.pcap",
]
TOO_LONG = "x" * 300
FRAME = bytes(eth() / ipv4() / tcp())


def goldwire_flow(*arguments, cwd):
    command = [Path(sys.executable).with_name("goldwire"), "flow", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def run(tmp_path):
    """Runs `my.rules`, made of the given text, on one frame in `in.pcap`, into `out`."""
    write_pcap(tmp_path / "in.pcap", [(5, FRAME)])

    def run(rules, *arguments):
        (tmp_path / "my.rules").write_text(rules)
        inputs = arguments or ["--in", "0=in.pcap"]
        return goldwire_flow("my.rules", *inputs, "--out", "out", cwd=tmp_path)

    return run


def test_the_example_prints_hits_drops_and_files(tmp_path):
    result = goldwire_flow(*EXAMPLE, "--out", "out", cwd=tmp_path)
    rows = [line.split()[:3] for line in result.stdout.splitlines()]
    assert (result.returncode, result.stderr) == (0, "")
    assert [(row[0], row[2]) for row in rows[3:6]] == [("5", "9"), ("2", "10"), ("10", "13")]
    assert ["1", "ecn"] in rows
    assert ["1", "bad_checksum"] in rows
    counts = {path.name: len(read_frames(path)) for path in (tmp_path / "out").iterdir()}
    assert counts == {"port0.pcap": 7, "port1.pcap": 8, "upcall.pcap": 2}


def test_captures_are_merged_by_time_and_outputs_keep_it(run, tmp_path):
    write_pcap(tmp_path / "other.pcap", [(1, FRAME + b"1"), (9, FRAME + b"9")])
    run(rule("eth", to(2)), "--in", "0=in.pcap", "1=other.pcap")
    records = [
        (record.time_ns, record.data) for record in CaptureReader(tmp_path / "out/port2.pcap")
    ]
    assert records == [(1, FRAME + b"1"), (5, FRAME), (9, FRAME + b"9")]


def test_a_second_run_leaves_nothing_stale_and_loses_nothing_of_the_users(run, tmp_path):
    run(rule("eth", to(2)))
    (tmp_path / "out/notes.txt").write_text("mine")
    write_pcap(tmp_path / "out/port5.pcap", [(0, b"my own capture")])
    result = run(rule("eth", to(3)))
    assert set(contents(tmp_path / "out")) == {
        "port3.pcap",
        "upcall.pcap",
        "notes.txt",
        "port5.pcap.~1~",
    }
    assert read_frames(tmp_path / "out/port5.pcap.~1~") == [b"my own capture"]
    assert "port5.pcap.~1~" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--in", "0=out/port2.pcap"], "out/port2.pcap: this input would be replaced"),
        (["--in", "0=in.pcap", "--in", "1=missing.pcap"], "missing.pcap: No such file"),
        (["--in", f"0={TOO_LONG}"], f"{TOO_LONG}: File name too long"),
        (["--in", "0=my.rules"], "my.rules: not a pcap"),
        (["--in", "in.pcap"], "expected PORT=CAPTURE"),
        (["--in", "8=in.pcap"], "no port 8"),
        (["--in", "0=in.pcap", "--explain", "2"], "no frame 2 enters port 0"),
    ],
)
def test_unusable_input_gives_status_2_and_leaves_the_folder_alone(
    run, tmp_path, arguments, message
):
    run(rule("eth", to(2)))
    before = contents(tmp_path / "out")
    result = run(rule("eth", to(3)), *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("folder", ["in.pcap/out", TOO_LONG], ids=["below a file", "too long"])
def test_a_folder_that_cannot_be_made_gives_status_2(tmp_path, folder):
    (tmp_path / "in.pcap").touch()
    result = goldwire_flow(*EXAMPLE, "--out", folder, cwd=tmp_path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"{folder}: cannot be written" in result.stderr


def test_a_bad_rule_creates_no_folder(run, tmp_path):
    result = run("\n" + rule("eth / bogus", "drop"))
    assert result.returncode == 2
    assert result.stderr.startswith("goldwire: my.rules: line 2: at 'bogus'")
    assert not (tmp_path / "out").exists()


def test_explain_shows_the_lookup_the_actions_and_the_fate(tmp_path):
    lines = goldwire_flow(*EXAMPLE, "--explain", "0:9", cwd=tmp_path).stdout.splitlines()
    assert lines[0] == "Frame 9 enters port 0 with 133 bytes"
    assert "vxlan vni 5001" in lines[1]
    assert lines[2:5] == ["  hit: line 13", "  decapsulate vxlan", "dropped: ecn"]


def test_explain_names_each_action_and_each_copy(run, tmp_path):
    write_pcap(tmp_path / "in.pcap", [(5, bytes(eth() / ipv6() / tcp()))])
    edits = "set_ipv6_dst ipv6_addr fd00::9 / set_tp_src port 53 / dec_ttl / mark id 7"
    rules = [
        f"set vxlan {OUTER_V4} vni 5001",
        "set sample_actions 0 queue index 3 / end",
        rule("ipv6", f"{edits} / sample ratio 1 index 0 / jump group 1"),
        rule("eth", f"vxlan_encap / {to(2)}", "group 1 transfer"),
    ]
    result = run("\n".join(rules), "--in", "0=in.pcap", "--explain", "1")
    assert "src fd00::1 dst fd00::2" in result.stdout
    assert {line.strip() for line in result.stdout.splitlines()} >= {
        "set ipv6_dst to fd00::9",
        "set tp_src to 53",
        "DecTtl",
        "sample 1 in 1",
        "then jump to group 1",
        "encapsulate in vxlan 5001",
        "send to port 2",
        "sent: 81 bytes to upcall, queue 3, mark 7",
        "sent: 131 bytes to port 2, mark 7",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--in", "0=-", "1=-", "--out", "out"], "standard input can feed only one port"),
        (["--in", "0=in.pcap", "--explain", "first"], "expected a frame number"),
        (["--in", "0=in.pcap"], "--out DIR is missing"),
        (["--in", "0=in.pcap", "--out", "in.pcap"], "--out must be a folder"),
        (["--in", "0=native.pcap", "--out", "out"], "none of its 1 frames is Ethernet or IP"),
    ],
)
def test_unusable_arguments_are_named(tmp_path, arguments, message):
    write_pcap(tmp_path / "in.pcap", [(5, FRAME)])
    write_pcap(tmp_path / "native.pcap", [(5, bytes(26))], link_type=LinkType.INFINIBAND)
    result = goldwire_flow(EXAMPLES / "vxlan.rules", *arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert read_frames(tmp_path / "in.pcap") == [FRAME]


def test_a_run_that_can_do_little_says_why(run, tmp_path):
    write_pcap(tmp_path / "raw.pcap", [(5, FRAME[14:])], link_type=LinkType.RAW_IP)
    write_pcap(tmp_path / "empty.pcap", [])
    result = run("# no rule yet", "--in", "0=raw.pcap", "1=empty.pcap")
    assert result.returncode == 0
    for remark in ("no rule is created", "were given one", "the capture holds no frames"):
        assert remark in result.stderr


@pytest.mark.parametrize(
    ("actions", "reason"),
    [("rss queues 300 end", "255"), (f"meter mtr_id 1 / {to(1)}", "the capture's time")],
)
def test_rtl_refuses_a_rule_that_only_the_model_can_run(run, tmp_path, actions, reason):
    result = run(f"set meter 1 bps 1000\n{rule('eth', actions)}", "--in", "0=in.pcap", "--rtl")
    assert result.returncode == 2
    assert "my.rules: line 2: this rule runs only without --rtl" in result.stderr
    assert reason in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.rtl
def test_the_rtl_writes_the_same_files_and_counts_as_the_model(tmp_path):
    outputs = []
    for flags in ([], ["--rtl"]):
        result = goldwire_flow(*EXAMPLE, "--out", "out", *flags, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        outputs.append((result.stdout.splitlines()[1:], contents(tmp_path / "out")))
    assert outputs[0] == outputs[1]
