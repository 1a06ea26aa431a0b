import json
import subprocess
import sys
from dataclasses import replace

import pytest

from goldwire.errors import InputError
from goldwire_tb.benches.registry import BENCHES
from goldwire_tb.coverage import planned
from goldwire_tb.plan import Entry, read_plan
from goldwire_tb.plan.audit import Inventory, gaps
from tools.formal import read_proofs

SOUND = Entry("area.rule", "Area", "A rule", ["a.py::*"], ["bench"], ["proof"], ["point"])
SMALL = Inventory(
    tests=["a.py::test_rtl", "b.py::test_model"],
    rtl_tests=["a.py::test_rtl"],
    benches=["bench"],
    proofs=["proof"],
    points=["point"],
)


def test_every_entry_has_a_test_that_exists(tmp_path, pytestconfig):
    listing = tmp_path / "tests.json"
    command = [sys.executable, "-m", "tests.plan.collect", listing]
    subprocess.run(command, cwd=pytestconfig.rootpath, check=True)
    on_rtl = json.loads(listing.read_text())
    inventory = Inventory(
        tests=on_rtl,
        rtl_tests=[name for name in on_rtl if on_rtl[name]],
        benches=[bench.name for bench in BENCHES if not bench.is_soak],
        proofs=[proof.name for proof in read_proofs()],
        points=planned(),
    )
    assert list(gaps(read_plan(), inventory)) == []


@pytest.mark.parametrize(
    ("fields", "gap"),
    [
        ({"tests": [], "benches": []}, "it has no test"),
        ({"tests": ["a.py::test_gone"]}, "none of the tests is a.py::test_gone"),
        ({"benches": ["gone"]}, "none of the benches is gone"),
        ({"proofs": ["gone"]}, "none of the proofs is gone"),
        ({"points": ["gone"]}, "none of the points is gone"),
        ({"tests": ["b.py::*"], "benches": []}, "no test runs on the RTL, and model_only gives"),
        ({"model_only": "A reason"}, "it is model_only, but a test runs on the RTL"),
    ],
)
def test_a_gap_in_an_entry_is_named(fields, gap):
    (found,) = gaps([SOUND, replace(SOUND, name="area.other", **fields)], SMALL)
    assert found.startswith(f"area.other: {gap}")


def test_a_bench_outside_the_plan_is_named():
    inventory = replace(SMALL, benches=["bench", "stray"])
    assert list(gaps([SOUND], inventory)) == ["no entry has stray among its benches"]


@pytest.mark.parametrize(
    "text", ["[rule]", 'title = "T"\n[rule]\nrule = "R"\ntest = []', "title ="]
)
def test_a_broken_file_is_named(tmp_path, text):
    (tmp_path / "area.toml").write_text(text)
    with pytest.raises(InputError, match=r"area\.toml: not a part of a test plan"):
        read_plan(tmp_path)


def test_each_proofs_planted_fault_still_fits_the_rtl():
    for proof in read_proofs():
        path, faulty = proof.planted()
        assert faulty != path.read_text()
