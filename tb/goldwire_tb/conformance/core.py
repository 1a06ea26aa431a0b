"""The core under test: every call of its adapter, and every wait, goes through here."""

from collections import deque
from collections.abc import Awaitable, Callable
from itertools import count
from typing import NamedTuple, ParamSpec, TypeVar

from goldwire.errors import InputError
from goldwire.text import duration_text
from goldwire.verbs import WC
from goldwire.wire import MIN_FRAME_SIZE
from goldwire_tb.conformance.adapter import Adapter, defines
from goldwire_tb.conformance.declaration import Capability, Declaration
from goldwire_tb.conformance.failure import Nonconformance, require
from goldwire_tb.conformance.timing import Timing
from goldwire_tb.conformance.wire import Seen, Wire

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Deadline(NamedTuple):
    what: str
    start_ns: int
    end_ns: int


class Core:
    def __init__(self, adapter: Adapter, declaration: Declaration, wire: Wire) -> None:
        self.adapter = adapter
        self.declaration = declaration
        self.wire = wire
        self.timing = Timing(declaration.latency_ns, declaration.timeouts)
        #: The serial number and name of the latest call, by which a watchdog knows a hang.
        self.latest_call = (0, "")
        #: What takes the packets for each of the partner's QP numbers.
        self.receivers: dict[int, Callable[[Seen], None]] = {}
        #: What runs after each step.
        self.services: list[Callable[[], Awaitable[None]]] = []
        self._completion_queues: dict[int, deque[WC]] = {}
        self._wr_ids = count(1)

    @property
    def now_ns(self) -> int:
        return int(self.adapter.now_ns())

    def has(self, capability: Capability) -> bool:
        return capability in self.declaration.capabilities

    async def call(
        self,
        method: Callable[Arguments, Awaitable[Result]],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        self.latest_call = (self.latest_call[0] + 1, method.__name__)
        return await method(*arguments, **keywords)

    async def send(self, frame: bytes, *, is_void: bool = False) -> None:
        """Put a frame on the wire, padded as a MAC would deliver it."""
        await self._collect()
        frame = frame.ljust(MIN_FRAME_SIZE, b"\0")
        self.wire.to_core(frame, self.now_ns, is_void=is_void)
        if defines(type(self.adapter), "send_frame"):  # a transmit-only core has no input
            await self.call(self.adapter.send_frame, frame)

    def deadline(self, what: str, *, after_ns: int = 0) -> Deadline:
        """For something that is due now, or after so long."""
        return Deadline(what, self.now_ns, self.now_ns + after_ns + self.timing.patience_ns)

    async def step_until(self, deadline: Deadline) -> None:
        """Let a little time pass, or fail if none is left."""
        if self.now_ns >= deadline.end_ns:
            waited = duration_text(self.now_ns - deadline.start_ns)
            raise Nonconformance(f"waited {waited} for {deadline.what}; {self.wire.latest_news()}")
        await self._step()

    async def pause(self, duration_ns: int = 0) -> None:
        """Wait so long, or by default until all that has been caused must have happened."""
        end_ns = self.now_ns + (duration_ns or self.timing.quiet_ns)
        while self.now_ns < end_ns:
            await self._step()

    def new_wr_id(self, completions: deque[WC]) -> int:
        """Number a work request, whose completion `poll` will put into this queue."""
        wr_id = next(self._wr_ids)
        self._completion_queues[wr_id] = completions
        return wr_id

    async def poll(self) -> None:
        if not self.has(Capability.COMPLETIONS):
            return
        for wc in await self._list_from(self.adapter.poll, WC):
            queue = self._completion_queues.pop(wc.wr_id, None)
            if queue is None:
                raise Nonconformance(f"wr_id {wc.wr_id} completed twice, or was never posted")
            queue.append(wc)

    async def _step(self) -> None:
        before_ns = self.now_ns
        await self.call(self.adapter.wait, self.timing.step_ns)
        if self.now_ns <= before_ns:
            raise InputError("the adapter's wait did not move its now_ns")
        await self._collect()
        for service in self.services:
            await service()

    async def _collect(self) -> None:
        for frame in await self._list_from(self.adapter.take_frames, bytes):
            if seen := self.wire.from_core(frame, self.now_ns):
                qp_num = seen.packet.dest_qp
                require(qp_num in self.receivers, f"{seen} goes to the unknown QP {qp_num:#x}")
                self.receivers[qp_num](seen)

    async def _list_from(
        self, method: Callable[[], Awaitable[list[Result]]], kind: type[Result]
    ) -> list[Result]:
        items = await self.call(method)
        if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
            wanted = f"a list of {kind.__name__}"
            raise InputError(f"the adapter's {method.__name__} must return {wanted}, not {items!r}")
        return items
