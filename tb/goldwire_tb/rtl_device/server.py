"""The cocotb test that carries out the calls of one RtlDevice after another."""

from typing import Any

import pyuvm

from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.envs.hca import HcaEnv
from goldwire_tb.envs.hca_device import UntimedHca
from goldwire_tb.rtl_device.simulator import serve

# A fixed latency and no stalls, so that a test runs alike whatever the simulator served before.
_MEMORY_LATENCY = 8


@pyuvm.test()
class Device(HarnessTest):
    def build_phase(self) -> None:
        super().build_phase()
        self.env = HcaEnv("env", self, self.harness, self.report)

    async def body(self) -> None:
        self.env.dma.set_latency(_MEMORY_LATENCY, _MEMORY_LATENCY)
        await self.env.bus.run(lambda: serve(self.settings["address"], self._perform))

    def report_phase(self) -> None:
        """A program need not send a frame."""

    def _perform(self, operation: str, *arguments: Any) -> object:
        env = self.env
        match operation:
            case "open":
                self.report.restart(*arguments)
                self._device = UntimedHca(env)
                return env.bus.block_on(env.restart)
            case "close":
                self._device.run()
                return env.bus.block_on(env.finish)
            case "memory.read" | "memory.write" | "memory.add_fault" | "memory.clear_faults":
                return getattr(env.memory, operation.removeprefix("memory."))(*arguments)
            case _:
                return getattr(self._device, operation)(*arguments)
