"""Lints every top, or the one named, in every configuration, with Verilator and with slang."""

import subprocess
import sys

import click

from goldwire_tb.toolchain import find_verilator
from tools.boards import board_designs
from tools.designs import NamedDesign, elaborate, named_designs


def passes_verilator(design: NamedDesign) -> bool:
    options = ["--lint-only", "-Wall", "--quiet", "--top-module", design.top, *design.overrides]
    command = [str(find_verilator().executable), *options, *map(str, design.sources)]
    return subprocess.run(command).returncode == 0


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
    designs = [] if top and boards else named_designs(top, config)
    for design in [*designs, *boards]:
        for tool, passes in (("verilator", passes_verilator), ("slang", passes_slang)):
            passed = passes(design)
            failures += not passed
            print(f"{design}: {tool} {'passed' if passed else 'FAILED'}", flush=True)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
