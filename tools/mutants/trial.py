"""Runs one test with some mutants on, in a process of its own."""

import atexit
import math
import os
import resource
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from goldwire.errors import GoldwireError
from goldwire_tb.launcher.instrumentation import Instrumentation
from tools.mutants.killers import Killer
from tools.mutants.process import Hung, in_own_process

_SLEEP_LIMIT_S = 5
_REASON_LENGTH = 300


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    #: The tools failed, which says nothing about the mutants.
    BROKEN = "broken"


@dataclass(frozen=True)
class Trial:
    verdict: Verdict
    reason: str
    #: CPU time, without that of builds.
    seconds: float
    #: The mutants, on or off, that would have changed a value.
    mattered: Sequence[int]


def run_trial(
    instrumentation: Instrumentation,
    killer: Killer,
    mutants: Sequence[int],
    cpu_limit_s: float | None,
) -> Trial:
    """A process that passes the limit has hung. It is of CPU time, so that load kills nothing."""
    with tempfile.TemporaryDirectory(prefix="goldwire-") as folder:
        notes = Path(folder) / "notes"
        notes.touch()
        plusargs = [f"+mutants={','.join(map(str, mutants))}", f"+mutant_notes={notes}"]
        own = replace(instrumentation, runs=f"{folder}/runs", plusargs=plusargs)
        seconds = 0.0
        # A clean run may be waiting for another's build.
        sleep_limit_s = _SLEEP_LIMIT_S if mutants else None
        try:
            failure, seconds = in_own_process(
                _run, killer, own.environment(), cpu_limit_s, sleep_limit_s=sleep_limit_s
            )
            verdict, reason = (Verdict.FAILED, failure) if failure else (Verdict.PASSED, "")
        except Hung as hang:
            verdict, reason = Verdict.FAILED, f"hung: {hang}"
        except GoldwireError as error:
            verdict, reason = Verdict.BROKEN, str(error)
        lines = [line.split() for line in notes.read_text().splitlines()]
    seconds += sum(float(value) for word, value in lines if word == "seconds")
    mattered = sorted({int(value) for word, value in lines if word == "matters"})
    return Trial(verdict, reason[:_REASON_LENGTH], round(seconds, 2), mattered)


def _run(
    killer: Killer, environment: dict[str, str], cpu_limit_s: float | None
) -> tuple[str | None, float]:
    os.environ.update(environment, WAVES="0")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if cpu_limit_s is not None:
        _, ceiling = resource.getrlimit(resource.RLIMIT_CPU)
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(cpu_limit_s), ceiling))
    failure = killer.run()
    atexit._run_exitfuncs()  # a forked process skips them, and one ends the idle simulators
    return failure, time.process_time()
