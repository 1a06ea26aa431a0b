"""Lints every top, or the one named, in every configuration, with Verilator and with slang."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import click

from goldwire_tb.toolchain import find_verilator
from tools.boards import board_designs
from tools.designs import NamedDesign, elaborate, named_designs


def run_verilator(design: NamedDesign) -> subprocess.CompletedProcess[str]:
    options = ["--lint-only", "-Wall", "--quiet", "--top-module", design.top, *design.overrides]
    command = [str(find_verilator().executable), *options, *map(str, design.sources)]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def passes_slang(design: NamedDesign) -> bool:
    driver, compilation = elaborate(design)
    driver.reportCompilation(compilation, True)
    driver.runAnalysis(compilation)
    return bool(driver.reportDiagnostics(True))


@click.command()
@click.argument("top", required=False)
@click.argument("config", required=False)
def main(top: str | None, config: str | None) -> None:
    failures = 0
    boards = [d for d in board_designs() if top in (None, d.top) and config in (None, d.config)]
    designs = [*([] if top and boards else named_designs(top, config)), *boards]
    find_verilator()  # once, before the threads could each start to install it
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for design, verilator in zip(designs, pool.map(run_verilator, designs), strict=True):
            print(verilator.stdout, end="", flush=True)
            verdicts = {"verilator": verilator.returncode == 0, "slang": passes_slang(design)}
            for tool, passed in verdicts.items():
                failures += not passed
                print(f"{design}: {tool} {'passed' if passed else 'FAILED'}", flush=True)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
