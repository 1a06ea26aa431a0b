"""Runs the jobs that are not current, merges all, and prints each figure beside its target."""

import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import click
from rich.console import Console

from goldwire.cli.regress import parse_seeds
from goldwire.errors import GoldwireError
from goldwire_tb.launcher.cache import exclusive_folder
from goldwire_tb.paths import cache_root, rtl_root
from goldwire_tb.toolchain import find_verilator
from tools.coverage.figures import table
from tools.coverage.jobs import Job, plan_jobs
from tools.coverage.measure import Measurement
from tools.coverage.probes import handwritten_rtl, write_copies
from tools.coverage.store import Store
from tools.coverage.waivers import WAIVERS_FILE, load_waivers

_MISSED, _UNUSABLE_INPUT = 1, 2


def _run_stale(store: Store, jobs: Sequence[Job]) -> None:
    stale = [job for job in jobs if not store.is_current(job)]
    print(f"{len(jobs) - len(stale)} of {len(jobs)} jobs are current", file=sys.stderr)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = zip(stale, pool.map(store.run, stale), strict=True)
        for number, (job, has_passed) in enumerate(results, start=1):
            verdict = "passed" if has_passed else "FAILED"
            print(f"[{number}/{len(stale)}] {verdict} {job.name}", file=sys.stderr)


def _cover(seeds: Sequence[int]) -> bool:
    waivers = load_waivers(WAIVERS_FILE, rtl_root())
    find_verilator()  # once, before the jobs could each start to install it
    with exclusive_folder(cache_root() / "coverage" / "latest") as folder:
        copies = write_copies(folder / "rtl")
        store, jobs = Store(folder / "jobs", copies), plan_jobs(seeds)
        _run_stale(store, jobs)
        passed = [job for job in jobs if store.is_current(job)]
        sources = {copies.get(str(path), str(path)): path for path in handwritten_rtl()}
        simulations = store.simulations(passed)
        measurement = Measurement(folder)
        measurement.add_functional(simulations)
        measurement.add_rtl(simulations, sources, waivers)
        measurement.add_model(store.model_data(passed))
    failures = [f"{job.name} failed: see {store.log(job)}" for job in jobs if job not in passed]
    Console(width=100).print(table(measurement.figures))
    print(f"{len(simulations)} simulations in {len(passed)} jobs. The holes are listed in {folder}")
    errors = [*failures, *measurement.errors]
    for error in errors:
        print(f"coverage: {error}")
    return not errors and not any(figure.is_missed for figure in measurement.figures)


@click.command()
@click.option("--seeds", default="1-2", show_default=True, help="For the benches, such as 1-3,7.")
def main(seeds: str) -> None:
    """Measure functional, RTL and model coverage against their targets."""
    try:
        has_passed = _cover(parse_seeds(seeds))
    except GoldwireError as error:
        print(f"coverage: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE_INPUT)
    sys.exit(0 if has_passed else _MISSED)


if __name__ == "__main__":
    main()
