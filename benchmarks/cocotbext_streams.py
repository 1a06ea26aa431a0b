"""cocotbext-axi's source and sink in place of the pin-level stream agents' own halves.

The memory and register agents stand on cocotbext-axi as they are. Nothing logs, nothing pauses,
and no monitor reads a source's bus a second time.
"""

from collections import deque
from typing import Any

from cocotb.triggers import Event, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource
from pyuvm import uvm_driver, uvm_factory, uvm_monitor

from goldwire_tb.agents import CYCLE_NS, Frame, StreamSource, StreamTap
from goldwire_tb.agents.axi_pins import silence
from goldwire_tb.agents.stream import PinDriver, PinMonitor, PinReceiver

_PS_PER_CYCLE = 1000 * CYCLE_NS


def use_cocotbext_streams() -> None:
    """Call before the environment is built."""
    factory = uvm_factory()
    factory.set_type_override_by_type(PinDriver, CocotbextSource)
    factory.set_type_override_by_type(PinMonitor, uvm_monitor)
    factory.set_type_override_by_type(PinReceiver, CocotbextSink)


def _attach(end: Any, agent: StreamTap) -> Any:
    silence(agent.instance)
    dut = agent.harness.dut
    return end(AxiStreamBus.from_entity(agent.instance), dut.clk_i, dut.rst_i)


class CocotbextSource(uvm_driver):  # type: ignore[misc]
    def __init__(self, name: str, agent: StreamSource) -> None:
        super().__init__(name, agent)
        self._agent = agent
        self._ending: deque[AxiStreamFrame] = deque()
        self._last_beat_offered = Event()

    def queue(self, frame: bytes, user: int) -> None:
        self._source.send_nowait(AxiStreamFrame(frame, tuser=user, tx_complete=self._on_last_beat))

    def _on_last_beat(self, frame: AxiStreamFrame) -> None:
        self._ending.append(frame)
        self._last_beat_offered.set()

    async def run_phase(self) -> None:
        """Report each frame when the design takes its last beat."""
        agent = self._agent
        self._source = _attach(AxiStreamSource, agent)
        edge = RisingEdge(agent.harness.dut.clk_i)
        while True:
            if not self._ending:
                self._last_beat_offered.clear()
                await self._last_beat_offered.wait()
            await edge
            if agent.bus.tready.value:
                sent = self._ending.popleft()
                first_cycle = sent.sim_time_start // _PS_PER_CYCLE + 1
                cycle = agent.harness.cycle
                agent.report(Frame(bytes(sent.tdata), sent.tuser[-1], first_cycle, cycle))


class CocotbextSink(uvm_monitor):  # type: ignore[misc]
    async def run_phase(self) -> None:
        agent: StreamTap = self.get_parent()
        sink = _attach(AxiStreamSink, agent)
        while True:
            taken = await sink.recv()
            user = taken.tuser if isinstance(taken.tuser, int) else taken.tuser[-1]
            first_cycle = taken.sim_time_start // _PS_PER_CYCLE
            agent.report(Frame(bytes(taken.tdata), user, first_cycle, agent.harness.cycle))
