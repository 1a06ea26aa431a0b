"""The tests that mutants are run against: benches of `make sim`, and files of pytest tests."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import pytest

from goldwire.errors import GoldwireError
from goldwire_tb.benches.bench import select
from goldwire_tb.benches.registry import BENCHES
from goldwire_tb.launcher import SimulationFailed
from goldwire_tb.launcher.results import SimulatorKilled
from goldwire_tb.launcher.run import DEFAULT_SEED
from tools import CHECKOUT

_MODULE_OF_TESTS = re.compile(r"\btests(?:\.\w+)+")
_ON_FAST = re.compile(r"\[.*\bfast\b|\[512\]")

# To leave a test out can only lower the score.
_LEFT_OUT = (
    # These test the testbench, or plant faults of their own.
    "planted",
    "tests/regress/",
    "tests/tools/",
    "tests/tb/test_agents.py",
    "tests/tb/test_launcher.py",
    "tests/tb/test_sim.py",
    "test_the_scoreboard_catches",
    # These need builds of their own, or long runs, for logic that others reach.
    "tests/examples/",
    "tests/fabric/",
    "tests/tb/test_hca_widths.py",
    "[128]",
    "[256]",
)
_BENCH_SEEDS = (1, 2, 3)
_COSTLY_BENCHES = re.compile(r"nic_\w+ \(fast\)")


class Killer(Protocol):
    @property
    def name(self) -> str: ...

    def fingerprint(self) -> str:
        """Changes with the code of the test, which makes its earlier results void."""

    def run(self) -> str | None:
        """Return why the test failed, or None. Raise what says nothing about the design."""


@dataclass(frozen=True)
class BenchKiller:
    bench: str
    config: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.bench} ({self.config}, seed {self.seed})"

    def fingerprint(self) -> str:
        return _testbench_digest()

    def run(self) -> str | None:
        (bench,) = (each for each in BENCHES if each.name == self.bench)
        try:
            bench.run(self.config, seed=self.seed)
        except SimulationFailed as failure:
            if _is_mishap(failure):
                raise
            return failure.reason
        return None


@dataclass(frozen=True)
class PytestKiller:
    """Tests of one file."""

    name: str
    tests: tuple[str, ...]

    def fingerprint(self) -> str:
        file = CHECKOUT / _file_of(self.tests[0])
        beside = [*file.parent.glob("conftest.py"), *file.parent.glob("hdl/*")]
        return _testbench_digest() + _digest(_with_modules_named([file, *beside]))

    def run(self) -> str | None:
        watcher = _Watcher()
        status = _pytest(watcher, "--exitfirst", *self.tests)
        if status == pytest.ExitCode.OK:
            return None
        if status != pytest.ExitCode.TESTS_FAILED:
            raise GoldwireError(f"pytest ended with status {status}")
        test, error = watcher.failures[0]
        if _is_mishap(error):
            raise error
        return f"{test}: {type(error).__name__}: {error}"


def bench_killers() -> list[Killer]:
    jobs = [job for job in select(BENCHES, "", None) if not _COSTLY_BENCHES.fullmatch(str(job))]
    return [BenchKiller(job.bench.name, job.config, seed) for seed in _BENCH_SEEDS for job in jobs]


def pytest_killers() -> list[Killer]:
    """This runs pytest, which a process can do only once."""
    watcher = _Watcher()
    if _pytest(watcher, "--collect-only", "-m", "rtl") != pytest.ExitCode.OK:
        raise GoldwireError("pytest cannot collect the tests")
    groups: dict[str, list[str]] = {}
    for test in watcher.collected:
        if not any(words in test for words in _LEFT_OUT):
            # Apart, so that a mutant in logic that only `fast` has is spared the others.
            name = _file_of(test) + (" (fast)" if _ON_FAST.search(test) else "")
            groups.setdefault(name, []).append(test)
    return [PytestKiller(name, tuple(tests)) for name, tests in groups.items()]


def _file_of(test: str) -> str:
    return test.partition("::")[0]


class _Watcher:
    """A plugin of pytest's."""

    def __init__(self) -> None:
        self.collected: list[str] = []
        self.failures: list[tuple[str, BaseException]] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.collected = [item.nodeid for item in session.items]

    def pytest_exception_interact(self, node: pytest.Item, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo:
            self.failures.append((node.name, call.excinfo.value))


def _pytest(watcher: _Watcher, *arguments: str) -> int:
    os.chdir(CHECKOUT)
    os.environ.update(RTL="1", SEED=str(DEFAULT_SEED), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    return pytest.main(["-q", "--tb=line", "-p", "no:cacheprovider", *arguments], [watcher])


def _is_mishap(error: BaseException) -> bool:
    if isinstance(error, SimulationFailed):
        return isinstance(error, SimulatorKilled) or error.log.name == "build.log"
    return isinstance(error, MemoryError) or getattr(error, "errno", None) is not None


def _with_modules_named(files: list[Path]) -> set[Path]:
    """Follow imports, and the names of benches, through tests/."""
    found: set[Path] = set()
    while files:
        file = files.pop()
        if file.is_file() and file not in found:
            found.add(file)
            files += _modules_named(file)
    return found


def _modules_named(file: Path) -> Iterator[Path]:
    text = re.sub(r"from (tests[\w.]*) import (\w+)", r"\1 \1.\2", file.read_text())
    for module in _MODULE_OF_TESTS.findall(text):
        yield CHECKOUT / f"{module.replace('.', '/')}.py"


@cache
def _testbench_digest() -> str:
    files = (path for folder in ("tb", "models") for path in (CHECKOUT / folder).rglob("*.*"))
    return _digest({path for path in files if path.suffix != ".pyc"})


def _digest(files: set[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()[:12]
