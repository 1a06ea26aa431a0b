"""A switch's calls on a `gw_switch`, through its registers."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address
from itertools import product

from goldwire.driver.bus import RegisterBus
from goldwire.driver.flow import FlowDriver
from goldwire.driver.flow.rules import DEFAULT_TICK_NS
from goldwire.driver.switch import records
from goldwire.driver.switch.counts import COUNTS, DROPS
from goldwire.errors import GoldwireError
from goldwire.regs import switch as regs
from goldwire.regs.layout import REGISTER_BYTES, Register
from goldwire.regs.switch import QueueCounter, SwitchCommand
from goldwire.switch import Classifier, Domain, QueueConfig
from goldwire.switch.config import MAX_WORD, PRIORITIES
from goldwire.switch.controls import Controls, Duty
from goldwire.switch.marking import dice_seed
from goldwire.switch.port import DEFAULT_RATE_GBPS
from goldwire.telemetry import ReportRoute
from goldwire.wire import MIN_FRAME_SIZE

#: Where the switch's own registers start, behind the pipeline's.
SWITCH_BASE = 0x10000

_POLL_NS = 1000
_POLLS = 1000
_MOST_LOSSLESS_SHARE = 0.75


class SwitchDriver(Controls):
    """Has the calls of `goldwire.switch.Switch` that set it up and read its counters.

    Attaching takes every setting back to its default and empties the pipeline's tables.
    `tick_ns` is the period of `tick_i`, as for the FlowDriver in `pipeline`.
    """

    _flow_driver = FlowDriver

    def __init__(self, bus: RegisterBus, node_id: int, *, tick_ns: int = DEFAULT_TICK_NS) -> None:
        self._bus = bus
        magic = self._read(regs.IDENTITY)["magic"]
        if magic != regs.IDENTITY.decode(regs.IDENTITY.reset)["magic"]:
            raise GoldwireError(f"no switch answers: its identity reads {magic:#06x}")
        limits = self._read(regs.LIMITS)
        super().__init__(node_id, limits["ports"])
        self.pipeline = self._flow_driver(bus, tick_ns=tick_ns)
        self._ports = range(limits["ports"])
        self._cells = self._read(regs.CELLS)["value"]
        self._cell_bytes = limits["cell_bytes"]
        self._lossless_bytes: dict[tuple[int, int], int] = {}
        self._lossless_cells = 0
        self._links: list[tuple[float, bool]] = [(DEFAULT_RATE_GBPS, False)] * len(self._ports)
        self._marks: list[int | None] = [None] * limits["mark_roles"]
        self._held: dict[int, int] = {}
        self._wait_until_ready()
        self._write_defaults()

    @property
    def buffer_bytes(self) -> int:
        """The size of the buffer that all queues share."""
        return self._cells * self._cell_bytes

    def free_bytes(self) -> int:
        return self._read(regs.FREE_CELLS)["value"] * self._cell_bytes

    def idle(self) -> bool:
        """Tell whether every frame that came in has left or been dropped."""
        return bool(self._read(regs.STATUS)["idle"])

    def configure_link(
        self, port: int, *, rate_gbps: float | None = None, stalls_sender: bool | None = None
    ) -> None:
        """The rate times pauses and utilisation. `stalls_sender` lowers `tready` for a pause."""
        classifier = self._classifiers[self._checked_port(port)]
        old_rate_gbps, has_stalled = self._links[port]
        rate_gbps = old_rate_gbps if rate_gbps is None else rate_gbps
        stalls_sender = has_stalled if stalls_sender is None else bool(stalls_sender)
        record = records.link_record(rate_gbps, classifier, stalls_sender)
        self._links[port] = rate_gbps, stalls_sender
        self._command(SwitchCommand.WRITE_PORT, port, record)

    def drops(self) -> dict[str, int]:
        return self._drops_at(product(self._ports, range(PRIORITIES)))

    def _drops_at(self, queues: Iterable[tuple[int, int]]) -> dict[str, int]:
        drops = Counter({reason.value: n for reason, n in self.pipeline.drops().items()})
        for port, priority in queues:
            drops.update(self._sums(port, priority, DROPS))
        return dict(+drops)

    def _queue_counters(self, port: int, priority: int) -> Mapping[str, int]:
        return self._sums(port, priority, COUNTS)

    def _set_queues(self, ports: Sequence[int], priority: int, config: QueueConfig) -> None:
        changes = {(port, priority): records.lossless_bytes(config) for port in ports}
        wanted = sum((self._lossless_bytes | changes).values())
        if wanted > self.buffer_bytes:
            raise ValueError(
                f"xoff_bytes and headroom_bytes of all lossless queues come to {wanted}, "
                f"and this RTL's buffer has {self.buffer_bytes}"
            )
        record = records.queue_record(config)
        self._lossless_bytes |= changes
        # The shortest frames take the most cells for their bytes.
        needed = -(-wanted // MIN_FRAME_SIZE)
        self._lossless_cells = min(needed, int(self._cells * _MOST_LOSSLESS_SHARE))
        self._set(regs.LOSSLESS_CELLS, self._lossless_cells)
        for port in ports:
            self._command(SwitchCommand.WRITE_QUEUE, PRIORITIES * port + priority, record)

    def _set_classifiers(self, ports: Sequence[int], classifier: Classifier) -> None:
        for row, port in product(range(records.DSCP_ROWS), ports):
            record = records.dscp_record(classifier, row)
            self._command(SwitchCommand.WRITE_DSCPS, records.DSCP_ROWS * port + row, record)
        for port in ports:
            rate_gbps, stalls_sender = self._links[port]
            record = records.link_record(rate_gbps, classifier, stalls_sender)
            self._command(SwitchCommand.WRITE_PORT, port, record)

    def _set_domain(self, domain: Domain | None) -> None:
        if domain is None:
            self._set(regs.DOMAIN, 0)
            return
        sizes = {"max_hops": domain.max_hops, "payload_bytes": domain.payload_bytes}
        self._set_guarded(
            regs.DOMAIN, regs.DOMAIN.encode(enabled=1, **sizes), {regs.MARKER: domain.marker}
        )

    def _set_collector(self, route: ReportRoute | None, port: int) -> None:
        if route is None:
            self._set(regs.COLLECTOR, 0)
            return
        source, destination = ip_address(route.src_ip), ip_address(route.dst_ip)
        headers = {
            regs.REPORT_SRC_MAC: int(route.src_mac.replace(":", ""), 16),
            regs.REPORT_DST_MAC: int(route.dst_mac.replace(":", ""), 16),
            regs.REPORT_SRC_IP: int(source),
            regs.REPORT_DST_IP: int(destination),
            regs.REPORT_PROTOCOL: route.gre_protocol,
        }
        if route.vlan is not None:
            headers[regs.REPORT_TAG] = int.from_bytes(route.vlan.pack())
        collector = regs.COLLECTOR.encode(
            enabled=1,
            ipv6=source.version == 6,
            has_tag=route.vlan is not None,
            port=port,
            dscp=route.dscp,
            ttl=route.ttl,
        )
        self._set_guarded(regs.COLLECTOR, collector, headers)

    def _set_port_duty(self, port: int, duty: Duty) -> None:
        self._command(SwitchCommand.WRITE_PORT_ROLE, port, records.role_record(duty))

    def _set_mark_duty(self, mark: int, duty: Duty | None) -> None:
        if mark not in self._marks:
            if duty is None:
                return
            if None not in self._marks:
                raise ValueError(f"this RTL has room for the roles of {len(self._marks)} marks")
        slot = self._marks.index(mark if mark in self._marks else None)
        self._marks[slot] = mark if duty else None
        self._command(SwitchCommand.WRITE_MARK_ROLE, slot, records.role_record(duty, mark))

    def _write_defaults(self) -> None:
        self._set(regs.NODE_ID, self.node_id)
        self.set_domain(None)
        self.set_collector(None)
        self.set_classifier(Classifier())
        for priority in range(PRIORITIES):
            self.configure_queue(priority, QueueConfig())
        for port in self._ports:
            self.set_role(None, port=port)
        for slot in range(len(self._marks)):
            self._command(SwitchCommand.WRITE_MARK_ROLE, slot, records.role_record(None))
        for port in self._ports:
            seed = dice_seed(self.node_id, port).to_bytes(REGISTER_BYTES, "little")
            self._command(SwitchCommand.WRITE_SEED, port, seed)

    def _wait_until_ready(self) -> None:
        for _ in range(_POLLS):
            if not self._read(regs.STATUS)["busy"]:
                return
            self._bus.wait(_POLL_NS)
        raise GoldwireError("the switch stays busy")

    def _sums(
        self, port: int, priority: int, parts: Mapping[str, Sequence[QueueCounter]]
    ) -> dict[str, int]:
        index = PRIORITIES * port + priority
        wanted = sorted({counter for counters in parts.values() for counter in counters})
        counts = {counter: self._count(index, counter) for counter in wanted}
        return {name: sum(counts[each] for each in counters) for name, counters in parts.items()}

    def _count(self, index: int, counter: QueueCounter) -> int:
        self._command(SwitchCommand.READ_COUNTER, index, counter=counter)
        low, high = (self._bus.read32(SWITCH_BASE + regs.COUNT.at(word)) for word in range(2))
        return high << 32 | low

    def _command(
        self, opcode: SwitchCommand, index: int, record: bytes = b"", counter: int = 0
    ) -> None:
        words = _words(regs.RECORD, int.from_bytes(record, "little"))
        self._write_changed(dict(list(words.items())[: len(record) // REGISTER_BYTES]))
        command = regs.COMMAND.encode(opcode=opcode, counter=counter, index=index)
        self._bus.write32(SWITCH_BASE + regs.COMMAND.offset, command)

    def _set_guarded(self, guard: Register, enabling: int, values: Mapping[Register, int]) -> None:
        """Change registers while `guard` is 0, so that no frame meets half of a new value."""
        words = {at: word for each in values.items() for at, word in _words(*each).items()}
        if not words.items() <= self._held.items():
            self._set(guard, 0)
            self._write_changed(words)
        self._set(guard, enabling)

    def _set(self, register: Register, value: int) -> None:
        self._write_changed(_words(register, value))

    def _write_changed(self, words: Mapping[int, int]) -> None:
        for offset, word in words.items():
            if self._held.get(offset) != word:
                self._bus.write32(SWITCH_BASE + offset, word)
                self._held[offset] = word

    def _read(self, register: Register) -> dict[str, int]:
        return register.decode(self._bus.read32(SWITCH_BASE + register.offset))


def _words(register: Register, value: int) -> dict[int, int]:
    """Return a number as the words of a register or an array by their offsets, low word first."""
    return {register.at(word): value >> 32 * word & MAX_WORD for word in range(register.count)}
