"""Places and routes a top by itself on the ECP5-85F, to learn its clock rate.

A top has more ports than the device has pins. A shell feeds its inputs from a shift register and
folds its outputs into another, so that every port is timed to a flip-flop and no logic is pruned.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.designs import NamedDesign, ports
from tools.synth.programs import run_program
from tools.synth.yosys import ECP5_FOR_ROUTING, NETLIST, synthesize

REPORT = "report.json"
DEVICE = "LFE5UM5G-85F-8BG554"
_DEVICE_FLAGS = ("--um5g-85k", "--speed", "8", "--package", "CABGA554")
# The default placer needs a quarter more wire for the HCA, which the router then cannot find.
PLACER_FLAGS = ("--placer", "static")

_SHELL_TOP = "gw_timing_shell"
_SHELL = """\
module {shell} (input logic clk_i, input logic serial_i, output logic serial_o);
  logic [{inputs}-1:0] inputs_q;
  logic [{outputs}-1:0] outputs, outputs_q, signature_q;
  always_ff @(posedge clk_i) begin
    inputs_q    <= {{inputs_q[{inputs}-2:0], serial_i}};
    outputs_q   <= outputs;
    signature_q <= (signature_q << 1) ^ outputs_q;
  end
  assign serial_o = signature_q[{outputs}-1];
  {top} #({parameters}) u_top (
    {connections}
  );
endmodule
"""


@dataclass(frozen=True)
class Routed:
    mhz: float
    used_of_available: dict[str, tuple[int, int]]


def place_and_route(design: NamedDesign, mhz: float, seed: int, folder: Path) -> Routed:
    folder.mkdir(parents=True, exist_ok=True)
    shell = folder / f"{_SHELL_TOP}.sv"
    shell.write_text(_shell_source(design))
    synthesize(_SHELL_TOP, [*design.sources, shell], [], ECP5_FOR_ROUTING, folder)
    options = ["--json", NETLIST, "--report", REPORT, *PLACER_FLAGS, "--seed", str(seed)]
    timing = ["--freq", str(mhz), "--timing-allow-fail"]
    run_program("nextpnr", "nextpnr-ecp5", [*_DEVICE_FLAGS, *options, *timing], folder)
    report = json.loads((folder / REPORT).read_text())
    slowest_mhz = min(clock["achieved"] for clock in report["fmax"].values())
    return Routed(slowest_mhz, used_of_available(report))


def used_of_available(report: Mapping[str, Any]) -> dict[str, tuple[int, int]]:
    """Return the kinds of cell that nextpnr's report has in use."""
    return {
        name: (cells["used"], cells["available"])
        for name, cells in report["utilization"].items()
        if cells["used"]
    }


def _shell_source(design: NamedDesign) -> str:
    connections = [".clk_i"]
    widths = {"inputs_q": 0, "outputs": 0}
    for port in ports(design):
        if port.name == "clk_i":
            continue
        vector = "inputs_q" if port.is_input else "outputs"
        connections.append(f".{port.name}({vector}[{widths[vector]}+:{port.width}])")
        widths[vector] += port.width
    return _SHELL.format(
        shell=_SHELL_TOP,
        top=design.top,
        inputs=widths["inputs_q"],
        outputs=widths["outputs"],
        parameters=", ".join(f".{name}({value})" for name, value in design.parameters.items()),
        connections=",\n    ".join(connections),
    )
