"""The programs in the manual run."""

import re

from tools import CHECKOUT

MANUAL = (CHECKOUT / "docs" / "firmware.md").read_text()


def listing(language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[number]


def test_the_example_runs_over_a_faulty_link(tmp_path, monkeypatch):
    (tmp_path / "firmware").symlink_to(CHECKOUT / "firmware")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(listing("python"), names)
    assert names["status"] == 0


def test_the_flow_program_forwards_a_query(tmp_path, monkeypatch, capfd):
    (tmp_path / "dns.c").write_text(listing("c"))
    monkeypatch.chdir(tmp_path)
    exec(listing("python", 1), {})
    assert capfd.readouterr().out == "0 hits\n1\n"
