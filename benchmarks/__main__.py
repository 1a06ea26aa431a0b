"""`make bench`: runs each benchmark in a process of its own, and fails if any misses a target."""

import subprocess
import sys
from pathlib import Path

import click


def benchmark_names() -> list[str]:
    """A benchmark is a module here that can be run; the others are their helpers."""
    modules = sorted(Path(__file__).parent.glob("[!_]*.py"))
    return [path.stem for path in modules if '__name__ == "__main__"' in path.read_text()]


@click.command()
@click.option("--test", default="", help="Part of a benchmark's name.")
def main(test: str) -> None:
    """Measure speeds against their targets."""
    names = [name for name in benchmark_names() if test in name]
    if not names:
        raise click.BadParameter(f"{test!r} is in none of: {', '.join(benchmark_names())}")
    missed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode != 0:
            missed.append(name)
    if missed:
        sys.exit(f"\nMissed a target or failed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
