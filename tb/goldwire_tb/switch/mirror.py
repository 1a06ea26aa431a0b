"""The real drivers, made to give the scoreboard's model all that they give the RTL."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from goldwire.driver.bus import RegisterBus
from goldwire.driver.flow import FlowDriver
from goldwire.driver.switch import SwitchDriver
from goldwire.flow import Counts, Pipeline, PortConfig, Rate, Rule, Settings
from goldwire.switch import Classifier, Domain, QueueConfig
from goldwire.switch.controls import Duty
from goldwire.switch.pipelined import PipelinedSwitch
from goldwire.telemetry import ReportRoute
from goldwire_tb.agents import CYCLE_NS
from goldwire_tb.switch.buffer import Buffer
from goldwire_tb.switch.scoreboard import SwitchScoreboard


class MirroredFlowDriver(FlowDriver):
    #: None while the driver attaches.
    model: Pipeline | None = None

    def configure(self, settings: Settings) -> None:
        # The model has no queue for upcalls, so it can predict every frame only if none is shed.
        super().configure(replace(settings, shed_upcalls=False))
        if self.model:
            self.model.configure(self.settings)

    def configure_port(self, port: int, config: PortConfig) -> None:
        super().configure_port(port, config)
        if self.model:
            self.model.configure_port(port, config)

    def set_meter(self, meter: int, rate: Rate | None) -> None:
        super().set_meter(meter, rate)
        self._attached().set_meter(meter, rate)

    def create(self, rule: Rule) -> Rule:
        return self._attached().create(super().create(rule))

    def destroy(self, rule: Rule) -> None:
        super().destroy(rule)
        self._attached().destroy(rule)

    def query(self, rule: Rule, *, reset: bool = False) -> Counts:
        self._attached().query(rule, reset=reset)
        return super().query(rule, reset=reset)

    def _attached(self) -> Pipeline:
        assert self.model
        return self.model


class MirroredDriver(SwitchDriver):
    """Attach it after a reset and before the first frame, which starts the scoreboard.

    Queues may be configured at any time. Change the rest only while frames stand still.
    """

    _flow_driver = MirroredFlowDriver
    pipeline: MirroredFlowDriver

    def __init__(
        self,
        bus: RegisterBus,
        node_id: int,
        scoreboard: SwitchScoreboard,
        *,
        tick_ns: int = CYCLE_NS,
    ) -> None:
        self._scoreboard = scoreboard
        self._model: PipelinedSwitch | None = None
        super().__init__(bus, node_id, tick_ns=tick_ns)
        self.idle()  # a read, which the defaults that were written come before
        self._model = model = PipelinedSwitch(node_id, ports=len(self._ports))
        self.pipeline.model = model.pipeline
        model.pipeline.configure(self.pipeline.settings)
        scoreboard.start(model, Buffer(self._cells, self._cell_bytes))

    def configure_link(
        self, port: int, *, rate_gbps: float | None = None, stalls_sender: bool | None = None
    ) -> None:
        super().configure_link(port, rate_gbps=rate_gbps, stalls_sender=stalls_sender)
        mirrored = self._scoreboard.model.steps.ports[port]
        mirrored.rate_gbps, mirrored.stalls_sender = self._links[port]

    def used_queues(self) -> list[tuple[int, int]]:
        """Return the ports and priorities that a frame has come by. Reading the rest is slow."""
        queues = (queue for port in self._scoreboard.model.steps.ports for queue in port.queues)
        used = {(q.port, q.priority) for q in queues if q.peak_bytes or q.counts.total()}
        return sorted(used | self._scoreboard.receivers)

    def checked_counters(self, port: int, priority: int) -> dict[str, int]:
        """Like the next two, it needs a switch at rest, and fails unless the model agrees."""
        actual = self.counters(port=port, priority=priority)
        expected = self._scoreboard.model.counters(port=port, priority=priority)
        self._compare(f"queue {priority} of port {port}", expected, actual)
        return actual

    def checked_drops(self, queues: Iterable[tuple[int, int]]) -> dict[str, int]:
        actual = self._drops_at(queues)
        self._compare("drops", self._scoreboard.model.drops(), actual)
        return actual

    def check_counters(self, queues: Sequence[tuple[int, int]]) -> None:
        """Compare the counters of these queues, of all rules and of all drops."""
        model = self._scoreboard.model
        for port, priority in queues:
            self.checked_counters(port, priority)
        self.checked_drops(queues)
        for rule in model.pipeline.rules:
            expected, actual = model.pipeline.query(rule), self.pipeline.query(rule)
            self._compare(f"{rule.name or rule}", expected._asdict(), actual._asdict())
        if not any(queue.entries for port in model.steps.ports for queue in port.queues):
            empty = {"free_bytes": self.buffer_bytes, "idle": True}
            self._compare("empty", empty, {"free_bytes": self.free_bytes(), "idle": self.idle()})

    def _compare(self, what: str, expected: Mapping[str, int], actual: Mapping[str, int]) -> None:
        for name in sorted({*expected, *actual}):
            wanted, got = expected.get(name, 0), actual.get(name, 0)
            if wanted != got:
                self._scoreboard.report.fail(f"{what}, {name}: expected {wanted}, got {got}")

    def _set_queues(self, ports: Sequence[int], priority: int, config: QueueConfig) -> None:
        super()._set_queues(ports, priority, config)
        if self._model:
            self._model.configure_queue(priority, config, ports=ports)
            self._scoreboard.buffer.lossless_cells = self._lossless_cells

    def _set_classifiers(self, ports: Sequence[int], classifier: Classifier) -> None:
        super()._set_classifiers(ports, classifier)
        if self._model:
            self._model.set_classifier(classifier, ports=ports)

    def _set_domain(self, domain: Domain | None) -> None:
        if self._model:
            self._model.set_domain(domain)  # first, since it alone may refuse
        super()._set_domain(domain)

    def _set_collector(self, route: ReportRoute | None, port: int) -> None:
        super()._set_collector(route, port)
        if self._model:
            self._model.set_collector(route, port=port)

    def _set_port_duty(self, port: int, duty: Duty) -> None:
        super()._set_port_duty(port, duty)
        if self._model:
            self._model._set_port_duty(port, duty)

    def _set_mark_duty(self, mark: int, duty: Duty | None) -> None:
        super()._set_mark_duty(mark, duty)
        if self._model:
            self._model._set_mark_duty(mark, duty)
