"""Synthesizes a design and counts what it takes."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from tools.synth.programs import run_program

NETLIST = "netlist.json"

# ABC would prove its mapping equal by SAT, which does not end on the XOR trees of a wide hash.
_NO_PROOF = "scratchpad -set abc9.verify false"
_SYNTH_XCUP = "synth_xilinx -family xcup -noiopad OPTIONS"


@dataclass(frozen=True)
class Family:
    """How to synthesize for a family, and how much of each resource its cells take."""

    title: str
    commands: Sequence[str]  # OPTIONS stands for the top's name and the choice of flattening
    flat_option: str
    hierarchy_option: str
    resources: Mapping[str, Mapping[str, float]]

    def script(self, top: str, *, flatten: bool) -> list[str]:
        options = f"-top {top} {self.flat_option if flatten else self.hierarchy_option}"
        return [_NO_PROOF, *(command.replace("OPTIONS", options) for command in self.commands)]

    def amounts(self, cells: Mapping[str, int]) -> dict[str, float]:
        return {name: _amount(cells, weights) for name, weights in self.resources.items()}


FAMILIES = {
    "ecp5": Family(
        title="ECP5",
        commands=[f"synth_ecp5 -json {NETLIST} OPTIONS"],
        flat_option="",
        hierarchy_option="-noflatten",
        resources={
            "LUTs": {"LUT4": 1, "CCU2C": 2},
            "LUTs as RAM": {"TRELLIS_DPR16X4": 6},
            "Flip-flops": {"TRELLIS_FF": 1},
            "Block RAMs": {"DP16KD": 1, "PDPW16KD": 1},
            "Multipliers": {"MULT18X18D": 1},
        },
    ),
    "xcup": Family(
        title="UltraScale+",
        commands=[
            f"{_SYNTH_XCUP} -run :map_memory",
            # Yosys 0.69 would give a deep, narrow RAM to a LUT RAM that does not exist, and fail.
            'setattr -set ram_style "block" t:$mem_v2 r:SIZE>256 %i',
            f"{_SYNTH_XCUP} -run map_memory:",
        ],
        flat_option="-flatten",
        hierarchy_option="",
        resources={
            "LUTs": {"LUT[1-6]": 1, "INV": 1},
            "LUTs as RAM": {
                "SRL*": 1,
                "RAM64X1S": 1,
                "RAM128X1S": 2,
                "RAM256X1S": 4,
                "RAM64X1D": 2,
                "RAM128X1D": 4,
                "RAM32M": 4,
                "RAM64M": 4,
                "RAM256X1D": 8,
                "RAM32M16": 8,
                "RAM64M8": 8,
                "RAM32X16DR8": 8,
                "RAM64X8SW": 8,
            },
            "Flip-flops": {"FD??": 1},
            "Block RAMs": {"RAMB36E2": 1, "RAMB18E2": 0.5},
            "Multipliers": {"DSP48E2": 1},
        },
    ),
}

# LUTs of five to seven inputs save levels of logic, but their copies of each input clog the router.
ECP5_FOR_ROUTING = replace(FAMILIES["ecp5"], flat_option="-nowidelut")


def synthesize(
    top: str, sources: Sequence[Path], overrides: Sequence[str], family: Family, folder: Path
) -> dict[str, float]:
    """Return the amount of each resource. The log and the netlist stay in `folder`."""
    script = [read_command(top, sources, overrides, folder), *family.script(top, flatten=True)]
    return family.amounts(cell_counts(script, folder)["design"]["num_cells_by_type"])


def read_command(top: str, sources: Sequence[Path], options: Sequence[str], folder: Path) -> str:
    # Relative paths keep a space in the checkout's name out of the script.
    files = [os.path.relpath(source, folder) for source in sources]
    # The WebAssembly build of Yosys has no threads.
    return " ".join(["read_slang -j 1 --ignore-assertions --top", top, *options, *files])


def run_script(script: Sequence[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "synth.ys").write_text("\n".join(script) + "\n")
    run_program("yosys", "yosys", ["-s", "synth.ys"], folder)


def cell_counts(script: Sequence[str], folder: Path) -> Any:
    """Run a script, and return Yosys's statistics of the result."""
    run_script([*script, "tee -o cells.json stat -json"], folder)
    return json.loads((folder / "cells.json").read_text())


def _amount(cells: Mapping[str, int], weights: Mapping[str, float]) -> float:
    return sum(
        count * weight
        for cell, count in cells.items()
        for pattern, weight in weights.items()
        if fnmatch(cell, pattern)
    )
