"""The switch as its users meet it: settings, counters, and a default schedule for its steps."""

from collections import Counter
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from math import inf

from goldwire.flow import Emitted, Pipeline, Settings
from goldwire.switch.config import (
    MAX_WORD,
    PRIORITIES,
    Classifier,
    Domain,
    QueueConfig,
    Role,
    check_integer,
    check_type,
    classify,
)
from goldwire.switch.counters import Count
from goldwire.switch.datapath import Datapath
from goldwire.switch.port import Port
from goldwire.switch.tracer import Assignment
from goldwire.telemetry import ReportRoute

_MAX_PORTS = 1024


class Switch:
    """A deterministic store-and-forward switch in virtual time.

    A frame reaches its queue `latency_ns` after it came in, and a port sends by strict priority.
    """

    def __init__(self, node_id: int, *, ports: int = 8, latency_ns: int = 500) -> None:
        check_integer("node_id", node_id, most=MAX_WORD - 1)  # all ones is INT's "unknown"
        check_integer("ports", ports, least=1, most=_MAX_PORTS)
        #: Called with a port that may have something new to send.
        self.on_wake: Callable[[int], None] | None = None
        self.latency_ns = latency_ns
        self._datapath = Datapath(node_id, Pipeline(Settings(ports=ports)), self._wake)
        self._events: list[tuple[int, int, Callable[[int], None], int]] = []
        self._serial = count()
        self._alarms_ns: dict[int, int] = {}

    def __repr__(self) -> str:
        return f"Switch({self.node_id})"

    @property
    def node_id(self) -> int:
        return self._datapath.node_id

    @property
    def pipeline(self) -> Pipeline:
        """Takes the rules, meters, MTUs and bonds."""
        return self._datapath.pipeline

    @property
    def latency_ns(self) -> int:
        return self._latency_ns

    @latency_ns.setter
    def latency_ns(self, latency_ns: int) -> None:
        check_integer("latency_ns", latency_ns)
        self._latency_ns = latency_ns

    def configure_queue(
        self, priority: int, config: QueueConfig, *, ports: Iterable[int] | None = None
    ) -> None:
        """Set one priority of these ports, by default of all."""
        check_integer("priority", priority, most=PRIORITIES - 1)
        check_type("config", config, QueueConfig)
        for port in self._ports(ports):
            self._datapath.configure_queue(port, priority, config)
            self._tend(port.number)

    def set_classifier(self, classifier: Classifier, *, ports: Iterable[int] | None = None) -> None:
        check_type("classifier", classifier, Classifier)
        for port in self._ports(ports):
            port.classifier = classifier

    def priority_of(self, port: int, frame: bytes) -> int:
        return classify(self._port(port).classifier, frame)

    def set_link(self, port: int, *, up: bool, rate_gbps: float | None = None) -> None:
        """Plug or unplug a cable. The rate times pauses and utilisation, and paces nothing."""
        chosen = self._port(port)
        if rate_gbps is not None:
            if not 0 < rate_gbps < inf:
                raise ValueError(f"rate_gbps must be positive and finite, not {rate_gbps}")
            chosen.rate_gbps = rate_gbps
        self._datapath.set_link(chosen, up=up)
        self._tend(port)

    def set_domain(self, domain: Domain | None) -> None:
        """Join a telemetry domain. Without one, every frame is plain data."""
        check_type("domain", domain, Domain, optional=True)
        self._datapath.set_domain(domain)

    def set_collector(self, route: ReportRoute | None, *, port: int = 0) -> None:
        """Send reports with these headers out of a port or bond."""
        check_type("route", route, ReportRoute, optional=True)
        self._datapath.tracer.report_port = self._port(port).number
        self._datapath.tracer.report_route = route

    def set_role(
        self,
        role: Role | None,
        *,
        port: int | None = None,
        mark: int | None = None,
        ratio: int = 1,
        inline: bool = False,
    ) -> None:
        """Give a role to a port, or to the frames that a rule marks. None takes it away."""
        check_type("role", role, Role, optional=True)
        check_integer("ratio", ratio, least=1)
        if role is not Role.INGRESS and (ratio != 1 or inline):
            raise ValueError("only the ingress role takes ratio and inline")
        tracer, assignment = self._datapath.tracer, Assignment(role or Role.EGRESS, ratio, inline)
        if port is not None and mark is None:
            tracer.by_port[self._port(port).number] = assignment
        elif mark is not None and port is None:
            check_integer("mark", mark)
            tracer.by_mark[mark] = assignment
            if role is None:
                del tracer.by_mark[mark]
        else:
            raise ValueError("a role needs either a port or a mark")

    def role(self, port: int) -> Role:
        return self._datapath.tracer.by_port[self._port(port).number].role

    def drops(self) -> dict[str, int]:
        """Return the count of every reason that has occurred, the pipeline's included."""
        drops = Counter({reason.value: n for reason, n in self.pipeline.drops().items()})
        drops.update({reason.value: n for reason, n in self._datapath.drops.items()})
        return dict(drops)

    def counters(self, *, port: int | None = None, priority: int | None = None) -> dict[str, int]:
        """Return the counters of one queue, or those of several together."""
        if priority is not None:
            check_integer("priority", priority, most=PRIORITIES - 1)
        ports = self._ports(None if port is None else [port])
        queues = [q for each in ports for q in each.queues if priority in (None, q.priority)]
        return {
            **{name.value: sum(queue.counts[name] for queue in queues) for name in Count},
            "queued_bytes": sum(queue.depth_bytes for queue in queues),
            "peak_bytes": max(queue.peak_bytes for queue in queues),
        }

    def take_upcalls(self) -> list[Emitted]:
        """Return the frames for software that have come since the last call."""
        upcalls, self._datapath.upcalls = self._datapath.upcalls, []
        return upcalls

    def advance_to(self, now_ns: int, /) -> None:
        """Move the clock, and take the steps that fall due on the way."""
        datapath, events = self._datapath, self._events
        if now_ns < datapath.now_ns:
            raise ValueError(f"time cannot go back from {datapath.now_ns} ns to {now_ns} ns")
        while events and events[0][0] <= now_ns:
            datapath.now_ns, _, step, port = heappop(events)
            step(port)
        datapath.now_ns = now_ns

    def next_deadline_ns(self) -> int | None:
        """Return when `advance_to` next has something to do, or None for never."""
        return self._events[0][0] if self._events else None

    def receive(self, port: int, frame: bytes) -> None:
        """Take a frame whose last bit comes now. No content makes this raise."""
        datapath = self._datapath
        if datapath.receive(self._port(port).number, bytes(frame)):
            self._schedule(datapath.now_ns + self._latency_ns, datapath.forward, port)
            self.advance_to(datapath.now_ns)
        else:
            self._tend(port)

    def transmit(self, port: int) -> bytes | None:
        """Return the frame whose first bit leaves now, if any. Call it when the wire is free."""
        datapath, chosen = self._datapath, self._port(port)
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

    def _port(self, number: int) -> Port:
        ports = self._datapath.ports
        check_integer("port", number, most=len(ports) - 1)
        return ports[number]

    def _ports(self, numbers: Iterable[int] | None) -> list[Port]:
        return self._datapath.ports if numbers is None else [self._port(n) for n in numbers]

    def _wake(self, port: int) -> None:
        if self.on_wake:
            self.on_wake(port)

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
