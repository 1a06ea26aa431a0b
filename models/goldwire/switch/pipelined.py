"""The switch's steps in the parts that hardware takes, for a scoreboard.

Frames are under way between the parts, and each part takes the oldest that waits for it.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from goldwire.flow import Emitted
from goldwire.hca import IllegalStep
from goldwire.switch.config import QueueConfig
from goldwire.switch.counters import Drop
from goldwire.switch.datapath import Datapath
from goldwire.switch.marking import with_mark
from goldwire.switch.pipeline import SwitchPipeline
from goldwire.switch.port import Arrival, Entry, Leaving, Offer, Port, Queue
from goldwire.switch.switch import Switch
from goldwire.telemetry import Hop

Item = TypeVar("Item")


class _Bad(NamedTuple):
    """A frame that its MAC found bad."""

    port: int
    frame: bytes


class _Report(NamedTuple):
    port: int
    frame: bytes


class _Ended(NamedTuple):
    """A trace that has its last hop, and waits for its sequence number."""

    queue: Queue
    traced: bytes
    hop: Hop


class _Committed(NamedTuple):
    queue: Queue
    leaving: Leaving
    is_reported: bool


class Pipelined(Datapath):
    def __init__(self, node_id: int, pipeline: SwitchPipeline) -> None:
        super().__init__(node_id, pipeline, on_work=lambda _port: None)
        self.configs: deque[tuple[Queue, QueueConfig]] = deque()
        self._received: deque[Arrival | _Bad | _Report] = deque()
        self._routed: deque[Arrival | None] = deque()
        self._offers: deque[Offer] = deque()
        self._last_refusal: Drop | None = None
        self._committed: list[deque[_Committed | bytes]] = [deque() for _ in self.ports]
        self._ended: list[deque[_Ended]] = [deque() for _ in self.ports]
        self._reports: deque[_Report] = deque()
        self._freed: deque[Arrival] = deque()

    def owed_steps(self) -> list[str]:
        """Name the steps that wait for nothing but their turn."""
        queues = [queue for port in self.ports for queue in port.queues]
        waiting = {
            "configure": self.configs,
            "forward": self._received,
            "finish": self._routed,
            "enqueue": self._offers,
            "departs": any(self._committed),
            "report": any(self._ended),
            "receive of a report": self._reports,
            "released": self._freed,
            "discard": any(queue.entries and self._why_shut(queue) for queue in queues),
            "watchdog": self.due_watchdogs(self.now_ns),
        }
        return [step for step, items in waiting.items() if items]

    def due_watchdogs(self, now_ns: int) -> list[Queue]:
        queues = (queue for port in self.ports for queue in port.pausing)
        return [q for q in queues if q.pause_receiver.watchdog_is_due(now_ns, q.config.pfc)]

    def apply_config(self, queue: Queue) -> None:
        meant, config = _oldest(self.configs, "no queue is being configured")
        if meant is not queue:
            raise IllegalStep(f"the settings were for {meant}")
        self.configure_queue(self.ports[queue.port], queue.priority, config)

    def admit(self, port: Port, frame: bytes, arrived_ns: int, *, mac_error: bool) -> None:
        if mac_error:
            self._received.append(_Bad(port.number, frame))
        elif arrival := self._admit(port, frame, arrived_ns):
            self._received.append(arrival)

    def admit_report(self) -> None:
        self._received.append(_oldest(self._reports, "no report has been built"))

    def route(self) -> list[Emitted]:
        """Take the oldest frame through the pipeline, and return its copies for software."""
        received = _oldest(self._received, "no frame has been received")
        self._routed.append(received if isinstance(received, Arrival) else None)
        match received:
            case Arrival():
                self._offers += self._route(received)
            case _Report(port, frame):
                self._offers += self._route_report(port, frame)
            case _Bad(port, frame):
                self.pipeline.process(port, frame, time_ns=self.now_ns, mac_error=True)
        upcalls, self.upcalls = self.upcalls, []
        return upcalls

    def offer(self, queue: Queue, *, has_buffer: bool) -> tuple[Offer, Drop | None]:
        """Offer the next copy or probe to its queue. Return it, and why it was dropped."""
        offer = _oldest(self._offers, "no copy is on its way to a queue")
        if offer.queue is not queue:
            raise IllegalStep(f"the next copy is for {offer.queue}")
        refusal = self._refusal(offer, self._last_refusal)
        self._last_refusal = refusal or (None if has_buffer else Drop.BUFFER_FULL)
        self._enqueue(offer, self._last_refusal)
        return offer, self._last_refusal

    def finish(self) -> None:
        """End the pipeline's hold on the oldest frame that it has routed."""
        arrival = _oldest(self._routed, "no frame has been forwarded")
        if arrival and self._offers and self._offers[0].arrival is arrival:
            raise IllegalStep(f"its copy for {self._offers[0].queue} is missing")
        self._release(arrival)

    def commit(self, queue: Queue) -> Entry:
        """Take a queue's head. The caller judges whether a pause came in time to forbid it."""
        if not queue.entries:
            raise IllegalStep(f"{queue} is empty")
        leaving = self._take(self.ports[queue.port], queue)
        is_reported = leaving.entry.departure.reported is not None and self._is_reportable(queue)
        if is_reported or leaving.frame is not None:
            self._committed[queue.port].append(_Committed(queue, leaving, is_reported))
        self._release(leaving.entry.arrival)
        return leaving.entry

    def commit_pause(self, port: Port) -> None:
        self._committed[port.number].append(self._take_pause(port))

    def depart(self, port: Port) -> bytes | None:
        """Return the oldest committed frame as its first bit leaves, or None for a lone report."""
        committed = _oldest(self._committed[port.number], "the port has committed to no frame")
        frame = committed if isinstance(committed, bytes) else self._stamped(port, committed)
        if frame is not None:
            port.occupy_wire(self.now_ns, frame)
        return frame

    def build_report(self, port: Port) -> None:
        if report := self._wrap(*_oldest(self._ended[port.number], "no trace has ended there")):
            self._reports.append(_Report(port.number, report))

    def discard(self, queue: Queue) -> None:
        reason = self._why_shut(queue)
        if not (reason and queue.entries):
            raise IllegalStep(f"{queue} is {'empty' if reason else 'open'}")
        self._discard(queue, reason)

    def give_back(self) -> None:
        super()._give_back(_oldest(self._freed, "every lossless frame is still held"))

    def _stamped(self, port: Port, committed: _Committed) -> bytes | None:
        queue, (entry, frame, is_marked), is_reported = committed
        if is_reported:
            assert entry.departure.reported
            hop = self._measure(port, queue, entry)
            self._ended[port.number].append(_Ended(queue, entry.departure.reported, hop))
        if entry.departure.takes_record:
            frame = self._recorded(port, queue, entry)
            if frame and is_marked:
                return with_mark(frame, self.pipeline.settings)
        return frame

    def _why_shut(self, queue: Queue) -> Drop | None:
        if not self.ports[queue.port].is_up:
            return Drop.LINK_DOWN
        return Drop.WATCHDOG if queue.pause_receiver.is_tripped else None

    def _give_back(self, arrival: Arrival) -> None:
        self._freed.append(arrival)

    def _flush(self, queue: Queue, reason: Drop) -> None:
        """It takes one `discard` for each frame."""


class PipelinedSwitch(Switch):
    """Has a switch's settings and counters, but takes no step by itself: call those of `steps`."""

    def __init__(self, node_id: int, *, ports: int) -> None:
        super().__init__(node_id, ports=ports)
        self.steps = self._datapath = Pipelined(node_id, SwitchPipeline(ports))

    def _set_queues(self, ports: Sequence[int], priority: int, config: QueueConfig) -> None:
        self.steps.configs += [(self.steps.ports[port].queues[priority], config) for port in ports]

    def _tend(self, number: int) -> None:
        """Timers are the caller's business."""


def _oldest(waiting: deque[Item], otherwise: str) -> Item:
    if not waiting:
        raise IllegalStep(otherwise)
    return waiting.popleft()
