"""What an application may rely on, checked through the verbs alone: no trace and no model.

Completions come once each and in order, data is in place when its completion is seen, and no other
byte of registered memory changes.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from goldwire.verbs import MR, QP, SGE, WC, Context, SendFlags, SendWR, WcStatus, WrOpcode

_WITH_IMMEDIATE = {WrOpcode.SEND_WITH_IMM, WrOpcode.RDMA_WRITE_WITH_IMM}


class Span(NamedTuple):
    """Some bytes of a region."""

    region: MR
    offset: int
    length: int

    @property
    def sge(self) -> SGE:
        return SGE(self.region.addr + self.offset, self.length, self.region.lkey)

    def read(self) -> bytes:
        return self.region.read(self.length, self.offset)


Effects = list[tuple[Span, bytes]]


class _Message(NamedTuple):
    request: SendWR
    effects: Effects | None  # None for a request that must fail


@dataclass
class _QueuePair:
    qp: QP
    peer: QP
    may_fail: bool = False
    failed: bool = False
    sends: deque[_Message] = field(default_factory=deque)
    receives: deque[_Message] = field(default_factory=deque)


class Oracle:
    """`fail` gets the reason for the first broken promise."""

    def __init__(self, fail: Callable[[str], NoReturn]) -> None:
        self.messages_delivered = 0
        self._fail = fail
        self._qps: dict[tuple[Context, int], _QueuePair] = {}
        self._images: dict[MR, bytearray] = {}
        self._unsure: list[Span] = []  # of messages that failed, and may have landed in part

    def watch(self, region: MR) -> None:
        self._images[region] = bytearray(region.read())

    def connect(self, first: QP, second: QP) -> None:
        for qp, peer in ((first, second), (second, first)):
            self._qps[qp.context, qp.qp_num] = _QueuePair(qp, peer)

    def forget(self, qp: QP) -> None:
        del self._qps[qp.context, qp.qp_num]

    def allow_failure(self, qp: QP) -> None:
        """Let both ends of this connection complete in error from now on."""
        state = self._of(qp)
        state.may_fail = self._of(state.peer).may_fail = True

    def may_fail(self, qp: QP) -> bool:
        return self._of(qp).may_fail

    def abandon(self, qp: QP) -> None:
        """The QP was reset, so its work requests end without a completion."""
        state = self._of(qp)
        while state.sends:
            self._give_up(state.sends.popleft())
        state.receives.clear()

    def outstanding(self, qp: QP) -> int:
        return len(self._of(qp).sends)

    def all_done(self) -> bool:
        return not any(
            state.sends or (state.receives and not state.may_fail) for state in self._qps.values()
        )

    def sent(self, qp: QP, request: SendWR, effects: Effects | None) -> None:
        self._of(qp).sends.append(_Message(request, effects))

    def will_receive(self, qp: QP, request: SendWR, effects: Effects) -> None:
        """`qp` has a receive WQE for `request`, with the same `wr_id`."""
        self._of(qp).receives.append(_Message(request, effects))

    def send_completed(self, host: Context, completion: WC) -> None:
        state = self._qps[host, completion.qp_num]
        sends = state.sends
        while sends and sends[0].request.wr_id != completion.wr_id:
            if state.failed or sends[0].request.send_flags & SendFlags.SIGNALED:
                break
            self._deliver(state, sends.popleft())
        message = self._oldest(state, sends, completion)
        if completion.status != WcStatus.SUCCESS:
            state.failed = True
            self._give_up(message)
        elif state.failed:
            self._fail(f"{state.qp}: {completion} succeeded after an error")
        else:
            self._deliver(state, message)

    def receive_completed(self, host: Context, completion: WC) -> None:
        state = self._qps[host, completion.qp_num]
        request, effects = self._oldest(state, state.receives, completion)
        if completion.status != WcStatus.SUCCESS:
            return
        self._check_landed(state, request, effects or [])
        length = sum(len(data) for _, data in effects or [])
        immediate = request.imm_data if request.opcode in _WITH_IMMEDIATE else None
        if (completion.byte_len, completion.imm_data) != (length, immediate):
            self._fail(f"{state.qp}: {completion} is for {length} bytes, immediate {immediate}")

    def end_round(self) -> None:
        """With nothing in flight: all has completed, and memory holds what was delivered."""
        if not self.all_done():
            waiting = next(state for state in self._qps.values() if state.sends or state.receives)
            request = (waiting.sends or waiting.receives)[0].request
            self._fail(f"{waiting.qp}: work request {request.wr_id} never completed")
        for span in self._unsure:
            self._note(span, span.read())
        self._unsure.clear()
        for region, image in self._images.items():
            if (found := region.read()) != image:
                self._fail(f"{region} changed outside any message: {_difference(image, found)}")

    def _of(self, qp: QP) -> _QueuePair:
        return self._qps[qp.context, qp.qp_num]

    def _oldest(self, state: _QueuePair, queue: deque[_Message], completion: WC) -> _Message:
        if not queue or queue[0].request.wr_id != completion.wr_id:
            due = f"work request {queue[0].request.wr_id}" if queue else "nothing"
            self._fail(f"{state.qp}: {completion} came where {due} was due")
        if completion.status != WcStatus.SUCCESS and not state.may_fail:
            self._fail(f"{state.qp}: {completion} failed for no reason")
        return queue.popleft()

    def _deliver(self, state: _QueuePair, message: _Message) -> None:
        request, effects = message
        if effects is None:
            self._fail(f"{state.qp}: the faulty work request {request.wr_id} succeeded")
        self._check_landed(state, request, effects)
        for span, data in effects:
            self._note(span, data)
        self.messages_delivered += 1

    def _give_up(self, message: _Message) -> None:
        self._unsure += [span for span, _ in message.effects or []]

    def _check_landed(self, state: _QueuePair, request: SendWR, effects: Effects) -> None:
        for span, data in effects:
            if (found := span.read()) != data:
                name = f"{request.opcode.name} {request.wr_id}"
                self._fail(
                    f"{state.qp}: {name} completed without its data: {_difference(data, found)}"
                )

    def _note(self, span: Span, data: bytes) -> None:
        self._images[span.region][span.offset : span.offset + span.length] = data


def _difference(expected: bytes | bytearray, found: bytes) -> str:
    index = next(index for index, byte in enumerate(found) if byte != expected[index])
    return f"byte {index} is {found[index]:#04x}, not {expected[index]:#04x}"
