"""The merging, the waivers and the verdicts of `make coverage`, on small made-up inputs."""

import sys
from dataclasses import replace

import pytest

from goldwire.errors import InputError
from goldwire_tb.coverage import CROSSES, merge, missed, planned, read_hits, wrongly_excluded
from goldwire_tb.coverage.collector import sample, save
from goldwire_tb.coverage.hca_plan import STATE_BY_EVENT
from goldwire_tb.paths import rtl_root
from tools.coverage.figures import Figure
from tools.coverage.jobs import Job
from tools.coverage.lines import judge_lines
from tools.coverage.points import read_points
from tools.coverage.probes import with_probes
from tools.coverage.store import Store
from tools.coverage.waivers import (
    WAIVERS_FILE,
    Waiver,
    apply_waivers,
    load_waivers,
    matching_lines,
)

SOURCE = """\
module cell_under_test;
  always_comb begin
    if (a) x = 1;
    y = 2;
  end
  function automatic logic pick();
    if (a) return 0;
    return 1;
  endfunction
endmodule
"""


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "cell.sv"
    path.write_text(SOURCE)
    return path


def record(line, column, what, count, *, lines="", module="cell", file="cell.sv"):
    fields = {"f": file, "l": line, "n": column, "t": "line", "page": f"v_line/{module}", "o": what}
    fields |= ({"S": lines} if lines else {}) | {"h": f"top.u_{module}"}
    return (
        "C '" + "".join(f"\x01{name}\x02{value}" for name, value in fields.items()) + f"' {count}"
    )


def judge(source, *runs):
    files = [source.with_name(f"run{number}.dat") for number in range(len(runs))]
    for file, records in zip(files, runs, strict=True):
        file.write_text("\n".join(["# SystemC::Coverage-3", *records, ""]))
    return judge_lines([source], read_points(files, {"cell.sv": source}))[source]


def test_a_line_needs_both_ways_of_its_branch_from_any_run_or_instance(source):
    taken = [record(3, 5, "if", 4, lines="3"), record(3, 6, "else", 0)]
    passed_over = [record(3, 5, "if", 0, lines="3"), record(3, 6, "else", 9, module="cell__W8")]
    assert not judge(source, taken)[3]
    assert judge(source, taken, passed_over)[3]


def test_statements_that_no_run_compiled_count_as_missed(source):
    other_file = [record(2, 3, "block", 1, lines="2-4", file="harness.sv")]
    assert judge(source, other_file) == {3: False, 4: False, 7: False, 8: False}


@pytest.mark.parametrize("returns", [0, 3])
def test_an_early_return_is_judged_by_its_probe(source, returns):
    assert with_probes(source).count(b"endcase return") == 2
    assert with_probes(source).count(b"\n") == SOURCE.count("\n")
    branch = [record(7, 5, "if", 0, lines="7"), record(7, 6, "else", 2)]
    assert judge(source, [*branch, record(7, 30, "case", returns, lines="7")])[7] == bool(returns)


def test_a_file_of_points_that_was_cut_short_is_named(source):
    with pytest.raises(InputError, match=r"run0\.dat is damaged"):
        judge(source, [record(3, 5, "if", 4)[:20]])


def test_a_waiver_takes_missed_lines_only_and_is_stale_without_one(source):
    needed, covered, gone = (Waiver(source, text, "why") for text in ("y  = 2;", "return 1;", "z;"))
    waived = apply_waivers([needed, covered, gone], {source: {3: False, 4: False, 8: True}})
    assert waived == ({(source, 4): "why"}, [covered, gone])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('file = "cell.sv"\nlines = ["y = 2;"]', "waiver 1: it takes .* a reason"),
        ('file = "cell.sv"\nlines = ["y = 2;"]\nreason = " "', "must have text"),
        ('file = "cell.sv"\nlines = []\nreason = "why"', "must have text"),
        ('file = "gone.sv"\nlines = ["y = 2;"]\nreason = "why"', "there is no .*gone.sv"),
        ("file = ", "waivers.toml: Invalid value"),
    ],
)
def test_a_malformed_waiver_is_refused(source, entry, message):
    path = source.with_name("waivers.toml")
    path.write_text(f"[[waiver]]\n{entry}")
    with pytest.raises(InputError, match=message):
        load_waivers(path, source.parent)


def test_every_waiver_names_a_line_that_the_rtl_has():
    waivers = load_waivers(WAIVERS_FILE, rtl_root())
    assert [waiver for waiver in waivers if not matching_lines(waiver)] == []


def test_samples_are_saved_merged_and_held_to_the_plan(tmp_path):
    assert read_hits(tmp_path) == {}
    for state in ("RTS", "RTS", "RESET"):
        sample(STATE_BY_EVENT, state, "TRANSMIT")
    save(tmp_path)
    point = STATE_BY_EVENT.name
    hits = merge([read_hits(tmp_path), {point: {"RTS / TRANSMIT": 1, "ERR / destroy": 1}}])
    assert hits == {point: {"RESET / TRANSMIT": 1, "RTS / TRANSMIT": 3, "ERR / destroy": 1}}
    assert set(planned()[point]) - set(missed(hits)[point]) == {"RTS / TRANSMIT", "ERR / destroy"}
    (wrong,) = wrongly_excluded(hits)
    assert wrong.startswith(f"{point}: RESET / TRANSMIT (the send queue runs only")


def test_a_sample_outside_the_plan_is_an_error():
    with pytest.raises(ValueError, match="has no state 'ASLEEP'"):
        sample(STATE_BY_EVENT, "ASLEEP", "TRANSMIT")


def test_without_hits_every_point_misses_all_its_bins():
    assert missed({}) == planned()
    assert len(planned()) == len(CROSSES)
    assert all(planned().values())


@pytest.mark.parametrize(
    ("hit", "total", "share", "is_missed"),
    [(95, 100, "95.0%", False), (9499, 10_000, "94.9%", True), (0, 0, "none", True)],
)
def test_a_figure_is_never_rounded_up_to_its_target(hit, total, share, is_missed):
    figure = Figure("lines", hit, total, 95)
    assert (figure.share, figure.is_missed) == (share, is_missed)


def test_only_a_job_that_passed_on_the_same_sources_is_current(tmp_path):
    store = Store(tmp_path, {})
    good = Job("job", [sys.executable, "-c", "pass"], [], "sources", measures_model=False)
    bad = replace(good, command=[sys.executable, "-c", "raise SystemExit('broken')"])
    assert not store.is_current(good)
    assert store.run(good)
    assert store.is_current(good)
    assert not store.is_current(replace(good, digest="changed"))
    assert not store.run(bad)
    assert not (store.is_current(bad) or store.is_current(good))
    assert "broken" in store.log(bad).read_text()
