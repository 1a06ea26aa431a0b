"""What a worker does. It answers with values alone, so it needs no disk in common with others."""

import hashlib
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import goldwire
import goldwire_tb
from goldwire.errors import GoldwireError
from goldwire_tb.benches.bench import Bench
from goldwire_tb.coverage import PLUSARG, read_hits
from goldwire_tb.launcher import SimulationFailed, build
from goldwire_tb.launcher.results import SimulatorKilled
from goldwire_tb.paths import rtl_root
from goldwire_tb.regress.results import Result, Run

_SOURCE_SUFFIXES = (".py", ".sv", ".svh", ".f", ".toml", ".cpp", ".h", ".vlt")
_EVIDENCE = ("*.log", "*.pcap", "*.history.txt")
_ATTEMPTS = 3


class Order(NamedTuple):
    """What the runs of a regression have in common."""

    benches: str  # a module with a list BENCHES
    sources: str
    timeout_s: int | None


class Answer(NamedTuple):
    result: Result
    #: The log and captures of a failure, by file name.
    files: dict[str, bytes]


def load_benches(module: str) -> list[Bench]:
    return list(import_module(module).BENCHES)


def source_digest() -> str:
    digest = hashlib.sha256()
    for root in (rtl_root(), Path(goldwire.__file__).parent, Path(goldwire_tb.__file__).parent):
        for path in sorted(root.rglob("*")):
            if path.suffix in _SOURCE_SUFFIXES:
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def build_design(order: Order, run: Run) -> Answer:
    """Build what `run` needs. A failure is that of every run on the same design."""
    try:
        build(_bench(order, run).design(run.config))
    except SimulationFailed as failure:
        return Answer(Result(run, order.sources, failure.reason), _evidence(failure.log.parent))
    return Answer(Result(run, order.sources), {})


def carry_out(order: Order, run: Run, attempts: int = _ATTEMPTS) -> Answer:
    bench, started = _bench(order, run), time.monotonic()
    bench = replace(bench, plusargs=(*bench.plusargs, PLUSARG))
    try:
        passed = bench.run(run.config, seed=run.seed, wall_limit_s=order.timeout_s)
    except SimulationFailed as failure:
        if isinstance(failure, SimulatorKilled) and attempts > 1:
            return carry_out(order, run, attempts - 1)
        result = Result(run, order.sources, failure.reason, seconds=time.monotonic() - started)
        return Answer(result, _evidence(failure.log.parent))
    figures = (passed.frames_compared, passed.seconds, read_hits(passed.folder))
    return Answer(Result(run, order.sources, None, *figures), {})


def _bench(order: Order, run: Run) -> Bench:
    if source_digest() != order.sources:
        raise GoldwireError("the worker's sources are not those that the regression began with")
    return next(bench for bench in load_benches(order.benches) if bench.name == run.test)


def _evidence(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for pattern in _EVIDENCE for path in folder.glob(pattern)}
