"""A small design to plant mutants in, and a test that checks only its sum."""

from dataclasses import dataclass
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

from goldwire_tb.launcher import Design, SimulationFailed, simulate
from tools.designs import NamedDesign

ROOT = Path(__file__).parent.resolve() / "hdl"
SOURCES = [ROOT / "tally.sv"]


class TallyDesign(NamedDesign):
    sources = SOURCES


DESIGNS = [TallyDesign("tally", "only", {})]


@dataclass(frozen=True)
class SumKiller:
    def run(self):
        try:
            simulate(Design("tally", SOURCES, optimize=False), __name__, name="tally")
        except SimulationFailed as failure:
            return failure.reason
        return None


@cocotb.test()
async def sums_its_steps(dut):
    Clock(dut.clk_i, 4, "ns").start()
    dut.rst_i.value = 1
    dut.step_i.value = 3
    for _ in range(2):
        await FallingEdge(dut.clk_i)
    dut.rst_i.value = 0
    for expected in (3, 6, 9):
        await FallingEdge(dut.clk_i)
        assert dut.sum_o.value == expected
