"""The command line."""

import os
import sys
from collections.abc import Sequence

import click

from goldwire.errors import GoldwireError
from goldwire_tb.launcher.cache import exclusive_folder
from goldwire_tb.paths import cache_root, rtl_root
from goldwire_tb.toolchain import find_verilator
from tools.boards import board_designs
from tools.designs import named_designs
from tools.mutants.batch import Batch, prepare
from tools.mutants.campaign import Campaign
from tools.mutants.journal import Journal
from tools.mutants.killers import bench_killers, pytest_killers
from tools.mutants.process import in_own_process
from tools.mutants.report import LEAST_MUTANTS, print_score, print_survivors
from tools.mutants.trial import Trial, run_trial

_MISSED, _UNUSABLE = 1, 2


def _progress(text: str) -> None:
    sys.stderr.write(text + "\n")  # one write, since threads share the stream


def _run_tests(batch: Batch, jobs: int) -> Journal:
    killers = {
        killer.name: killer for killer in (*bench_killers(), *in_own_process(pytest_killers))
    }
    fingerprints = {name: killer.fingerprint() for name, killer in killers.items()}
    blocks = {number: mutant.block for number, mutant in batch.woven.items()}

    def run(name: str, mutants: Sequence[int], cpu_limit_s: float | None) -> Trial:
        return run_trial(batch.instrumentation, killers[name], mutants, cpu_limit_s)

    with exclusive_folder(batch.folder):
        journal = Journal(batch.folder / "trials.jsonl", fingerprints)
        Campaign(list(batch.mutants), blocks, list(killers), journal, run, _progress).run(jobs)
    return journal


def _measure(seed: int, count: int, jobs: int) -> bool:
    find_verilator()  # once, before the trials could each start to install it
    designs = [*named_designs(), *board_designs()]
    batch = prepare(designs, rtl_root(), cache_root() / "mutants", seed=seed, count=count)
    print(
        f"Seed {seed} drew {count} mutants from {batch.sites:,} sites, and passed over "
        f"{batch.refused} that did not compile. Results are kept in {batch.folder}.",
        flush=True,
    )
    journal = _run_tests(batch, jobs)
    seen = {number for trial in journal.clean.values() for number in trial.mattered}
    print_survivors(batch.mutants, journal.kills, seen, rtl_root())
    return print_score(batch.mutants, journal.kills)


@click.command()
@click.option("--seed", type=click.IntRange(0), default=1, help="Chooses the mutants.")
@click.option("--count", type=click.IntRange(1), default=LEAST_MUTANTS, help="How many to draw.")
@click.option("--jobs", type=click.IntRange(1), help="Tests at a time. By default, one a core.")
def main(seed: int, count: int, jobs: int | None) -> None:
    """Plant random faults in the RTL, and count those that the tests catch."""
    try:
        holds = _measure(seed, count, jobs or len(os.sched_getaffinity(0)))
    except GoldwireError as error:
        print(f"mutants: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE)
    sys.exit(0 if holds else _MISSED)


if __name__ == "__main__":
    main()
