"""`make synth`, `make pnr` and `make bitstream`."""

import itertools
import sys

import click
from rich.console import Console
from rich.table import Table

from goldwire.errors import GoldwireError, InputError
from goldwire_tb.paths import cache_root
from tools.boards import BoardDesign
from tools.designs import named_designs
from tools.synth.bitstream import build_bitstream
from tools.synth.by_module import synthesize_by_module
from tools.synth.route import DEVICE, place_and_route
from tools.synth.yosys import FAMILIES, synthesize

app = click.Group()


@app.command()
@click.option("--top")
@click.option("--config", default="small")
@click.option("--family")
def resources(top: str | None, config: str, family: str | None) -> None:
    """Count what each top takes in each family."""
    if family is not None and family not in FAMILIES:
        raise InputError(f"no family is named {family!r}; there are {', '.join(FAMILIES)}")
    families = [family] if family else list(FAMILIES)
    table = Table("Design", "Family", *FAMILIES["ecp5"].resources, box=None)
    for design, name in itertools.product(named_designs(top, config), families):
        target = FAMILIES[name]
        folder = cache_root() / "synth" / f"{design.top}-{design.config}-{name}"
        print(f"Synthesizing {design} for {target.title}, in {folder} ...", flush=True)
        if design.parameters.get("ParallelSearch"):  # a million flip-flops of wildcard rules
            amounts = synthesize_by_module(design, target, folder, folder.with_name(name))
        else:
            amounts = synthesize(design.top, design.sources, design.overrides, target, folder)
        table.add_row(
            str(design), target.title, *(f"{amount:,.10g}" for amount in amounts.values())
        )
    Console(width=100).print(table)


@app.command()
@click.option("--top", default="gw_hca")
@click.option("--config", default="small")
@click.option("--mhz", default=60.0)
@click.option("--seed", default=1)
def route(top: str, config: str, mhz: float, seed: int) -> None:
    """Place and route one design, and fail if it misses the clock rate."""
    (design,) = named_designs(top, config)
    folder = cache_root() / "pnr" / f"{top}-{config}-seed{seed}"
    print(f"Placing and routing {design} on the {DEVICE}, in {folder} ...", flush=True)
    routed = place_and_route(design, mhz, seed, folder)
    for name, (used, available) in routed.used_of_available.items():
        print(f"{name:>14} {used:>7,} of {available:,}")
    met = routed.mhz >= mhz
    print(f"{design}: {routed.mhz:.2f} MHz, target {mhz:g}: {'met' if met else 'MISSED'}")
    sys.exit(0 if met else 1)


@app.command()
@click.option("--board", default="ecpix5")
@click.option("--core", default="hca")
@click.option("--seed", default=1)
def bitstream(board: str, core: str, seed: int) -> None:
    """Build a board's bitstream, and fail if it does not fit or misses a clock rate."""
    design = BoardDesign.of(board, core)
    folder = cache_root() / "bitstream" / f"{board}-{core}"
    print(f"Building {design}, in {folder} ...", flush=True)
    outcome = build_bitstream(design, seed, folder)
    print(*outcome.lines(), sep="\n")
    sys.exit(0 if outcome.bitstream else 1)


if __name__ == "__main__":
    try:
        app()
    except GoldwireError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
