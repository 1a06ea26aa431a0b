"""The base of the tests that put the simulated HCA on a fabric."""

import cocotb

from goldwire.fabric import Fabric
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.envs.hca import HcaEnv
from goldwire_tb.envs.hca_device import SimulatedHca

_PRESSURE_LASTS_CYCLES = 3000


class HcaTest(HarnessTest):
    """Runs `program`, which is synchronous, under backpressure that keeps changing."""

    env_class = HcaEnv
    #: Whether nothing is lost or refused, so that the HCA must never send a packet twice.
    clean_link = False
    under_pressure = True
    #: The share of the time in which stalls and memory latency may be long.
    long_stall_share = 1.0

    def build_phase(self) -> None:
        super().build_phase()
        self.env = self.env_class("env", self, self.harness, self.report)
        self.random = self.harness.random("stimulus")
        self.fabric = Fabric()
        self.device = SimulatedHca(self.env)

    def program(self) -> None:
        """Open `device` on `fabric`, and use it through the verbs."""

    async def body(self) -> None:
        await self.env.start()
        self.env.scoreboard.wire.clean_link = self.clean_link
        if self.under_pressure:
            cocotb.start_soon(self._vary_pressure())
        await self.env.bus.run(self.program)
        await self.env.finish()

    async def _vary_pressure(self) -> None:
        random = self.harness.random("pressure")
        while True:
            self.env.shuffle_pressure(random, may_be_long=random.random() < self.long_stall_share)
            await self.harness.cycles(_PRESSURE_LASTS_CYCLES)
