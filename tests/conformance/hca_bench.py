"""Goldwire's own RTL in the kit. It gets no commit trace and no scoreboard, only an adapter."""

import cocotb
from pyuvm import uvm_root

from goldwire.verbs import Context
from goldwire_tb.agents import (
    BlockingBus,
    Harness,
    MemoryAgent,
    RegisterMaster,
    Stalls,
    StreamSink,
    StreamSource,
)
from goldwire_tb.conformance import conformance_tests
from tests.conformance.verbs_adapter import EVERYTHING, VerbsAdapter

_NS_PER_CYCLE = 16  # of the HCA's time
_CYCLES_PER_TICK = 4096 // _NS_PER_CYCLE


class HcaAdapter(VerbsAdapter):
    async def reset(self):
        dut = self.dut
        uvm_root().clear_children()
        self.harness = harness = Harness(dut, "batched")
        self.rx = StreamSource("rx", None, harness, dut.rx)
        tx = StreamSink("tx", None, harness, dut.tx)
        self.registers = RegisterMaster("registers", None, harness, dut.registers)
        memory = MemoryAgent("memory", None, harness, dut.memory, size=1 << 40)
        self.rx.stalls = tx.stalls = memory.stalls = Stalls(0.1)
        memory.set_latency(0, 30)
        self.sent = []
        tx.subscribe(lambda frame: self.sent.append(frame.data))
        dut.tick_limit_i.value = 0
        await harness.start()
        cocotb.start_soon(self.tick())
        self.bus = BlockingBus(self.registers)
        await self.blocking(lambda: self.opened(Context(self.bus, memory, mac=EVERYTHING.mac)))

    async def tick(self):
        for ticks in range(1, 1 << 40):
            await self.harness.cycles(_CYCLES_PER_TICK)
            self.dut.tick_limit_i.value = ticks

    async def blocking(self, function):
        return await self.bus.run(function)

    async def send_frame(self, frame):
        self.rx.send(frame)
        await self.harness.until(lambda: not self.rx.pending, "the HCA to take a frame")

    async def take_frames(self):
        frames, self.sent = self.sent, []
        return frames

    async def post_send(self, qp_num, wr):
        await self.blocking(lambda: self.qps[qp_num].post_send(wr))

    async def post_recv(self, qp_num, wr):
        await self.blocking(lambda: self.qps[qp_num].post_recv(wr))

    def now_ns(self):
        return self.harness.cycle * _NS_PER_CYCLE

    async def wait(self, duration_ns):
        await self.harness.cycles(-(-duration_ns // _NS_PER_CYCLE))


globals().update(conformance_tests(HcaAdapter, EVERYTHING))
