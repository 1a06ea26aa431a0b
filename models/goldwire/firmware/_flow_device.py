"""The pipeline's golden model behind the registers of `gw_flow`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from goldwire.driver.flow.limits import Limits, TableSize
from goldwire.driver.flow.rules import DEFAULT_TICK_NS
from goldwire.driver.flow.templates import TEMPLATE_BYTES
from goldwire.firmware._flow_steps import Programmed, StepJourney, meter_id
from goldwire.firmware._flow_tables import FlowTable
from goldwire.flow import BondMode, Channel, Counts, Outcome, Pipeline, Rate, Settings
from goldwire.flow.pipeline import is_lacp
from goldwire.regs import flow as regs
from goldwire.regs.flow import CounterBank, DropCause, Fate, TableCommand, TableId
from goldwire.regs.layout import REGISTER_BYTES, Register

_WORD_MASK = 0xFFFF_FFFF
_OUTER_KEY_WORDS = 22
_COUNTERS_PER_FATE = 32
_NO_MTU = 0xFFFF
_SMALLEST_MTU = 68  # the model has none below
_RATE_FRACTION = 1 << 24
_BIT_NANOSECONDS_PER_BYTE = 8 * 1_000_000_000
_READ_WRITE = (regs.CONTROL, regs.TUNNEL_PORTS, regs.ACL_GROUPS, regs.EVENT_ENABLES)
_PER_PORT = (regs.PORT_MODE, regs.PORT_MAC_LOW, regs.PORT_MAC_HIGH, regs.PORT_BOND)


def _offsets(*arrays: Register) -> dict[int, Register]:
    return {array.at(index): array for array in arrays for index in range(array.count)}


_WRITABLE = _offsets(*_READ_WRITE, *_PER_PORT, regs.RECORD, regs.KEY)


class PipelineDevice:
    """A `RegisterBus` that forwards as `gw_flow` with these parameters does, and in no time."""

    def __init__(
        self, parameters: Mapping[str, int | str], *, tick_ns: int = DEFAULT_TICK_NS
    ) -> None:
        if tick_ns <= 0:
            raise ValueError(f"tick_ns must be positive, not {tick_ns}")
        try:
            limits = Limits.of_parameters(parameters)
            self._beat_bytes = int(parameters["DataW"]) // 8
        except KeyError as name:
            raise ValueError(f"parameters lacks {name}") from None
        self._limits, self._tick_ns, self._now_ns = limits, tick_ns, 0
        self._key_words = regs.KEY.count if limits.inner_key else _OUTER_KEY_WORDS
        # It has no rules. It keeps the settings, ports and meters, and takes what skips the tables.
        self._model = Pipeline(Settings(ports=limits.ports))
        sizes = {table: limits.side for table in TableId if table < TableId.PORTS}
        sizes[TableId.MAIN] = limits.main
        tables: dict[int, FlowTable] = {
            name: FlowTable(size) for name, size in sizes.items() if size
        }
        self._programmed = Programmed(tables, bytearray(limits.tunnels * TEMPLATE_BYTES), [0, 0])
        self._counts: defaultdict[tuple[int, int], Counts] = defaultdict(Counts)
        self._values = {offset: register.reset for offset, register in _WRITABLE.items()}
        self._report_limits()
        self._set(regs.STATUS, idle=1)
        self._set(regs.LINKS, up=(1 << limits.ports) - 1)
        self._clear()

    @property
    def interrupt(self) -> bool:
        return bool(self.read32(regs.EVENTS.offset) & self.read32(regs.EVENT_ENABLES.offset))

    def read32(self, offset: int) -> int:
        if offset == regs.TICKS.offset:
            return self._now_ns // self._tick_ns & _WORD_MASK
        is_write_only = offset in _WRITABLE and _WRITABLE[offset] not in _READ_WRITE
        return 0 if is_write_only else self._values.get(offset, 0)

    def write32(self, offset: int, value: int) -> None:
        if not 0 <= value <= _WORD_MASK:
            raise ValueError(f"{value:#x} does not fit a 32-bit register")
        if offset == regs.COMMAND.offset:
            self._execute(**regs.COMMAND.decode(value))
        elif offset == regs.EVENTS.offset:
            self._values[offset] = self.read32(offset) & ~value
        elif register := _WRITABLE.get(offset):
            self._values[offset] = register.encode(**register.decode(value))
            if register in _PER_PORT:
                self._apply_port((offset - register.offset) // REGISTER_BYTES)
            elif register in _READ_WRITE:
                self._apply_settings()

    def wait(self, duration_ns: int) -> None:
        self._now_ns += duration_ns

    def set_link(self, port: int, *, up: bool) -> None:
        if self._model.link_is_up(port) != up:
            self._model.set_link(port, up=up)
            self._values[regs.LINKS.offset] ^= 1 << port
            self._set(regs.EVENTS, link_changed=1)

    def process(self, port: int, frame: bytes, *, mac_error: bool = False) -> Outcome:
        """Take in one frame, as `Pipeline.process` does."""
        model = self._model
        model.port_config(port)  # refuses a port that does not exist
        model._clock.advance(self._now_ns)
        if mac_error or model._length_fault(frame) or is_lacp(frame):
            outcome = model.process(port, frame, time_ns=self._now_ns, mac_error=mac_error)
        else:
            journey = StepJourney(model._state, port, frame, self._programmed)
            journey.receive()
            outcome = journey.outcome
        self._count_outcome(port, frame, outcome)
        return outcome

    def _count_outcome(self, port: int, frame: bytes, outcome: Outcome) -> None:
        ends = [(Fate.DROP, int(DropCause[reason.name]), frame) for reason in outcome.drops]
        for emitted in outcome.emitted:
            fate = Fate.OUTPUT if emitted.channel is Channel.PORT else Fate[emitted.channel.name]
            ends.append((fate if emitted.queue is None else Fate.QUEUE, emitted.port, emitted.data))
        self._count(CounterBank.RECEIVED, port, frame)
        for fate, number, data in ends:
            self._count(CounterBank.OUTCOME, fate * _COUNTERS_PER_FATE + number, data)
        frames = self.read32(regs.FRAMES_ENTERED.offset) + 1 & _WORD_MASK
        self._set(regs.FRAMES_ENTERED, value=frames)
        self._set(regs.FRAMES_FINISHED, value=frames)

    def _count(self, bank: CounterBank, index: int, frame: bytes) -> None:
        hits, length = self._counts[bank, index]
        self._counts[bank, index] = Counts(hits + 1, length + len(frame))

    def _set(self, register: Register, **fields: int) -> None:
        self._values[register.offset] = register.encode(**fields)

    def _fields(self, register: Register, index: int = 0) -> dict[str, int]:
        return register.decode(self._values[register.at(index)])

    def _report_limits(self) -> None:
        limits, settings = self._limits, self._model.settings
        self._values[regs.IDENTITY.offset] = regs.IDENTITY.reset
        stream = {"beat_bytes": self._beat_bytes, "max_frame": settings.max_frame}
        self._set(regs.PORT_LIMITS, ports=limits.ports, **stream)
        self._set(regs.MATCH_LIMITS, key_words=self._key_words, **_ways(limits.main))
        logs = {"log_steps": _log(limits.main.steps), "log_tunnels": _log(limits.tunnels)}
        self._set(
            regs.ACTION_LIMITS, max_lookups=settings.max_lookups, meters=limits.meters, **logs
        )
        if limits.side:
            self._set(regs.SIDE_LIMITS, log_steps=_log(limits.side.steps), **_ways(limits.side))

    def _apply_settings(self) -> None:
        ports = self._fields(regs.TUNNEL_PORTS)
        self._model.configure(
            replace(
                self._model.settings,
                verify_checksums=bool(self._fields(regs.CONTROL)["verify_checksums"]),
                vxlan_port=ports["vxlan"],
                geneve_port=ports["geneve"],
            )
        )
        self._programmed.acl_groups = [self._values[offset] for offset in _offsets(regs.ACL_GROUPS)]

    def _apply_port(self, port: int) -> None:
        ports = self._limits.ports
        if port >= ports:
            return
        mode = self._fields(regs.PORT_MODE, port)
        low, high, bond = (self._values[array.at(port)] for array in _PER_PORT[1:])
        config = replace(
            self._model.port_config(port),
            mtu=None if mode["mtu"] == _NO_MTU else max(mode["mtu"], _SMALLEST_MTU),
            mac=high << 32 | low,
            promiscuous=bool(mode["promiscuous"]),
            all_multicast=bool(mode["all_multicast"]),
            bond=tuple(member for member in range(ports) if bond >> member & 1),
            bond_mode=BondMode.LACP if mode["bond_hashes"] else BondMode.ACTIVE_BACKUP,
        )
        self._model.configure_port(port, config)

    def _staged(self, array: Register, words: int) -> bytes:
        values = (self._values[array.at(word)] for word in range(words))
        return b"".join(value.to_bytes(REGISTER_BYTES, "little") for value in values)

    def _execute(self, opcode: int, target: int, way: int, index: int) -> None:
        record = self._staged(regs.RECORD, regs.RECORD.count)
        key = int.from_bytes(self._staged(regs.KEY, self._key_words), "little")
        table = self._programmed.tables.get(target)
        match opcode:
            case TableCommand.CLEAR:
                self._clear()
            case TableCommand.WRITE_MASK if table:
                table.masks[way] = key
            case TableCommand.WRITE_ENTRY if table:
                table.write_entry(way, index, regs.TableEntry.unpack(record), key)
            case TableCommand.WRITE_STEP if table:
                table.write_step(index, regs.Step.unpack(record))
            case TableCommand.WRITE_TEMPLATE:
                templates = self._programmed.templates
                start = index * self._beat_bytes % len(templates)
                templates[start : start + self._beat_bytes] = record[: self._beat_bytes]
            case TableCommand.WRITE_METER:
                self._write_meter(target, index, regs.Meter.unpack(record))
            case TableCommand.READ_COUNTER if table and way == CounterBank.RULE:
                self._show(table.counts.get(index, Counts()))
            case TableCommand.READ_COUNTER:
                self._show(self._counts[way, index])

    def _show(self, counts: Counts) -> None:
        halves = (total >> shift & _WORD_MASK for total in counts for shift in (0, 32))
        self._values.update(zip(_offsets(regs.COUNTER), halves, strict=True))

    def _write_meter(self, target: int, index: int, meter: regs.Meter) -> None:
        bits_per_second = meter.rate * _BIT_NANOSECONDS_PER_BYTE // _RATE_FRACTION // self._tick_ns
        rate = Rate(bits_per_second, max(meter.burst, 1)) if meter.limited else None
        self._model._clock.advance(self._now_ns)
        if table := self._programmed.tables.get(target):
            table.write_sampler(index, meter)
            self._model.set_meter(meter_id(target, index), rate)
        elif target == TableId.PORTS and index < self._limits.ports:
            self._model.configure_port(index, replace(self._model.port_config(index), rate=rate))

    def _clear(self) -> None:
        self._counts.clear()
        for target, table in self._programmed.tables.items():
            table.clear()
            for meter in range(self._limits.meters):
                self._write_meter(target, meter, regs.Meter())
        for port in range(self._limits.ports):
            self._write_meter(TableId.PORTS, port, regs.Meter())


def _log(size: int) -> int:
    return size.bit_length() - 1


def _ways(size: TableSize) -> dict[str, int]:
    ways = {"exact_ways": size.exact_ways, "wildcard_ways": size.wildcard_ways}
    return ways | {"log_rows": _log(size.rows)}
