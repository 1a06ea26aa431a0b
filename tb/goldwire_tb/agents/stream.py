"""Agents for AXI4-Stream ports that carry frames.

Their drivers and monitors come from pyuvm's factory, so a test can put others in their place.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import cocotb
from cocotb.triggers import Event, RisingEdge
from cocotb_bus.bus import Bus
from pyuvm import (
    uvm_component,
    uvm_driver,
    uvm_monitor,
    uvm_sequence,
    uvm_sequence_item,
    uvm_sequencer,
)

from goldwire_tb.agents.harness import CYCLE_NS, Agent, Harness

_SIGNALS = ["tdata", "tkeep", "tlast", "tuser", "tvalid", "tready"]


class Frame(NamedTuple):
    """A frame seen at the pins, with its last beat's `tuser` and the cycles of both its ends."""

    data: bytes
    user: int
    first_cycle: int
    cycle: int


class FrameItem(uvm_sequence_item):
    """Frames to send in order. One item holds many, since each item costs a sequencer handshake."""

    def __init__(self, frames: Iterable[bytes], *, user: int = 0) -> None:
        super().__init__("frames")
        self.frames = list(frames)
        self.user = user


class FrameSequence(uvm_sequence):
    """Sends the frames that it is given."""

    def __init__(self, frames: Iterable[bytes], *, user: int = 0) -> None:
        super().__init__("frame_sequence")
        self._item = FrameItem(frames, user=user)

    async def body(self) -> None:
        await self.start_item(self._item)
        await self.finish_item(self._item)


class StreamTap(Agent):
    """Writes each frame that passes to `ap`, and drives nothing."""

    def __init__(self, name: str, parent: uvm_component, harness: Harness, instance: Any) -> None:
        super().__init__(name, parent, harness, instance)
        self.bus = Bus(instance, None, _SIGNALS, case_insensitive=False)
        self.lanes = len(self.bus.tkeep)
        self.frames_seen = 0
        self.monitor = self._monitor_class().create("monitor", self)

    def _monitor_class(self) -> type[uvm_monitor]:
        return _BatchedMonitor if self.harness.batched else PinMonitor

    def report(self, frame: Frame) -> None:
        self.frames_seen += 1
        self.ap.write(frame)


class StreamSource(StreamTap):
    """Drives frames into the design, and writes each to `ap` once the design has taken it."""

    def __init__(self, name: str, parent: uvm_component, harness: Harness, instance: Any) -> None:
        super().__init__(name, parent, harness, instance)
        self._frames_sent = 0
        self.sequencer = uvm_sequencer("sequencer", self)
        self.driver = (_BatchedDriver if harness.batched else PinDriver).create("driver", self)
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)

    @property
    def pending(self) -> int:
        """Frames that the design has not taken yet."""
        return self._frames_sent - self.frames_seen

    def send(self, frame: bytes, *, user: int = 0) -> None:
        """Queue a frame without going through the sequencer."""
        if not frame:
            raise ValueError("a stream cannot carry an empty frame")
        self._frames_sent += 1
        self.driver.queue(bytes(frame), user)


class StreamSink(StreamTap):
    """Takes frames from the design and writes each to `ap`."""

    def _monitor_class(self) -> type[uvm_monitor]:
        return _BatchedMonitor if self.harness.batched else PinReceiver


class _BatchedMonitor(uvm_monitor):
    def __init__(self, name: str, agent: StreamTap) -> None:
        super().__init__(name, agent)
        self._agent = agent
        create = agent.harness.native.library.gw_tb_stream_create
        agent.attach(create(agent.random.getrandbits(64), agent.lanes), self._on_record)

    def _on_record(self, now_ns: int, user: int, first_ns: int, data: bytes) -> None:
        self._agent.report(Frame(data, user, first_ns // CYCLE_NS, now_ns // CYCLE_NS))


class PinMonitor(uvm_monitor):
    async def run_phase(self) -> None:
        agent: StreamTap = self.get_parent()
        bus, harness = agent.bus, agent.harness
        edge = RisingEdge(harness.dut.clk_i)
        data, first_cycle = b"", 0
        while True:
            await edge
            if not bus.tvalid.value:
                await RisingEdge(bus.tvalid)
                continue
            if not bus.tready.value or harness.dut.rst_i.value:
                continue
            if not data:
                first_cycle = harness.cycle
            lanes = int(bus.tdata.value).to_bytes(agent.lanes, "little")
            data += lanes[: int(bus.tkeep.value).bit_count()]
            if bus.tlast.value:
                agent.report(Frame(data, int(bus.tuser.value), first_cycle, harness.cycle))
                data = b""


class PinReceiver(PinMonitor):
    async def run_phase(self) -> None:
        cocotb.start_soon(self._offer_ready())
        await super().run_phase()

    async def _offer_ready(self) -> None:
        agent: StreamSink = self.get_parent()
        edge = RisingEdge(agent.harness.dut.clk_i)
        for paused in agent.pauses():
            agent.bus.tready.value = not paused
            if not paused:
                await agent.until_stalling()
            await edge


class _Driver(uvm_driver):
    def __init__(self, name: str, agent: StreamSource) -> None:
        super().__init__(name, agent)
        self.agent = agent

    async def run_phase(self) -> None:
        while True:
            item: FrameItem = await self.seq_item_port.get_next_item()
            for frame in item.frames:
                self.agent.send(frame, user=item.user)
            self.seq_item_port.item_done()


class _BatchedDriver(_Driver):
    def queue(self, frame: bytes, user: int) -> None:
        library = self.agent.harness.native.library
        library.gw_tb_stream_send(self.agent.handle, frame, len(frame), user)


class _Beat(NamedTuple):
    tdata: int
    tkeep: int
    tlast: bool
    tuser: int


class PinDriver(_Driver):
    def __init__(self, name: str, agent: StreamSource) -> None:
        super().__init__(name, agent)
        self._beats: deque[_Beat] = deque()
        self._queued = Event()

    async def run_phase(self) -> None:
        cocotb.start_soon(self._offer_beats())
        await super().run_phase()

    def queue(self, frame: bytes, user: int) -> None:
        self._beats.extend(self._split(frame, user))
        self._queued.set()

    def _split(self, frame: bytes, user: int) -> Iterator[_Beat]:
        lanes = self.agent.lanes
        for start in range(0, len(frame), lanes):
            chunk = frame[start : start + lanes]
            junk = self.agent.random.randbytes(lanes - len(chunk))
            last = start + lanes >= len(frame)
            yield _Beat(int.from_bytes(chunk + junk, "little"), (1 << len(chunk)) - 1, last, user)

    async def _offer_beats(self) -> None:
        bus, dut = self.agent.bus, self.agent.harness.dut
        edge = RisingEdge(dut.clk_i)
        bus.tvalid.value = offered = False
        for paused in self.agent.pauses():
            if not (offered or self._beats):
                self._queued.clear()
                await self._queued.wait()
            await edge
            if dut.rst_i.value or (offered and not bus.tready.value):
                continue
            offered = bool(self._beats) and not paused
            bus.tvalid.value = offered
            if offered:
                bus.drive(self._beats.popleft())
