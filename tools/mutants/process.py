"""Calls a function in a process of its own, and notices if that process hangs."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import psutil  # type: ignore[import-untyped]

from goldwire.errors import GoldwireError

_Result = TypeVar("_Result")
#: Of a core: more than a process uses that only polls.
_POLLING_SHARE = 0.01

# Importing the testbench takes as long as many a trial, so one process does it for all.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["tools.mutants.trial"])


class Hung(GoldwireError):
    """The process passed its limit of CPU time, or it and its children all wait for nothing."""


def in_own_process(
    function: Callable[..., _Result], *arguments: Any, sleep_limit_s: float | None = None
) -> _Result:
    """Call `function` with its output discarded. Whatever it raises becomes a GoldwireError."""
    receiver, sender = _processes.Pipe(duplex=False)
    process = _processes.Process(target=_answer, args=(sender, function, arguments))
    with receiver:
        with sender:
            process.start()
        try:
            _await(receiver, process.pid, sleep_limit_s)
            answer: _Result | GoldwireError = receiver.recv()
        except EOFError:
            process.join()
            if process.exitcode == -signal.SIGXCPU:
                raise Hung("it passed its limit of CPU time") from None
            raise GoldwireError(f"its process ended with status {process.exitcode}") from None
    process.join()
    if isinstance(answer, GoldwireError):
        raise answer
    return answer


def _await(receiver: Connection, pid: int | None, sleep_limit_s: float | None) -> None:
    earlier_s = 0.0
    while sleep_limit_s and not receiver.poll(sleep_limit_s):
        with suppress(psutil.NoSuchProcess):
            head = psutil.Process(pid)
            family = [head, *head.children(recursive=True)]
            cpu_s = sum(sum(member.cpu_times()[:4]) for member in family)
            is_idle = cpu_s - earlier_s < _POLLING_SHARE * sleep_limit_s
            if is_idle and all(member.status() == psutil.STATUS_SLEEPING for member in family):
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                raise Hung("all its processes slept")
            earlier_s = cpu_s


def _answer(sender: Connection, function: Callable[..., object], arguments: Sequence[Any]) -> None:
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
    try:
        sender.send(function(*arguments))
    except Exception as error:
        sender.send(GoldwireError(f"{type(error).__name__}: {error}"))
