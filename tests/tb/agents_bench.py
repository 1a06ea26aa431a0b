"""cocotb tests of the agents on the loopback harness, of the kind that the settings name."""

import cocotb
import pytest
import pyuvm

from goldwire_tb.agents import (
    BlockingBus,
    FrameSequence,
    Harness,
    MemoryAgent,
    Probe,
    RegisterMaster,
    Stalls,
    StreamSink,
    StreamSource,
)
from goldwire_tb.launcher import RunContext

ERROR_VALUE = 0xFFFF_FFFF  # what the harness reads when memory answers with an error
MEMORY_SIZE = 0x8000


class LoopbackTest(pyuvm.uvm_test):
    def build_phase(self):
        dut = cocotb.top
        self.harness = harness = Harness(dut, RunContext.current().settings["agents"])
        self.source = StreamSource("source", self, harness, dut.rx)
        self.sink = StreamSink("sink", self, harness, dut.tx)
        self.probe = Probe("probe", self, harness, dut.ends)
        self.registers = RegisterMaster("registers", self, harness, dut.registers)
        self.memory = MemoryAgent("memory", self, harness, dut.memory, size=MEMORY_SIZE)

    def record(self, agent):
        seen = []
        agent.subscribe(seen.append)
        return seen

    async def run_phase(self):
        self.raise_objection()
        await self.harness.start()
        await self.body()
        self.drop_objection()

    async def drain(self):
        await self.harness.until(lambda: not self.source.pending, "the frames")
        await self.harness.cycles(2)


@pyuvm.test()
class frames_of_every_length_survive_stalls(LoopbackTest):  # noqa: N801
    async def body(self):
        self.source.stalls, self.sink.stalls = Stalls(0.3), Stalls(0.2, longest=5)
        sent, taken, ends = map(self.record, (self.source, self.sink, self.probe))
        frames = [self.harness.random("data").randbytes(length) for length in range(1, 40)]
        await FrameSequence(frames, user=7).start(self.source.sequencer)
        await self.drain()
        assert [frame.data for frame in taken] == frames
        assert taken == sent
        assert ends == [(7, frame.cycle) for frame in taken]
        assert any(frame.cycle - frame.first_cycle > len(frame.data) // 8 for frame in taken)


@pyuvm.test()
class frames_without_stalls_use_every_cycle(LoopbackTest):  # noqa: N801
    async def body(self):
        taken = self.record(self.sink)
        for _ in range(10):
            self.source.send(bytes(64))
        await self.drain()
        assert taken[-1].cycle - taken[0].first_cycle + 1 == 80


@pyuvm.test()
class synchronous_code_reaches_registers_and_memory(LoopbackTest):  # noqa: N801
    async def body(self):
        self.registers.stalls = self.memory.stalls = Stalls(0.4, longest=3)
        self.memory.set_latency(2, 9)
        accesses, writes = self.record(self.registers), self.record(self.memory)
        reads = []
        self.memory.subscribe(reads.append, port=self.memory.read_ap)
        bus = BlockingBus(self.registers)

        def program():
            self.memory.write(0xFFC, b"host")
            for word in range(8):
                bus.write32(4 * word, 0x0101_0101 * word)
            return bus.read32(12), bus.read32(0xFFC)

        assert await bus.run(program) == (0x0303_0303, int.from_bytes(b"host", "little"))
        assert [write[:2] for write in writes] == [(4 * n, bytes([n]) * 4) for n in range(8)]
        assert [read[:2] for read in reads] == [(12, 4), (0xFFC, 4)]
        assert self.memory.read(4, 8) == b"\1\1\1\1\2\2\2\2"
        assert [access.is_write for access in accesses] == [True] * 8 + [False] * 2


@pyuvm.test()
class memory_answers_late_and_with_errors(LoopbackTest):  # noqa: N801
    async def body(self):
        self.memory.set_latency(100, 100)
        start = self.harness.cycle
        assert await self.registers.read32(0x2000) == 0
        assert 100 <= self.harness.cycle - start < 120
        self.memory.add_fault(0x2000, 0x1000)
        assert await self.registers.read32(0x2000) == ERROR_VALUE
        assert await self.registers.read32(0x3000) == 0
        assert await self.registers.read32(MEMORY_SIZE) == ERROR_VALUE
        self.memory.clear_faults()
        assert await self.registers.read32(0x2000) == 0
        with pytest.raises(IndexError, match="outside host memory"):
            self.memory.read(MEMORY_SIZE - 1, 2)
