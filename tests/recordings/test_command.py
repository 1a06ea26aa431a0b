"""`make recordings` as its user meets it: exit statuses, and files that are broken."""

import json
import subprocess
import sys
from random import Random

import pytest

from goldwire.errors import InputError
from goldwire_tb.recordings import check_recording, find_recordings, model_device
from goldwire_tb.recordings.__main__ import run_folder
from tests.recordings.copies import Copy

WITHOUT_SIMULATOR = """
import runpy, sys
sys.modules.update(cocotb=None, scapy=None, pyuvm=None)
runpy.run_module("goldwire_tb.recordings", run_name="__main__")
"""


def command(folder):
    arguments = [sys.executable, "-c", WITHOUT_SIMULATOR, str(folder)]
    return subprocess.run(arguments, capture_output=True, text=True, check=False)


def test_a_good_folder_passes_without_cocotb_or_scapy(tmp_path):
    Copy.of("rc_write").write(tmp_path, "any name.v2")
    finished = command(tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert "1 passed, 0 failed" in finished.stdout


def test_a_missing_folder_is_a_clear_error(tmp_path):
    finished = command(tmp_path / "absent")
    assert (finished.returncode, finished.stderr) == (
        2,
        f"recordings: {tmp_path / 'absent'}: no such folder\n",
    )


def test_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        find_recordings(tmp_path)


def test_one_bad_recording_fails_the_folder_and_the_rest_still_run(tmp_path, capsys):
    copy = Copy.of("rc_write")
    copy.write(tmp_path, "c")
    copy.endpoint("B")["final_qp_state"] = "ERR"
    copy.write(tmp_path, "b")
    assert run_folder(tmp_path, model_device) == 1
    (tmp_path / "a.json").write_text("{")
    assert run_folder(tmp_path, model_device) == 2
    output = capsys.readouterr()
    assert "B, final state: expected ERR, got RTS" in output.out
    assert "1 passed, 1 failed, 1 unreadable" in output.out
    assert "a.json: is not JSON" in output.err


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".json", None, "another.json: cannot be read"),
        (".pcap", None, "another.pcap"),
        (".json", lambda data: b"[]", "the document must be an object"),
        (".json", lambda data: b"\xff" + data, "is not JSON"),
        (".json", lambda data: data.replace(b'"sq_psn"', b'"psn"'), 'endpoints.A lacks "sq_psn"'),
        (".json", lambda data: data.replace(b'"memory"', b'"ram"', 1), 'A lacks "memory"'),
        (".json", lambda data: data.replace(b"RDMA_WRITE", b"POKE"), r"timeline\[0\].wrs\[0\]"),
        (".pcap", lambda data: data[:-5], "cut off after frame 14"),
        (".pcap", lambda data: data[:24], "holds no frames"),
        (".pcap", lambda data: b"not a capture, but long enough for one", "another.pcap"),
    ],
)
def test_a_broken_file_is_named_with_the_place(suffix, damage, message, tmp_path):
    path = Copy.of("rc_write").write(tmp_path).with_suffix(suffix)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    (found,) = find_recordings(tmp_path)
    with pytest.raises(InputError, match=message):
        check_recording(found)


def leaves(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from leaves(node[key])


@pytest.mark.parametrize(
    "name",
    [
        "rc_send_invalidate",
        "uc_drop_middle",
        "ud_bad_qkey",
        "cm_rping_ipv4",
        "tool_ibv_rc_pingpong",
    ],
)
def test_no_value_in_the_json_gives_a_traceback(name, tmp_path):
    random, refused = Random(name), 0
    for _ in range(40):
        copy = Copy.of(name)
        node, key = random.choice(list(leaves(copy.document)))
        node[key] = json.loads(random.choice(["null", "0", "-1", "4294967295", '"x"', "[]", "{}"]))
        try:
            refused += bool(copy.check(tmp_path).failures)
        except InputError:
            refused += 1
    assert refused > 20
