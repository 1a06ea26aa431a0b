"""The one way to build a design with Verilator and to run cocotb tests on it."""

from goldwire_tb.launcher.build import build
from goldwire_tb.launcher.context import RunContext
from goldwire_tb.launcher.design import Design, configuration, configuration_names, source_list
from goldwire_tb.launcher.results import Outcome, SimulationFailed, SimulationResult
from goldwire_tb.launcher.run import simulate

__all__ = [
    "Design",
    "Outcome",
    "RunContext",
    "SimulationFailed",
    "SimulationResult",
    "build",
    "configuration",
    "configuration_names",
    "simulate",
    "source_list",
]
