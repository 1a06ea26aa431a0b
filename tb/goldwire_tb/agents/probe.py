"""An agent that samples a word inside the design, such as a commit trace."""

from typing import Any, NamedTuple

from cocotb.triggers import RisingEdge
from pyuvm import uvm_component

from goldwire_tb.agents.harness import CYCLE_NS, Agent, Harness


class Sample(NamedTuple):
    word: int
    cycle: int


class Probe(Agent):
    """Writes a Sample to `ap` for each cycle in which its `gw_tb_probe` is valid."""

    def __init__(self, name: str, parent: uvm_component, harness: Harness, instance: Any) -> None:
        super().__init__(name, parent, harness, instance)
        if harness.batched:
            size = -(-len(instance.word) // 8)
            self.attach(harness.native.library.gw_tb_probe_create(size), self._on_record)

    def _on_record(self, now_ns: int, _a: int, _b: int, word: bytes) -> None:
        self.ap.write(Sample(int.from_bytes(word, "little"), now_ns // CYCLE_NS))

    async def run_phase(self) -> None:
        if self.harness.batched:
            return
        dut = self.harness.dut
        edge = RisingEdge(dut.clk_i)
        while True:
            await edge
            if not self.instance.valid.value:
                await RisingEdge(self.instance.valid)
            elif not dut.rst_i.value:
                self.ap.write(Sample(int(self.instance.word.value), self.harness.cycle))
