"""Counts the resources of a design that is too large to flatten, one module at a time.

Like modules are synthesized once, and their counts are kept until their sources change. Nothing is
optimised across a module's ports, so the sums lie above those of a flat run.
"""

import json
import re
from collections import Counter
from functools import cache
from pathlib import Path

from tools.designs import NamedDesign
from tools.synth.hierarchy import module_kinds
from tools.synth.yosys import Family, cell_counts, read_command, run_script

# Yosys repeats a pass on all modules while any of them changes, and an interrupt loses a run.
_MODULES_IN_A_RUN = 40
_MODULE = re.compile(r"^module \\(\S+)\n(.*?)^end\n", re.MULTILINE | re.DOTALL)
_INSTANCE = re.compile(r"^  cell \\(\S+)", re.MULTILINE)
_PORT = re.compile(r"^  wire .*\b(?:input|output|inout) \d+ .*\n", re.MULTILINE)


def synthesize_by_module(
    design: NamedDesign, family: Family, folder: Path, kept: Path
) -> dict[str, float]:
    """Return the amount of each resource. `kept` is the folder for the counts of one family."""
    kept.mkdir(parents=True, exist_ok=True)
    kinds = module_kinds(design)
    bodies = _elaborate(design, kinds, folder)
    new = [kind for kind in bodies if not (kept / f"{kind}.json").exists()]
    for done in range(0, len(new), _MODULES_IN_A_RUN):
        print(f"  {len(new) - done} of {len(bodies)} modules to go", flush=True)
        batch = new[done : done + _MODULES_IN_A_RUN]
        for kind, cells in _synthesize(batch, bodies, family, folder).items():
            (kept / f"{kind}.json").write_text(json.dumps(cells))

    @cache
    def cells_within(kind: str) -> Counter[str]:
        cells = Counter(json.loads((kept / f"{kind}.json").read_text()))
        for child in _INSTANCE.findall(bodies[kind]):
            cells += cells_within(child)
        return cells

    return family.amounts(cells_within(kinds[design.top]))


def _elaborate(design: NamedDesign, kinds: dict[str, str], folder: Path) -> dict[str, str]:
    """Return the RTLIL of each kind of module, whose instances name kinds in turn."""
    options = ["--best-effort-hierarchy", *design.overrides]
    read = read_command(design.top, design.sources, options, folder)
    run_script([read, "write_rtlil design.il"], folder)
    return {
        kinds[name]: _INSTANCE.sub(lambda cell: f"  cell \\{kinds[cell[1]]}", body)
        for name, body in _MODULE.findall((folder / "design.il").read_text())
    }


def _synthesize(
    new: list[str], bodies: dict[str, str], family: Family, folder: Path
) -> dict[str, dict[str, int]]:
    """Return the cells of the `new` modules alone. The others are black boxes."""
    modules = ["autoidx 100000000\n"]  # above the numbers that the modules' names already hold
    for kind, body in bodies.items():
        if kind in new:
            modules.append(f"module \\{kind}\n{body}end\n")
        else:
            ports = "".join(_PORT.findall(body))
            modules.append(f"attribute \\blackbox 1\nmodule \\{kind}\n{ports}end\n")
    # Yosys drops what its top does not reach, and a kept module may stand above a new one.
    instances = [f"  attribute \\keep 1\n  cell \\{kind} \\u_{kind}\n  end\n" for kind in new]
    modules.append(f"module \\all_new\n{''.join(instances)}end\n")
    (folder / "new.il").write_text("".join(modules))
    counts = cell_counts(["read_rtlil new.il", *family.script("all_new", flatten=False)], folder)
    return {kind: counts["modules"][f"\\{kind}"]["num_cells_by_type"] for kind in new}
