"""The cocotb test that carries out the calls of one RtlVirtio after another."""

import mmap
from pathlib import Path
from typing import Any

import pyuvm

from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.rtl_device.simulator import serve
from goldwire_tb.virtio.device import SimulatedVirtio
from goldwire_tb.virtio.env import VirtioEnv


@pyuvm.test()
class Device(HarnessTest):
    def build_phase(self) -> None:
        super().build_phase()
        self.env = VirtioEnv("env", self, self.harness, self.report)

    async def body(self) -> None:
        await self.env.bus.run(lambda: serve(self.settings["address"], self._perform))

    def report_phase(self) -> None:
        """A program need not send a frame."""

    def _perform(self, operation: str, *arguments: Any) -> object:
        owner, _, method = operation.partition(".")
        if owner == "server":
            return getattr(self, method)(*arguments)
        return getattr(self.env.memory if owner == "memory" else self._device, method)(*arguments)

    def open(self, repeat_command: str, check: bool, latency: int) -> None:
        self.report.restart(repeat_command)
        self.env.memory.set_latency(latency, latency)
        self._device = SimulatedVirtio(self.env)
        self.env.bus.block_on(self.env.restart, check)

    def map_file(self, address: int, length: int, path: str, offset: int) -> None:
        with Path(path).open("r+b") as file:
            whole = mmap.mmap(file.fileno(), offset + length)
        self.env.memory.share(address, memoryview(whole)[offset:])
