"""Builds a board's bitstream, unless the design does not fit or a clock misses its constraint."""

import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from goldwire.errors import InputError
from goldwire_tb.board.sources import PINS_FILE, board_folder
from tools.boards import BoardDesign
from tools.synth.programs import run_program
from tools.synth.route import PLACER_FLAGS, REPORT, used_of_available
from tools.synth.spacing import has_room_to_spread, spread
from tools.synth.yosys import ECP5_FOR_ROUTING, NETLIST, synthesize

# nextpnr gives a clock without a constraint 12 MHz, so this floor catches those too.
LEAST_MHZ = 50

_PART = re.compile(r"^# Part: LFE5(U|UM|UM5G)-(25|45|85)F-([678])BG(\d+)[CI]$", re.MULTILINE)
_SERIES_FLAGS = {"U": "--", "UM": "--um-", "UM5G": "--um5g-"}
_CONFIGURATION = "routed.config"


class ClockRate(NamedTuple):
    name: str
    mhz: float
    constraint_mhz: float

    @property
    def fault(self) -> str | None:
        if round(self.constraint_mhz, 2) < LEAST_MHZ:
            return f"NO CONSTRAINT of {LEAST_MHZ} MHz or more"
        return "MISSED" if self.mhz < self.constraint_mhz else None


@dataclass(frozen=True)
class Outcome:
    """There is no bitstream if any resource or clock is at fault, and no clocks without a fit."""

    used_of_available: dict[str, tuple[int, int]]
    clocks: list[ClockRate]
    bitstream: Path | None

    def lines(self) -> list[str]:
        resources = [
            f"{name:>14} {used:>7,} of {available:,}{' DOES NOT FIT' if used > available else ''}"
            for name, (used, available) in self.used_of_available.items()
        ]
        clocks = [
            f"{clock.name}: {clock.mhz:.2f} MHz, constraint {clock.constraint_mhz:.2f}: "
            f"{clock.fault or 'met'}"
            for clock in self.clocks
        ]
        ending = f"Wrote {self.bitstream}" if self.bitstream else "No bitstream was written."
        return [*resources, *clocks, ending]


def device_flags(pins: Path) -> list[str]:
    """Return nextpnr's flags for the part that a pins file names."""
    series, size, speed, balls = _part(pins)
    return [f"{_SERIES_FLAGS[series]}{size}k", "--speed", speed, "--package", f"CABGA{balls}"]


def clock_rates(report: Mapping[str, Any]) -> list[ClockRate]:
    return [
        ClockRate(_plain_name(net), rates["achieved"], rates["constraint"])
        for net, rates in sorted(report["fmax"].items())
    ]


def build_bitstream(design: BoardDesign, seed: int, folder: Path) -> Outcome:
    pins, sources = board_folder(design.board) / PINS_FILE, design.sources
    flags = [*device_flags(pins), "--json", NETLIST, "--lpf", PINS_FILE, "--report", REPORT]
    bitstream = folder / f"{design.board}-{design.config}.bit"
    bitstream.unlink(missing_ok=True)  # a failed build must not leave an older one to be loaded
    synthesize(design.top, sources, [], ECP5_FOR_ROUTING, folder)
    shutil.copyfile(pins, folder / PINS_FILE)

    used = used_of_available(_run_nextpnr([*flags, "--pack-only"], folder))
    if any(count > available for count, available in used.values()):
        return Outcome(used, [], None)
    if has_room_to_spread(*used["TRELLIS_COMB"]):
        series, size, *_ = _part(pins)
        spread(folder / NETLIST, design.top, f"LFE5{series}-{size}F")
    routing = ["--seed", str(seed), "--timing-allow-fail", "--textcfg", _CONFIGURATION]
    report = _run_nextpnr([*flags, *PLACER_FLAGS, *routing], folder)
    clocks = clock_rates(report)
    if not clocks or any(clock.fault for clock in clocks):
        return Outcome(used, clocks, None)
    run_program("nextpnr", "ecppack", ["--compress", _CONFIGURATION, bitstream.name], folder)
    return Outcome(used, clocks, bitstream)


def _part(pins: Path) -> tuple[str, ...]:
    part = _PART.search(pins.read_text())
    if part is None:
        raise InputError(f"{pins}: no line names an ECP5, as '# Part: LFE5UM5G-85F-8BG554I' does")
    return part.groups()


def _run_nextpnr(arguments: list[str], folder: Path) -> dict[str, Any]:
    run_program("nextpnr", "nextpnr-ecp5", arguments, folder)
    return dict(json.loads((folder / REPORT).read_text()))


def _plain_name(net: str) -> str:
    return net.removeprefix("$glbnet$").removesuffix("$TRELLIS_IO_IN")
