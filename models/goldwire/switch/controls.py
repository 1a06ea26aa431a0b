"""The calls that all switches share, with their checks: the model, a driver, simulated RTL."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from goldwire.flow import Pipeline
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
from goldwire.telemetry import ReportRoute

_MAX_PORTS = 1024


class Duty(NamedTuple):
    """A role with its options."""

    role: Role
    ratio: int = 1
    inline: bool = False


class Controls(ABC):
    """What an operator sets and reads. A subclass carries out calls that have passed the checks."""

    def __init__(self, node_id: int, ports: int) -> None:
        check_integer("node_id", node_id, most=MAX_WORD - 1)  # all ones is INT's "unknown"
        check_integer("ports", ports, least=1, most=_MAX_PORTS)
        self._node_id = node_id
        self._classifiers = [Classifier()] * ports
        self._roles = [Role.EGRESS] * ports

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._node_id})"

    @property
    def node_id(self) -> int:
        return self._node_id

    def configure_queue(
        self, priority: int, config: QueueConfig, *, ports: Iterable[int] | None = None
    ) -> None:
        """Set one priority of these ports, by default of all."""
        check_integer("priority", priority, most=PRIORITIES - 1)
        check_type("config", config, QueueConfig)
        self._set_queues(self._checked_ports(ports), priority, config)

    def set_classifier(self, classifier: Classifier, *, ports: Iterable[int] | None = None) -> None:
        check_type("classifier", classifier, Classifier)
        chosen = self._checked_ports(ports)
        self._set_classifiers(chosen, classifier)
        for port in chosen:
            self._classifiers[port] = classifier

    def priority_of(self, port: int, frame: bytes) -> int:
        return classify(self._classifiers[self._checked_port(port)], frame)

    def set_domain(self, domain: Domain | None) -> None:
        """Join a telemetry domain. Without one, every frame is plain data."""
        check_type("domain", domain, Domain, optional=True)
        self._set_domain(domain)

    def set_collector(self, route: ReportRoute | None, *, port: int = 0) -> None:
        """Send reports with these headers out of a port or bond."""
        check_type("route", route, ReportRoute, optional=True)
        self._set_collector(route, self._checked_port(port))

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
        duty = Duty(role or Role.EGRESS, ratio, bool(inline))
        if port is not None and mark is None:
            self._set_port_duty(self._checked_port(port), duty)
            self._roles[port] = duty.role
        elif mark is not None and port is None:
            check_integer("mark", mark)
            self._set_mark_duty(mark, duty if role else None)
        else:
            raise ValueError("a role needs either a port or a mark")

    def role(self, port: int) -> Role:
        return self._roles[self._checked_port(port)]

    @abstractmethod
    def drops(self) -> dict[str, int]:
        """Return the count of every reason that has occurred, the pipeline's included."""

    def counters(self, *, port: int | None = None, priority: int | None = None) -> dict[str, int]:
        """Return the counters of one queue, or those of several together."""
        if priority is not None:
            check_integer("priority", priority, most=PRIORITIES - 1)
        ports = self._checked_ports(None if port is None else [port])
        priorities = range(PRIORITIES) if priority is None else [priority]
        queues = [self._queue_counters(p, q) for p in ports for q in priorities]
        summed = [*(count.value for count in Count), "queued_bytes"]
        return {
            **{name: sum(queue[name] for queue in queues) for name in summed},
            "peak_bytes": max(queue["peak_bytes"] for queue in queues),
        }

    def _checked_port(self, port: int) -> int:
        check_integer("port", port, most=len(self._roles) - 1)
        return port

    def _checked_ports(self, ports: Iterable[int] | None) -> Sequence[int]:
        return range(len(self._roles)) if ports is None else [self._checked_port(p) for p in ports]

    @abstractmethod
    def _set_queues(self, ports: Sequence[int], priority: int, config: QueueConfig) -> None: ...

    @abstractmethod
    def _set_classifiers(self, ports: Sequence[int], classifier: Classifier) -> None: ...

    @abstractmethod
    def _set_domain(self, domain: Domain | None) -> None: ...

    @abstractmethod
    def _set_collector(self, route: ReportRoute | None, port: int) -> None: ...

    @abstractmethod
    def _set_port_duty(self, port: int, duty: Duty) -> None: ...

    @abstractmethod
    def _set_mark_duty(self, mark: int, duty: Duty | None) -> None: ...

    @abstractmethod
    def _queue_counters(self, port: int, priority: int) -> Mapping[str, int]: ...


class AnySwitch(Controls):
    """A switch that a fabric can run in its virtual time."""

    def __init__(self, node_id: int, ports: int, latency_ns: int) -> None:
        super().__init__(node_id, ports)
        #: Called with a port that may have something new to send.
        self.on_wake: Callable[[int], None] | None = None
        self.latency_ns = latency_ns

    @property
    @abstractmethod
    def pipeline(self) -> Pipeline:
        """Takes the rules, meters, MTUs and bonds."""

    @property
    def latency_ns(self) -> int:
        return self._latency_ns

    @latency_ns.setter
    def latency_ns(self, latency_ns: int) -> None:
        check_integer("latency_ns", latency_ns)
        self._latency_ns = latency_ns

    def set_link(self, port: int, *, up: bool, rate_gbps: float | None = None) -> None:
        """Plug or unplug a cable. The rate times pauses and utilisation, and paces nothing."""
        self._checked_port(port)
        if rate_gbps is not None:
            check_rate(rate_gbps)
        self._set_link(port, up, rate_gbps)

    @abstractmethod
    def advance_to(self, now_ns: int, /) -> None:
        """Move the clock, and take the steps that fall due on the way."""

    @abstractmethod
    def next_deadline_ns(self) -> int | None:
        """Return when `advance_to` next has something to do, or None for never."""

    @abstractmethod
    def receive(self, port: int, frame: bytes) -> None:
        """Take a frame whose last bit comes now. No content makes this raise."""

    @abstractmethod
    def transmit(self, port: int) -> bytes | None:
        """Return the frame whose first bit leaves now, if any. Call it when the wire is free."""

    @abstractmethod
    def _set_link(self, port: int, up: bool, rate_gbps: float | None) -> None: ...

    def _wake(self, port: int) -> None:
        if self.on_wake:
            self.on_wake(port)


def check_rate(rate_gbps: float) -> None:
    if not 0 < rate_gbps < inf:
        raise ValueError(f"rate_gbps must be positive and finite, not {rate_gbps}")


def check_later(now_ns: int, before_ns: int) -> None:
    if now_ns < before_ns:
        raise ValueError(f"time cannot go back from {before_ns} ns to {now_ns} ns")
