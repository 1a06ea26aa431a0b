"""The programs in the manual run."""

import re

from goldwire.firmware import build, run
from tests.firmware.tables import Tables
from tools import CHECKOUT

MANUAL = (CHECKOUT / "docs" / "firmware.md").read_text()


def listing(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_example_runs_over_a_faulty_link(tmp_path, monkeypatch):
    (tmp_path / "firmware").symlink_to(CHECKOUT / "firmware")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(listing("python"), names)
    assert names["status"] == 0


def test_the_flow_program_creates_its_rule(tmp_path, capfd):
    (tmp_path / "dns.c").write_text(listing("c"))
    tables = Tables("small")
    assert run(build([tmp_path / "dns.c"], tmp_path / "dns"), pipeline=tables) == 0
    assert (capfd.readouterr().out, len(tables.rules()[0])) == ("0 hits\n", 1)
