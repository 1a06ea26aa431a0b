"""`goldwire regress`: the benches of `make sim`, over many seeds, here or on a cluster."""

import os
import re
import sys
from pathlib import Path

import click

from goldwire.errors import InputError
from goldwire.extras import require_testbench

_FAILED, _INTERRUPTED = 1, 130
_SEEDS = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?", re.ASCII)
_MOST_SEEDS = 100_000

_EXAMPLES = """\b
Examples:
  goldwire regress --seeds 1-20
  goldwire regress --test hca_random --test flow --config small --seeds 1-500 --out nightly
  goldwire regress --seeds 1-1000 --scheduler tcp://127.0.0.1:8786

The same command resumes a regression that was interrupted.

Exit status: 0 all passed, 1 a run failed, 2 unusable input, 130 interrupted.
"""


@click.command(epilog=_EXAMPLES, short_help="Run the RTL against the model over many seeds.")
@click.option("--test", "tests", multiple=True, metavar="TEXT", help="Part of a test's name.")
@click.option("--config", help="Only this configuration.")
@click.option("--seeds", default="1", metavar="LIST", help="Such as 1-20,77. By default 1.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="out/regress",
    metavar="DIR",
    help="The folder for results and reports. By default out/regress.",
)
@click.option("--jobs", type=click.IntRange(1), help="Runs at a time. By default, one a core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "--timeout",
    type=click.IntRange(1),
    metavar="SECONDS",
    help="A run that takes longer has hung. By default 900.",
)
@click.option("--again", is_flag=True, help="Also repeat the runs that have a result.")
@click.option("--benches", default="goldwire_tb.benches.registry", hidden=True)
def regress(
    tests: tuple[str, ...],
    config: str | None,
    seeds: str,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    timeout: int | None,
    again: bool,
    benches: str,
) -> None:
    """Run tests by configurations by seeds, and write junit.xml and report.html."""
    if jobs and scheduler:
        raise InputError("--jobs is for this machine: a cluster runs as many as it has threads")
    seed_list = parse_seeds(seeds)
    require_testbench("regress")
    from goldwire_tb.regress.pools import cluster_pool, local_pool
    from goldwire_tb.regress.regression import Regression, plan_runs

    regression = Regression(plan_runs(benches, tests, config, seed_list), out, again=again)
    with cluster_pool(scheduler) if scheduler else local_pool(jobs) as pool:
        summary = regression.carry_out(pool, benches, timeout)
    if summary.not_run:
        sys.stdout.flush()
        os._exit(_INTERRUPTED)  # an orderly exit would wait for the simulators, which end with us
    if summary.groups:
        sys.exit(_FAILED)


def parse_seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        match = _SEEDS.fullmatch(part.strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise InputError(f"--seeds {text}: {part!r} is not a number or a range such as 1-20")
        if len(seeds) + len(span) > _MOST_SEEDS:
            raise InputError(f"--seeds {text}: more than {_MOST_SEEDS:,} seeds")
        seeds += span
    return list(dict.fromkeys(seeds))
