"""The runs that coverage is taken from: benches by seeds, and the tests folder by folder."""

import hashlib
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from goldwire_tb.benches.bench import Job as BenchJob
from goldwire_tb.benches.bench import select
from goldwire_tb.benches.registry import BENCHES
from goldwire_tb.paths import rtl_root

ROOT = rtl_root().parent

_TESTS = ROOT / "tests"
_SOURCE_FOLDERS = ("benchmarks", "examples", "firmware", "models", "rtl", "tb")
# From random values, logic would run lines before its reset that no stimulus reaches.
_LINES = ("--coverage-line", "--x-initial", "0")
_TOGGLES = (*_LINES, "--coverage-toggle")
_TOGGLE_CONFIG = "small"
# It holds the four other designs again, so its toggles would double the time to compile.
_TOP_WITHOUT_TOGGLES = "gw_nic_harness"
# The first patches the RTL, and the others test neither the RTL nor the model.
_FILES_LEFT_OUT = ("test_planted_faults.py", "test_agents.py", "test_launcher.py", "test_sim.py")
_FOLDERS_LEFT_OUT = ("plan", "tools")
_NO_TESTS_COLLECTED = 5


@dataclass(frozen=True)
class Job:
    name: str
    command: Sequence[str]
    verilator_flags: Sequence[str]
    #: Of all the files that its result depends on.
    digest: str
    measures_model: bool = True
    good_statuses: Sequence[int] = (0,)


def plan_jobs(seeds: Sequence[int]) -> list[Job]:
    sources = _digest(path for name in _SOURCE_FOLDERS for path in _files(ROOT / name))
    benches = [
        _bench_job(bench, seed, sources, is_first_seed=seed == seeds[0])
        for seed in seeds
        for bench in select(BENCHES, "", None)
    ]
    shared = _digest(path for path in _files(_TESTS) if not path.match("test_*.py"))
    folders = sorted({path.parent for path in _TESTS.glob("*/test_*.py")})
    tests = [
        _test_job(folder, kind, marks, sources + shared)
        for kind, marks in (("model", "not rtl"), ("rtl", "rtl"))
        for folder in folders
        if folder.name not in _FOLDERS_LEFT_OUT
    ]
    return [*benches, *tests]


def _bench_job(job: BenchJob, seed: int, digest: str, *, is_first_seed: bool) -> Job:
    bench, config = job
    is_small = config == _TOGGLE_CONFIG
    has_toggles = is_small and bench.design(config).top != _TOP_WITHOUT_TOGGLES
    options = ["--test", bench.name, "--config", config, "--seed", str(seed)]
    return Job(
        f"{bench.name}-{config}-seed{seed}",
        [sys.executable, "-m", "goldwire_tb.sim", *options],
        _TOGGLES if has_toggles else _LINES,
        digest,
        measures_model=is_small and is_first_seed,  # it slows a bench, and more runs add little
    )


def _test_job(folder: Path, kind: str, marks: str, digest: str) -> Job:
    ignored = [f"--ignore=tests/tb/{name}" for name in _FILES_LEFT_OUT]
    options = [str(folder.relative_to(ROOT)), "-m", marks, *ignored]
    return Job(
        f"tests-{folder.name}-{kind}",
        [sys.executable, "-m", "pytest", *options],
        _LINES,
        digest + _digest(_files(folder)),
        good_statuses=(0, _NO_TESTS_COLLECTED),
    )


def _files(folder: Path) -> list[Path]:
    paths = sorted(folder.rglob("*"))
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(bytes(path.relative_to(ROOT)) + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]
