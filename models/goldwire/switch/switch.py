"""The model switch as its users meet it: settings, counters, and a schedule for its steps."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count
from math import inf

from goldwire.flow import Emitted, Pipeline
from goldwire.switch.config import Classifier, Domain, QueueConfig
from goldwire.switch.controls import AnySwitch, Duty, check_later
from goldwire.switch.counters import Count
from goldwire.switch.datapath import Datapath
from goldwire.switch.pipeline import SwitchPipeline
from goldwire.switch.port import Port
from goldwire.switch.tracer import Assignment
from goldwire.telemetry import ReportRoute


class Switch(AnySwitch):
    """A deterministic store-and-forward switch in virtual time.

    A frame reaches its queue `latency_ns` after it came in, and a port sends by strict priority.
    """

    def __init__(self, node_id: int, *, ports: int = 8, latency_ns: int = 500) -> None:
        super().__init__(node_id, ports, latency_ns)
        self._datapath = Datapath(node_id, SwitchPipeline(ports), self._wake)
        self._events: list[tuple[int, int, Callable[[int], None], int]] = []
        self._serial = count()
        self._alarms_ns: dict[int, int] = {}

    @property
    def pipeline(self) -> Pipeline:
        return self._datapath.pipeline

    def drops(self) -> dict[str, int]:
        drops = Counter({reason.value: n for reason, n in self.pipeline.drops().items()})
        drops.update({reason.value: n for reason, n in self._datapath.drops.items()})
        return dict(drops)

    def take_upcalls(self) -> list[Emitted]:
        """Return the frames for software that have come since the last call."""
        upcalls, self._datapath.upcalls = self._datapath.upcalls, []
        return upcalls

    def advance_to(self, now_ns: int, /) -> None:
        datapath, events = self._datapath, self._events
        check_later(now_ns, datapath.now_ns)
        while events and events[0][0] <= now_ns:
            datapath.now_ns, _, step, port = heappop(events)
            step(port)
        datapath.now_ns = now_ns

    def next_deadline_ns(self) -> int | None:
        return self._events[0][0] if self._events else None

    def receive(self, port: int, frame: bytes) -> None:
        datapath = self._datapath
        if datapath.receive(self._checked_port(port), bytes(frame)):
            self._schedule(datapath.now_ns + self._latency_ns, datapath.forward, port)
            self.advance_to(datapath.now_ns)
        else:
            self._tend(port)

    def transmit(self, port: int) -> bytes | None:
        datapath = self._datapath
        chosen = datapath.ports[self._checked_port(port)]
        while True:
            if chosen.pausing and chosen.queues_owing_pause(datapath.now_ns):
                pause = datapath.send_pause(port)
                self._set_alarm(chosen)
                return pause
            ready = [q for q in chosen.queues if q.entries and q.may_send(datapath.now_ns)]
            if not ready:
                return None
            if frame := datapath.dequeue(port, ready[-1].priority):
                return frame

    def _set_queues(self, ports: Sequence[int], priority: int, config: QueueConfig) -> None:
        for port in ports:
            self._datapath.configure_queue(self._datapath.ports[port], priority, config)
            self._tend(port)

    def _set_classifiers(self, ports: Sequence[int], classifier: Classifier) -> None:
        for port in ports:
            self._datapath.ports[port].classifier = classifier

    def _set_link(self, port: int, up: bool, rate_gbps: float | None) -> None:
        chosen = self._datapath.ports[port]
        chosen.rate_gbps = rate_gbps or chosen.rate_gbps
        self._datapath.set_link(chosen, up=up)
        self._tend(port)

    def _set_domain(self, domain: Domain | None) -> None:
        self._datapath.set_domain(domain)

    def _set_collector(self, route: ReportRoute | None, port: int) -> None:
        self._datapath.tracer.report_port = port
        self._datapath.tracer.report_route = route

    def _set_port_duty(self, port: int, duty: Duty) -> None:
        self._datapath.tracer.by_port[port] = Assignment(*duty)

    def _set_mark_duty(self, mark: int, duty: Duty | None) -> None:
        if duty is None:
            self._datapath.tracer.by_mark.pop(mark, None)
        else:
            self._datapath.tracer.by_mark[mark] = Assignment(*duty)

    def _queue_counters(self, port: int, priority: int) -> Mapping[str, int]:
        queue = self._datapath.ports[port].queues[priority]
        counts = {name.value: queue.counts[name] for name in Count}
        return counts | {"queued_bytes": queue.depth_bytes, "peak_bytes": queue.peak_bytes}

    def _schedule(self, time_ns: int, step: Callable[[int], None], port: int) -> None:
        heappush(self._events, (time_ns, next(self._serial), step, port))

    def _tend(self, number: int) -> None:
        """Act on a port's PFC timers, which have changed or run out."""
        datapath = self._datapath
        port = datapath.ports[number]
        for queue in port.pausing:
            if queue.pause_receiver.watchdog_is_due(datapath.now_ns, queue.config.pfc):
                datapath.run_watchdog(number, queue.priority)
        self._set_alarm(port)
        self._wake(number)

    def _set_alarm(self, port: Port) -> None:
        # An alarm that is too early costs one idle call, so only the earliest is worth an event.
        time_ns = port.next_deadline_ns(self._datapath.now_ns)
        if time_ns is not None and time_ns < self._alarms_ns.get(port.number, inf):
            self._alarms_ns[port.number] = time_ns
            self._schedule(time_ns, self._ring, port.number)

    def _ring(self, port: int) -> None:
        if self._alarms_ns.get(port) == self._datapath.now_ns:
            del self._alarms_ns[port]
            self._tend(port)
