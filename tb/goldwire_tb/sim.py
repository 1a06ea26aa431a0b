"""`make sim`: builds the designs, runs the benches on every core and prints a table."""

import os
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import click
from rich import box
from rich.console import Console
from rich.table import Table

from goldwire.errors import GoldwireError
from goldwire_tb.benches.bench import Bench, Job, select
from goldwire_tb.benches.registry import BENCHES
from goldwire_tb.launcher import SimulationFailed, SimulationResult, build
from goldwire_tb.launcher.run import DEFAULT_SEED
from goldwire_tb.toolchain import find_verilator

_FAILED, _UNUSABLE_INPUT = 1, 2


class _Row(NamedTuple):
    job: Job
    result: SimulationResult | SimulationFailed
    seconds: float


def _progress(text: str) -> None:
    sys.stderr.write(text + "\n")  # one write, since threads share the stream


def _build(job: Job, waves: bool) -> SimulationFailed | None:
    design = job.bench.design(job.config)
    _progress(f"building {design.top} ({job.config}), unless it is cached")
    try:
        build(design, waves=waves)
    except SimulationFailed as failure:
        return failure
    return None


def _run(job: Job, seed: int, waves: bool) -> _Row:
    started = time.monotonic()
    result: SimulationResult | SimulationFailed
    try:
        result = job.bench.run(job.config, seed=seed, waves=waves)
    except SimulationFailed as failure:
        result = failure
    _progress(f"{'FAILED' if isinstance(result, SimulationFailed) else 'passed'} {job}")
    return _Row(job, result, time.monotonic() - started)


def _run_all(jobs: list[Job], seed: int, waves: bool) -> list[_Row]:
    """Build each design first, so that no core waits for a lock and the times are the tests'."""
    find_verilator()  # once, before the threads could each start to install it
    designs = {(job.bench.design, job.config): job for job in jobs}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        built = pool.map(lambda job: _build(job, waves), designs.values())
        broken = dict(zip(designs, built, strict=True))

        def run(job: Job) -> _Row:
            failure = broken[job.bench.design, job.config]
            return _Row(job, failure, 0) if failure else _run(job, seed, waves)

        return list(pool.map(run, jobs))


def _table(rows: list[_Row]) -> Table:
    table = Table("Test", "Config", "Agents", "Result", box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Frames compared", justify="right")
    table.add_column("Time", justify="right")
    for (bench, config), result, seconds in rows:
        if isinstance(result, SimulationFailed):
            verdict, frames = "[red]FAIL", ""
        else:
            verdict, frames = "[green]pass", f"{result.frames_compared:,}"
        table.add_row(bench.name, config, bench.agents, verdict, frames, f"{seconds:.1f} s")
    return table


def run_benches(
    benches: Sequence[Bench], *, test: str, config: str | None, seed: int, waves: bool
) -> bool:
    """Run the chosen benches, print each failure and then the table, and say whether all passed."""
    started = time.monotonic()
    rows = _run_all(select(benches, test, config), seed, waves)
    passed = [row.result for row in rows if isinstance(row.result, SimulationResult)]
    for job, result, _ in rows:
        if isinstance(result, SimulationFailed):
            print(f"\nFAILED {job}\n{result}")
        if result.waves:
            print(f"waves of {job}: {result.waves}")
    Console(width=100).print(_table(rows))
    frames = sum(result.frames_compared for result in passed)
    seconds = time.monotonic() - started
    print(
        f"{len(passed)} passed, {len(rows) - len(passed)} failed, {frames:,} frames compared, "
        f"seed {seed}, {seconds:.0f} s"
    )
    return len(passed) == len(rows)


@click.command()
@click.option("--test", default="", help="Run the tests whose name contains this.")
@click.option("--seed", type=click.IntRange(0), default=DEFAULT_SEED, help="Seeds all randomness.")
@click.option("--config", help="Only this configuration.")
@click.option("--waves", is_flag=True, help="Leave an FST for each test.")
def main(test: str, seed: int, config: str | None, waves: bool) -> None:
    """Run the RTL against the golden model."""
    try:
        passed = run_benches(BENCHES, test=test, config=config, seed=seed, waves=waves)
    except GoldwireError as error:
        print(f"sim: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE_INPUT)
    sys.exit(0 if passed else _FAILED)


if __name__ == "__main__":
    main()
