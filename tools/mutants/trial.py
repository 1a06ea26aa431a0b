"""Runs one test with some mutants on, in a process of its own."""

import atexit
import math
import multiprocessing
import os
import resource
import signal
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from goldwire.errors import GoldwireError
from goldwire_tb.launcher.instrumentation import Instrumentation
from tools.mutants.killers import Killer

_Result = TypeVar("_Result")
_REASON_LENGTH = 300

# Importing the testbench takes as long as many a trial, so one process does it for all.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__])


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


class _OutOfTime(GoldwireError):
    pass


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
        try:
            failure, seconds = in_own_process(_run, killer, own.environment(), cpu_limit_s)
            verdict, reason = (Verdict.FAILED, failure) if failure else (Verdict.PASSED, "")
        except _OutOfTime:
            verdict, reason = Verdict.FAILED, "hung: it passed its limit of CPU time"
        except GoldwireError as error:
            verdict, reason = Verdict.BROKEN, str(error)
        lines = [line.split() for line in notes.read_text().splitlines()]
    seconds += sum(float(value) for word, value in lines if word == "seconds")
    mattered = sorted({int(value) for word, value in lines if word == "matters"})
    return Trial(verdict, reason[:_REASON_LENGTH], round(seconds, 2), mattered)


def in_own_process(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Call `function` with its output discarded. Whatever it raises becomes a GoldwireError."""
    receiver, sender = _processes.Pipe(duplex=False)
    process = _processes.Process(target=_answer, args=(sender, function, arguments))
    with receiver:
        with sender:
            process.start()
        try:
            answer: _Result | GoldwireError = receiver.recv()
        except EOFError:
            process.join()
            kind = _OutOfTime if process.exitcode == -signal.SIGXCPU else GoldwireError
            raise kind(f"its process ended with status {process.exitcode}") from None
    process.join()
    if isinstance(answer, GoldwireError):
        raise answer
    return answer


def _answer(sender: Connection, function: Callable[..., object], arguments: Sequence[Any]) -> None:
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        sender.send(function(*arguments))
    except Exception as error:
        sender.send(GoldwireError(f"{type(error).__name__}: {error}"))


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
