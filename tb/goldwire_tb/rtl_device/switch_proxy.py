"""The switch, in the program's own process."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, NoReturn

from goldwire.driver.flow.limits import unsupported
from goldwire.errors import GoldwireError
from goldwire.flow import (
    Age,
    Counts,
    DropReason,
    Emitted,
    ErrorType,
    Pipeline,
    PortConfig,
    Rate,
    Rule,
    Settings,
)
from goldwire.flow.rule import all_actions
from goldwire.switch import Classifier, Domain, QueueConfig, Role
from goldwire.switch.config import check_integer
from goldwire.switch.controls import AnySwitch, Duty, check_later
from goldwire.telemetry import ReportRoute
from goldwire_tb.launcher import configuration
from goldwire_tb.launcher.run import default_repeat_command, seed_from_environment
from goldwire_tb.rtl_device.remote import Remote
from goldwire_tb.rtl_device.simulator import Service
from goldwire_tb.rtl_device.switch_calls import Refusal, Reply
from goldwire_tb.switch.design import switch_design


class RtlSwitch(AnySwitch, Remote):
    """A freshly reset `gw_switch` in a simulator of its own, with the calls of the model's Switch.

    It works in no time, and its ports ask for a frame once one has been inside for `latency_ns`.
    The first disagreement with the model raises SimulationFailed from whichever call meets it.
    `close`, or the end of a `with` block, makes the final checks.
    """

    def __init__(
        self, node_id: int, *, ports: int | None = None, latency_ns: int = 500, config: str = "fast"
    ) -> None:
        most = int(configuration("gw_switch", config)["Ports"])
        ports = most if ports is None else ports
        check_integer(f"ports of the {config} switch", ports, least=1, most=most)
        AnySwitch.__init__(self, node_id, ports, latency_ns)
        self._pipeline = _RemotePipeline(ports, self._call)
        self._now_ns = 0
        self._deadline_ns: int | None = None
        service = Service(switch_design, config, "goldwire_tb.rtl_device.switch_server")
        Remote.__init__(self, service)
        repeat_command = default_repeat_command(seed_from_environment())
        self._call("open", node_id, repeat_command)

    def _finish(self) -> None:
        self._call("close")

    @property
    def pipeline(self) -> Pipeline:
        return self._pipeline

    def drops(self) -> dict[str, int]:
        return dict(self._call("drops"))

    def take_upcalls(self) -> list[Emitted]:
        """Return the frames for software that have come since the last call."""
        return list(self._call("take_upcalls"))

    def advance_to(self, now_ns: int, /) -> None:
        check_later(now_ns, self._now_ns)
        self._now_ns = now_ns
        if self._deadline_ns is not None and self._deadline_ns <= now_ns:
            self._call("look")

    def next_deadline_ns(self) -> int | None:
        return self._deadline_ns

    def receive(self, port: int, frame: bytes) -> None:
        # A stream cannot carry an empty frame, and one byte is as much of a runt.
        self._call("receive", self._checked_port(port), bytes(frame) or b"\0")

    def transmit(self, port: int) -> bytes | None:
        frame: bytes | None = self._call("transmit", self._checked_port(port))
        return frame

    @property
    def _is_open(self) -> bool:
        return self._simulator is not None and self._simulator.is_running

    def _set_link(self, port: int, up: bool, rate_gbps: float | None) -> None:
        # A fabric that is closed after its switch still pulls the cables.
        if not (up or self._is_open):
            return
        if rate_gbps is not None:
            self._call("control", "configure_link", [port], {"rate_gbps": rate_gbps})
        self._pipeline.set_link(port, up=up)

    def _set_queues(self, ports: Sequence[int], priority: int, config: QueueConfig) -> None:
        self._call("control", "configure_queue", [priority, config], {"ports": ports})

    def _set_classifiers(self, ports: Sequence[int], classifier: Classifier) -> None:
        self._call("control", "set_classifier", [classifier], {"ports": ports})

    def _set_domain(self, domain: Domain | None) -> None:
        self._call("control", "set_domain", [domain], {})

    def _set_collector(self, route: ReportRoute | None, port: int) -> None:
        self._call("control", "set_collector", [route], {"port": port})

    def _set_port_duty(self, port: int, duty: Duty) -> None:
        if duty.role is not Role.EGRESS or self._is_open:  # as when a cable is pulled
            self._call("control", "set_role", [], {"port": port, **duty._asdict()})

    def _set_mark_duty(self, mark: int, duty: Duty | None) -> None:
        options = duty._asdict() if duty else {"role": None}
        self._call("control", "set_role", [], {"mark": mark, **options})

    def _queue_counters(self, port: int, priority: int) -> Mapping[str, int]:
        return dict(self._call("counters", port, priority))

    def _call(self, operation: str, *arguments: object) -> Any:
        if self._simulator is None or not self._is_open:
            raise GoldwireError("the switch is closed")
        reply: Reply = self._simulator.call(operation, self._now_ns, self.latency_ns, *arguments)
        self._deadline_ns = reply.deadline_ns
        for port in reply.ready:
            self._wake(port)
        if isinstance(reply.result, Refusal):
            raise reply.result.error()
        return reply.result


class _RemotePipeline(Pipeline):
    """Checks and remembers what it is given, and hands it on to the RTL's driver."""

    def __init__(self, ports: int, call: Callable[..., Any]) -> None:
        super().__init__(Settings(ports=ports))
        self._call = call
        self._handles: dict[Rule, int] = {}
        self._next_handle = count()

    def configure(self, settings: Settings) -> None:
        _refuse_if(settings.default_rate, "rate limits")
        if settings.ports == self.settings.ports:
            self._call("configure", settings)
        super().configure(settings)

    def configure_port(self, port: int, config: PortConfig) -> None:
        for named in (port, *config.bond):
            self.port_config(named)  # which refuses a port that there is not
        _refuse_if(config.rate, "rate limits")
        self._call("configure_port", port, config)
        super().configure_port(port, config)

    def set_link(self, port: int, *, up: bool) -> None:
        super().set_link(port, up=up)
        self._call("set_link", port, bool(up))

    def set_meter(self, meter: int, rate: Rate | None) -> None:
        _refuse_if(rate, "meters")
        self._call("set_meter", meter, rate)
        super().set_meter(meter, rate)

    def validate(self, rule: Rule) -> None:
        super().validate(rule)
        _refuse_if(any(isinstance(action, Age) for action in all_actions(rule.actions)), "ages")
        self._call("validate", rule)

    def create(self, rule: Rule) -> Rule:
        super().create(rule)
        self._handles[rule] = next(self._next_handle)
        self._call("create", self._handles[rule], rule)
        return rule

    def destroy(self, rule: Rule) -> None:
        super().destroy(rule)
        self._call("destroy", self._handles.pop(rule))

    def query(self, rule: Rule, *, reset: bool = False) -> Counts:
        super().query(rule)
        counts: Counts = self._call("query", self._handles[rule], reset)
        return counts

    def process(self, *_: Any, **__: Any) -> NoReturn:
        raise GoldwireError("frames reach the RTL's pipeline only through the switch's `receive`")

    resume = process

    def drops(self) -> dict[DropReason, int]:
        return dict(self._call("pipeline_drops"))


def _refuse_if(wanted: object, what: str) -> None:
    if wanted:
        raise unsupported(
            ErrorType.UNSPECIFIED, f"an RtlSwitch has no {what}: its ticks stand still"
        )
