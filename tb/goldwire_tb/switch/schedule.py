"""Holds the switch's choice of when to its rules: strict priority, pauses and their bounds."""

from collections import defaultdict, deque
from collections.abc import Hashable
from typing import Any

from goldwire.hca import IllegalStep
from goldwire.switch.pipelined import Pipelined
from goldwire.switch.port import Port, Queue

#: A port chooses its frame this long before the trace shows it.
_CHOICE_CYCLES = 1
#: Timers are visited one at a time, so one may be late by a few cycles for each queue.
_LATE_CYCLES_PER_QUEUE = 12


class Schedule:
    """Each call raises IllegalStep for a step that comes too early, out of turn or too late."""

    def __init__(self, steps: Pipelined) -> None:
        self._steps = steps
        self._patience = _LATE_CYCLES_PER_QUEUE * sum(len(port.queues) for port in steps.ports)
        #: For each queue, the cycles in which its whole entries became so.
        self._whole: defaultdict[Queue, deque[int]] = defaultdict(deque)
        self._paused_in: dict[int, int] = {}
        self._pause_owed: dict[int, tuple[Hashable, int]] = {}
        self._passed_over: dict[Queue, tuple[Hashable, int]] = {}
        self._due: set[tuple[Queue, int | None]] = set()
        self._next_look = 0

    def stored(self, queue: Queue, cycle: int) -> None:
        if len(self._whole[queue]) >= len(queue.entries):
            raise IllegalStep(f"{queue} has admitted no such frame")
        self._whole[queue].append(cycle)

    def control_frame(self, port: Port, cycle: int) -> None:
        self._paused_in[port.number] = cycle

    def pause_sent(self, port: Port) -> None:
        self._pause_owed.pop(port.number, None)

    def taken(self, queue: Queue) -> None:
        if not self._whole[queue]:
            raise IllegalStep(f"{queue} has no whole frame")
        self._whole[queue].popleft()

    def dequeue(self, queue: Queue, cycle: int) -> None:
        port, now_ns = self._steps.ports[queue.port], self._steps.now_ns
        pause_is_new = cycle - self._paused_in.get(port.number, -cycle) <= _CHOICE_CYCLES
        if now_ns < queue.pause_receiver.until_ns and not pause_is_new:
            raise IllegalStep(f"{queue} is paused until {queue.pause_receiver.until_ns} ns")
        self.taken(queue)
        self._check_pause_goes_first(port, cycle)
        for higher in port.queues[queue.priority + 1 :]:
            if higher.entries:
                self._check_not_ready(higher, cycle)

    def look_at_watchdogs(self, cycle: int) -> None:
        if cycle < self._next_look:
            return
        self._next_look = cycle + self._patience
        due = {
            (queue, queue.pause_receiver.watchdog_due_ns(queue.config.pfc))
            for queue in self._steps.due_watchdogs(self._steps.now_ns)
            if not (queue.pause_receiver.is_tripped and queue.entries)
        }
        for queue, due_ns in due & self._due:
            raise IllegalStep(f"the watchdog of {queue} has been due since {due_ns} ns")
        self._due = due

    def _check_pause_goes_first(self, port: Port, cycle: int) -> None:
        owing = port.queues_owing_pause(self._steps.now_ns)
        if not owing:
            self._pause_owed.pop(port.number, None)
            return
        debt = tuple((queue, queue.pause_sender.changes) for queue in owing)
        if self._has_lasted(self._pause_owed, port.number, debt, cycle):
            raise IllegalStep(f"port {port.number} has long owed a PFC frame")

    def _check_not_ready(self, higher: Queue, cycle: int) -> None:
        whole, receiver = self._whole[higher], higher.pause_receiver
        if not whole or cycle - whole[0] <= _CHOICE_CYCLES:
            return
        if receiver.is_tripped or self._steps.now_ns < receiver.until_ns:
            return
        # Only a queue that can be paused has a timer, which may be late.
        waiting = (whole[0], receiver.until_ns)
        has_timer = higher in self._steps.ports[higher.port].pausing
        if not has_timer or self._has_lasted(self._passed_over, higher, waiting, cycle):
            raise IllegalStep(f"{higher} has a frame, which goes first")

    def _has_lasted(
        self, seen: dict[Any, tuple[Hashable, int]], where: object, state: Hashable, cycle: int
    ) -> bool:
        """Tell whether the same state was first seen there longer ago than a timer may be late."""
        first_state, first_cycle = seen.get(where, (None, cycle))
        if first_state != state:
            seen[where] = state, cycle
            return False
        return cycle - first_cycle > self._patience
