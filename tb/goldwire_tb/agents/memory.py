"""Host memory behind the design's AXI4 master."""

import ctypes
from typing import Any, NamedTuple

import cocotb
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiSlave
from cocotbext.axi.sparse_memory import SparseMemory
from pyuvm import uvm_analysis_port, uvm_component

from goldwire_tb.agents.axi_pins import silence, stall_channels
from goldwire_tb.agents.harness import CYCLE_NS, Agent, Harness

_PREFIX = "m_axi"


class MemoryWrite(NamedTuple):
    """A run of bytes from the design, as it lands."""

    address: int
    data: bytes
    cycle: int


class MemoryRead(NamedTuple):
    """A range of whole beats that the design asks for."""

    address: int
    length: int
    cycle: int


class MemoryAgent(Agent):
    """Sparse, zeroed memory that writes each MemoryWrite to `ap` and each MemoryRead to `read_ap`.

    `size`, `read` and `write` are the host's side, a `goldwire.driver.bus.DmaMemory`. The design
    gets SLVERR beyond `size` and in the ranges given to `add_fault`.
    """

    def __init__(
        self, name: str, parent: uvm_component, harness: Harness, instance: Any, *, size: int
    ) -> None:
        super().__init__(name, parent, harness, instance)
        self.size = size
        self.read_ap = uvm_analysis_port("read_ap", self)
        self._store = _BatchedStore(self) if harness.batched else _PinStore(self)

    def read(self, address: int, length: int) -> bytes:
        self._check_range(address, length)
        return self._store.host_read(address, length)

    def write(self, address: int, data: bytes) -> None:
        self._check_range(address, len(data))
        self._store.host_write(address, bytes(data))

    def set_latency(self, least: int, most: int) -> None:
        """Answer each burst after a random number of cycles in this range."""
        if not 0 <= least <= most:
            raise ValueError(f"a latency of {least} to {most} cycles is no range")
        self._store.set_latency(least, most)

    def add_fault(self, address: int, length: int) -> None:
        """Answer the design's accesses to this range with an error."""
        self._store.add_fault(address, address + length)

    def clear_faults(self) -> None:
        self._store.clear_faults()

    def erase(self) -> None:
        self._store.erase()

    def share(self, address: int, buffer: memoryview | None) -> None:
        """Put whole pages of the caller's at `address`, or with None take them back."""
        if not isinstance(self._store, _BatchedStore):
            raise ValueError("only batched memory can share pages")
        self._store.share(address, buffer)

    def _check_range(self, address: int, length: int) -> None:
        if not 0 <= address <= address + length <= self.size:
            raise IndexError(f"{length} bytes at {address:#x} are outside host memory")

    async def run_phase(self) -> None:
        if isinstance(self._store, _PinStore):
            dut = self.harness.dut
            silence(self.instance)
            bus = AxiBus.from_prefix(self.instance, _PREFIX)
            await stall_channels(self, AxiSlave(bus, dut.clk_i, dut.rst_i, target=self._store))


class _BatchedStore:
    def __init__(self, agent: MemoryAgent) -> None:
        self._agent = agent
        self._library = agent.harness.native.library
        seed, lanes = agent.random.getrandbits(64), len(agent.instance.m_axi_wstrb)
        self._handle = self._library.gw_tb_memory_create(seed, lanes, agent.size)
        agent.attach(self._handle, self._on_record)
        self._shared: dict[int, object] = {}  # keeps alive what the C++ points to

    def _on_record(self, now_ns: int, address: int, length_read: int, data: bytes) -> None:
        if length_read:
            self._agent.read_ap.write(MemoryRead(address, length_read, now_ns // CYCLE_NS))
        else:
            self._agent.ap.write(MemoryWrite(address, data, now_ns // CYCLE_NS))

    def host_read(self, address: int, length: int) -> bytes:
        buffer = ctypes.create_string_buffer(length)
        self._library.gw_tb_memory_read(self._handle, address, buffer, length)
        return buffer.raw

    def host_write(self, address: int, data: bytes) -> None:
        self._library.gw_tb_memory_write(self._handle, address, data, len(data))

    def set_latency(self, least: int, most: int) -> None:
        self._library.gw_tb_memory_set_latency(self._handle, least, most)

    def add_fault(self, start: int, end: int) -> None:
        self._library.gw_tb_memory_add_fault(self._handle, start, end)

    def clear_faults(self) -> None:
        self._library.gw_tb_memory_clear_faults(self._handle)

    def erase(self) -> None:
        self._library.gw_tb_memory_erase(self._handle)
        self._shared.clear()

    def share(self, address: int, buffer: memoryview | None) -> None:
        array = (ctypes.c_char * len(buffer)).from_buffer(buffer) if buffer else None
        self._library.gw_tb_memory_share(self._handle, address, array, len(buffer or b""))
        self._shared[address] = array


class _PinStore:
    """The target of cocotbext-axi's slave, which calls `read` and `write` for each beat and turns
    an exception into SLVERR. The latency applies to each beat that does not follow the last."""

    def __init__(self, agent: MemoryAgent) -> None:
        self._agent = agent
        self._bytes = SparseMemory(agent.size)
        self._latency = (0, 0)
        self._faults: list[tuple[int, int]] = []
        self._next_read = self._next_write = -1

    def host_read(self, address: int, length: int) -> bytes:
        return bytes(self._bytes.read(address, length)) if length else b""

    def host_write(self, address: int, data: bytes) -> None:
        if data:
            self._bytes.write(address, data)

    def set_latency(self, least: int, most: int) -> None:
        self._latency = (least, most)

    def add_fault(self, start: int, end: int) -> None:
        self._faults.append((start, end))

    def clear_faults(self) -> None:
        self._faults.clear()

    def erase(self) -> None:
        self._bytes.clear()

    async def read(self, address: int, length: int) -> bytes:
        follows, self._next_read = address == self._next_read, address + length
        _report(self._agent.read_ap, MemoryRead(address, length, self._agent.harness.cycle))
        await self._access(address, length, follows)
        return self.host_read(address, length)

    async def write(self, address: int, data: bytes) -> None:
        follows, self._next_write = address == self._next_write, address + len(data)
        await self._access(address, len(data), follows)
        self.host_write(address, data)
        _report(self._agent.ap, MemoryWrite(address, data, self._agent.harness.cycle))

    async def _access(self, address: int, length: int, follows: bool) -> None:
        if not follows and (delay := self._agent.random.randint(*self._latency)):
            await ClockCycles(self._agent.harness.dut.clk_i, delay)
        end = address + length
        if end > self._agent.size or any(address < b and a < end for a, b in self._faults):
            raise OSError(f"no memory at {address:#x}")


def _report(port: uvm_analysis_port, access: MemoryRead | MemoryWrite) -> None:
    """In a task of its own, so that a subscriber's failure is not taken for a bus error."""

    async def write() -> None:
        port.write(access)

    cocotb.start_soon(write())
