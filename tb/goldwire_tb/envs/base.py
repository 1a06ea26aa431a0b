"""What every pyuvm test of a harness does around its own stimulus."""

import cocotb
from pyuvm import uvm_test

from goldwire_tb.agents import AgentKind, Harness
from goldwire_tb.launcher import RunContext
from goldwire_tb.scoreboards.report import Report


class HarnessTest(uvm_test):
    """Builds `harness` and `report`, resets the design, runs `body` and ends the report.

    A subclass builds its environment in `build_phase`, after calling this one. The setting
    "agents" picks the kind of agent, batched by default.
    """

    def build_phase(self) -> None:
        self.settings = RunContext.current().settings
        self.harness = Harness(cocotb.top, self.settings.get("agents", AgentKind.BATCHED))
        self.report = Report(self.harness, type(self).__name__)

    async def body(self) -> None:
        """Drive the design, and return once it has nothing left to do."""

    async def run_phase(self) -> None:
        self.raise_objection()
        await self.harness.start()
        await self.body()
        self.drop_objection()

    def report_phase(self) -> None:
        # After check_phase, so that a left-over expectation is what a silent design fails with.
        self.report.finish()
