import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from goldwire.errors import InputError
from goldwire_tb.launcher import (
    Design,
    SimulationFailed,
    build,
    configuration,
    simulate,
    source_list,
)
from goldwire_tb.launcher.cache import exclusive_folder
from tests.tb.helpers import HDL

BENCH = "tests.tb.launcher_bench"
ANSWER = Design("answer", [HDL / "answer.sv"], {"Offset": 2}, optimize=False)


def run(design=ANSWER, tests="passes", answer=42, **options):
    return simulate(design, BENCH, tests=tests, settings={"answer": answer}, **options)


@pytest.fixture
def editable(tmp_path):
    """A copy of the design that a test may change."""
    for name in ("answer.sv", "answer.svh"):
        (tmp_path / name).write_text((HDL / name).read_text())
    return replace(ANSWER, sources=[tmp_path / "answer.sv"])


@pytest.mark.rtl
def test_a_passing_run_reports_its_tests_and_frames():
    result = run(seed=17, waves=False)
    assert [test.name for test in result.tests] == ["passes"]
    assert result.frames_compared == 17
    assert result.waves is None


@pytest.mark.rtl
@pytest.mark.parametrize(
    ("tests", "reason"),
    [
        ("fails", "fails: AssertionError: a planned failure"),
        ("passes|fails", "a planned failure"),
        ("crashes", r"crashed \(Aborted\)"),
        ("exits_quietly", "ran no test"),
        ("waits_for_ever", "limit of simulated time"),
        ("no_such_test", "ran no test"),
    ],
)
def test_a_bad_ending_fails_with_its_reason_and_log(tests, reason):
    with pytest.raises(SimulationFailed, match=reason) as failure:
        run(tests=tests, sim_limit_us=5)
    assert failure.value.log.is_file()
    assert str(failure.value.log) in str(failure.value)


@pytest.mark.rtl
def test_a_run_that_stops_advancing_is_killed():
    with pytest.raises(SimulationFailed, match="still running after 2 s"):
        run(tests="stops_time", wall_limit_s=2)


@pytest.mark.rtl
def test_a_module_that_does_not_import_fails():
    with pytest.raises(SimulationFailed, match="No module named 'no_such_bench'"):
        simulate(ANSWER, "no_such_bench")


@pytest.mark.rtl
def test_only_a_change_of_content_rebuilds(editable):
    with ThreadPoolExecutor(2) as pool:
        first, parallel = pool.map(build, [editable, editable])
    assert first == parallel
    log = first.with_name("build.log")
    built_at = log.stat().st_mtime_ns

    source = editable.sources[0]
    source.touch()
    assert build(editable) == first
    assert log.stat().st_mtime_ns == built_at

    header = source.with_suffix(".svh")
    header.write_text(header.read_text().replace("40", "50"))
    run(editable, answer=52)
    source.write_text(source.read_text().replace("+ Offset", "- Offset"))
    run(editable, answer=48)


@pytest.mark.rtl
def test_a_source_that_does_not_compile_fails_with_the_error(editable):
    editable.sources[0].write_text("module answer;\n  nonsense\nendmodule\n")
    with pytest.raises(SimulationFailed, match=r"does not build: %Error.*answer\.sv:3"):
        build(editable)


@pytest.mark.rtl
def test_waves_in_the_environment_leaves_an_fst(monkeypatch):
    monkeypatch.setenv("WAVES", "1")
    header = run().waves.read_bytes()[:9]
    assert header == b"\0" + (329).to_bytes(8)  # an FST's first block and its fixed length


def test_a_folder_unused_for_weeks_is_pruned_unless_it_is_held(tmp_path):
    long_ago = time.time() - 30 * 24 * 3600
    for name in ("stale", "recent"):
        (tmp_path / name).mkdir()
    with exclusive_folder(tmp_path / "held") as held:
        for folder in (held, tmp_path / "stale"):
            os.utime(folder, (long_ago, long_ago))
        with exclusive_folder(tmp_path / "new"):
            folders = {path.name for path in tmp_path.iterdir() if path.is_dir()}
    assert folders == {"held", "new", "recent"}


def test_source_lists_nest_and_name_each_file_once(tmp_path):
    (tmp_path / "inner").mkdir()
    for name in ("inner/a.sv", "b.sv"):
        (tmp_path / name).touch()
    (tmp_path / "inner/inner.f").write_text("a.sv  // a comment\n")
    (tmp_path / "outer.f").write_text("-F inner/inner.f\n\nb.sv\ninner/a.sv\n")
    assert source_list(tmp_path / "outer.f") == [tmp_path / "inner/a.sv", tmp_path / "b.sv"]


def test_unusable_input_is_named(tmp_path, monkeypatch):
    (tmp_path / "list.f").write_text("\nmissing.sv\n")
    with pytest.raises(InputError, match=r"list\.f, line 2: no such file: missing\.sv"):
        source_list(tmp_path / "list.f")
    with pytest.raises(InputError, match=r"no configuration named 'huge'.*small"):
        configuration("gw_hca", "huge")
    with pytest.raises(InputError, match="no such source file"):
        build(replace(ANSWER, sources=[Path(tmp_path / "gone.sv")]))
    monkeypatch.setenv("SEED", "lucky")
    with pytest.raises(InputError, match="SEED=lucky"):
        run()
