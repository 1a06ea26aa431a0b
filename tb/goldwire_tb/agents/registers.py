"""The AXI4-Lite master, and the bus through which a synchronous driver uses it."""

from asyncio import CancelledError
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar, cast

import cocotb
from cocotb.triggers import Event, RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster
from greenlet import getcurrent, greenlet
from pyuvm import uvm_component

from goldwire_tb.agents.axi_pins import silence, stall_channels
from goldwire_tb.agents.harness import CYCLE_NS, Agent, Harness

_PREFIX = "s_axil"
_CYCLES_PER_ACCESS = 4

Result = TypeVar("Result")


class RegisterAccess(NamedTuple):
    """A write as it starts, since the design may act before it responds, or a read as it ends."""

    is_write: bool
    offset: int
    value: int
    cycle: int


class RegisterMaster(Agent):
    """Makes register accesses in order and writes each to `ap`. An error response fails a test."""

    def __init__(self, name: str, parent: uvm_component, harness: Harness, instance: Any) -> None:
        super().__init__(name, parent, harness, instance)
        self._queue: deque[tuple[bool, int, int]] = deque()
        self._posted = Event()
        self._values_read: deque[int] = deque()
        if harness.batched:
            create = harness.native.library.gw_tb_registers_create
            self.attach(create(self.random.getrandbits(64)), self._on_record)

    @property
    def pending(self) -> int:
        """Accesses that have not had their response."""
        if self.harness.batched:
            return int(self.harness.native.library.gw_tb_pending(self.handle))
        return len(self._queue)

    def post_write(self, offset: int, value: int) -> None:
        """Queue a write and return at once, as a processor does."""
        if not 0 <= value < 1 << 32:
            raise ValueError(f"{value:#x} does not fit the register at {offset:#x}")
        self._post(True, offset, value)

    async def write32(self, offset: int, value: int) -> None:
        self.post_write(offset, value)
        await self.flush()

    async def read32(self, offset: int) -> int:
        self._post(False, offset, 0)
        await self.flush()
        return self._values_read.popleft()

    async def flush(self) -> None:
        """Wait until every queued access has had its response."""
        while pending := self.pending:
            await self.harness.until(
                lambda: self.pending < pending,
                "the response to a register access",
                every=_CYCLES_PER_ACCESS * pending,
            )

    def _post(self, is_write: bool, offset: int, value: int) -> None:
        if self.harness.batched:
            self.harness.native.library.gw_tb_registers_queue(self.handle, is_write, offset, value)
        else:
            self._queue.append((is_write, offset, value))
            self._posted.set()

    def _on_record(self, now_ns: int, offset: int, value: int, is_write: bytes) -> None:
        self._report(RegisterAccess(bool(is_write[0]), offset, value, now_ns // CYCLE_NS))

    def _report(self, access: RegisterAccess) -> None:
        if not access.is_write:
            self._values_read.append(access.value)
        self.ap.write(access)

    async def run_phase(self) -> None:
        if self.harness.batched:
            return
        dut = self.harness.dut
        silence(self.instance)
        master = AxiLiteMaster(AxiLiteBus.from_prefix(self.instance, _PREFIX), dut.clk_i, dut.rst_i)
        cocotb.start_soon(stall_channels(self, master))
        while True:
            if not self._queue:
                self._posted.clear()
                await self._posted.wait()
            await RisingEdge(dut.clk_i)
            if dut.rst_i.value:
                continue
            is_write, offset, value = self._queue[0]
            if is_write:
                self._report(RegisterAccess(True, offset, value, self.harness.cycle))
                await master.write_dword(offset, value)
            else:
                value = await master.read_dword(offset)
                self._report(RegisterAccess(False, offset, value, self.harness.cycle))
            self._queue.popleft()


class _Runner(greenlet):
    """Hands its parent something to await, and gets the result back."""


class BlockingBus:
    """A `goldwire.driver.bus.RegisterBus` on the RTL, for code that runs under `run`.

    Writes are posted: they reach the design, in order, when the code next reads or waits.
    """

    def __init__(self, master: RegisterMaster) -> None:
        self._master = master

    async def run(self, program: Callable[[], Result]) -> Result:
        """Run synchronous code, which takes turns with the simulator.

        It gets a greenlet: with a thread, each turn would wait for the kernel's scheduler.
        """
        runner = _Runner(program)
        outcome = runner.switch()
        while not runner.dead:
            try:
                answer = await outcome
            except (Exception, CancelledError) as error:
                outcome = runner.throw(type(error), error, error.__traceback__)
            else:
                outcome = runner.switch(answer)
        await self._master.flush()
        return cast(Result, outcome)

    def block_on(self, function: Callable[..., Awaitable[Result]], *arguments: object) -> Result:
        """From code under `run`, await `function(*arguments)`."""
        runner = getcurrent()
        if not isinstance(runner, _Runner) or runner.parent is None:
            raise RuntimeError("only code under BlockingBus.run can wait for the simulator")
        return cast(Result, runner.parent.switch(function(*arguments)))

    def read32(self, offset: int) -> int:
        return self.block_on(self._master.read32, offset)

    def write32(self, offset: int, value: int) -> None:
        self._master.post_write(offset, value)

    def wait(self, duration_ns: int) -> None:
        self.block_on(self._master.harness.cycles, max(duration_ns // CYCLE_NS, 1))
