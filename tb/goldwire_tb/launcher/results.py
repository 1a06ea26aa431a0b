"""What a simulation came to, read from the files that it leaves."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from goldwire.errors import GoldwireError

WAVES_FILE = "waves.fst"
_FIRST_OF_GROUP = re.compile(r"- 1 -.*?\| (?:\w+\.)*(\w+: .*?)\n +\+-", re.DOTALL)
_ERROR_LINE = re.compile(r"%Error|%Fatal|\berror\b:|^\w*(Error|Exception)\b")


@dataclass(frozen=True)
class Outcome:
    """One cocotb test that ran. `failure` is None if it passed."""

    name: str
    failure: str | None


@dataclass(frozen=True)
class SimulationResult:
    """A simulation in which at least one test ran and all passed."""

    tests: tuple[Outcome, ...]
    frames_compared: int
    seconds: float
    folder: Path
    log: Path
    waves: Path | None


class SimulationFailed(GoldwireError):
    """A build failed, or a simulation failed, crashed, hung or ran no test."""

    def __init__(self, reason: str, log: Path, tests: tuple[Outcome, ...] = ()) -> None:
        super().__init__(f"{reason}\nlog: {log}")
        self.reason = reason
        self.log = log
        self.tests = tests

    @property
    def waves(self) -> Path | None:
        """The FST file, if the run left one."""
        waves = self.log.with_name(WAVES_FILE)
        return waves if waves.exists() else None


class SimulatorKilled(SimulationFailed):
    """A signal from outside ended the simulator, which says nothing about the design."""


def read_outcomes(results_file: Path) -> tuple[Outcome, ...]:
    """The tests in cocotb's JUnit file, without those that it skipped."""
    cases = ElementTree.parse(results_file).iter("testcase")
    return tuple(
        Outcome(case.get("name", ""), _failure(case))
        for case in cases
        if case.find("skipped") is None
    )


def _failure(case: ElementTree.Element) -> str | None:
    for element in case:
        if element.tag not in ("failure", "error"):
            continue
        kind, message = element.get("type", ""), element.get("message", "")
        if kind == "SimTimeoutError":
            return "hung: it passed its limit of simulated time"
        if kind.endswith("ExceptionGroup"):
            return _first_of_group(element.text or "") or message
        return f"{kind}: {message}".strip(": ") or "failed"
    return None


def _first_of_group(traceback: str) -> str:
    """The first exception is the cause. The others are what cancelling the test's tasks raised."""
    first = _FIRST_OF_GROUP.search(traceback)
    return re.sub(r"(?m)^ +\| ", "", first[1]).strip() if first else traceback


def first_error(log: Path) -> str:
    """The first line of a log that reports an error, or else its last line."""
    lines = [line.strip() for line in log.read_text(errors="replace").splitlines() if line.strip()]
    last = lines[-1] if lines else "the log is empty"
    return next((line for line in lines if _ERROR_LINE.search(line)), last)
