"""A guest that notifies without end and offers nothing, which only a running clock can show."""

import pyuvm

from goldwire.driver.virtio import GuestDriver, HostDriver
from goldwire.virtio.spec import Mmio
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.virtio.device import SimulatedVirtio
from goldwire_tb.virtio.env import VirtioEnv
from tests.virtio.rig import MAC, MEMORY_BYTES, OTHER_MAC, frame

MEMORY_LATENCY = 50
#: Enough for two polls of the empty ring, and for the neighbour's frame.
PATIENCE_CYCLES = 20 * MEMORY_LATENCY


@pyuvm.test()
class NaggingGuestHoldsUpNoNeighbour(HarnessTest):
    def build_phase(self):
        super().build_phase()
        self.env = VirtioEnv("env", self, self.harness, self.report)

    async def body(self):
        await self.env.start()
        await self.env.bus.run(self.program)
        await self.env.settle()

    def program(self):
        device = SimulatedVirtio(self.env)
        host = HostDriver(device, device.memory)
        empty, other = (host.add_vnic(mac, memory_bytes=MEMORY_BYTES) for mac in (MAC, OTHER_MAC))
        nagger = GuestDriver(empty.registers, empty.memory, refill=False)
        neighbour = GuestDriver(other.registers, other.memory)
        device.run()
        self.env.memory.set_latency(MEMORY_LATENCY, MEMORY_LATENCY)

        def nag(cycles):
            deadline = self.harness.cycle + cycles
            while self.harness.cycle < deadline:
                empty.registers.write32(Mmio.QUEUE_NOTIFY, 0)
                self.env.bus.block_on(self.env.registers.flush)

        nag(1)
        device.receive(empty.number, frame())
        device.receive(other.number, frame(dst=OTHER_MAC))
        nag(PATIENCE_CYCLES)
        assert [each.frame for each in neighbour.receive()] == [frame(dst=OTHER_MAC)]
        assert (nagger.receive(refill=False), empty.counters()["rx_no_buffer"]) == ([], 1)
