"""The pipeline's registers with no datapath: it keeps what a driver writes into the tables."""

from collections import defaultdict

from goldwire.driver.flow.hashing import digest, row_of
from goldwire.firmware import PipelineDevice
from goldwire.regs import flow as regs
from goldwire.regs.flow import Edit, Fate, Meter, Step, TableCommand, TableEntry
from goldwire_tb.launcher import configuration

_GROUP_MASK = 0xFF
_TEMPLATE_BYTES = 128


class Tables:
    def __init__(self, config):
        sizes = configuration("gw_flow", config)
        self._beat_bytes, ways = sizes["DataW"] // 8, sizes["ExactWays"]
        self._shapes = defaultdict(lambda: (4, sizes["SideExactRules"] // 4))
        self._shapes[0] = ways, sizes["ExactRules"] // ways
        limits = range(regs.IDENTITY.offset, regs.SIDE_LIMITS.offset + 1, 4)
        device = PipelineDevice(sizes)
        self.values = defaultdict(int, {offset: device.read32(offset) for offset in limits})
        self.writes = self.moves = self.waited_ns = 0
        self._masks, self._entries, self._steps, self._beats, self._meters = {}, {}, {}, {}, {}

    def read32(self, offset):
        return self.values[offset]

    def wait(self, duration_ns):
        self.waited_ns += duration_ns

    def write32(self, offset, value):
        self.writes += 1
        self.values[offset] = value
        if offset == regs.COMMAND.offset:
            self._execute(**regs.COMMAND.decode(value))

    def _staged(self, array):
        words = (self.values[array.at(word)] for word in range(array.count))
        return b"".join(word.to_bytes(4, "little") for word in words)

    def _execute(self, opcode, target, way, index):
        record, key = self._staged(regs.RECORD), int.from_bytes(self._staged(regs.KEY), "little")
        match opcode:
            case TableCommand.WRITE_MASK:
                assert not any(slot[:2] == (target, way) for slot in self._entries)
                self._masks[target, way] = key
            case TableCommand.WRITE_ENTRY:
                self._write_entry((target, way, index), TableEntry.unpack(record), key)
            case TableCommand.WRITE_STEP:
                self._steps[target, index] = Step.unpack(record)
            case TableCommand.WRITE_TEMPLATE:
                self._beats[index] = record[: self._beat_bytes]
            case TableCommand.WRITE_METER:
                self._meters[target, index] = Meter.unpack(record)

    def _write_entry(self, slot, entry, key):
        table, way, row = slot
        replaced = self._entries.pop(slot, None)
        if not entry.valid:
            return
        exact_ways, rows = self._shapes[table]
        assert row == (row_of(digest(key), way, rows) if way < exact_ways else 0)
        assert (table, entry.first_step) in self._steps
        if replaced:
            self.moves += 1
            assert replaced in self._entries.values(), "overwritten before it was copied"
        self._entries[slot] = entry, key

    def rules(self):
        """By serial: what each rule means wherever it lies, and the group numbers that it uses."""
        keys, heads = defaultdict(list), {}
        for (table, way, _), (entry, key) in self._entries.items():
            keys[entry.serial].append((self._masks[table, way], key & ~_GROUP_MASK))
            heads[entry.serial] = table, entry, key & _GROUP_MASK
        meanings, groups = {}, {}
        for serial, (table, entry, group) in heads.items():
            steps = list(self._chain(table, entry.first_step))
            meaning = [self._meaning(table, step) for step in steps]
            meanings[serial] = table, entry.rule_priority, sorted(keys[serial]), meaning
            groups[serial] = [group, *(step.target for step in steps if step.fate == Fate.JUMP)]
        return meanings, groups

    def _chain(self, table, index):
        yield (step := self._steps[table, index])
        if not step.last:
            yield from self._chain(table, step.next_step)

    def _meaning(self, table, step):
        if step.tunnel:
            first, length = (
                step.tunnel_index * _TEMPLATE_BYTES // self._beat_bytes,
                2 * step.tunnel_words,
            )
            beats = range(first, first - (-length // self._beat_bytes))
            step = step._replace(tunnel_index=b"".join(self._beats[beat] for beat in beats))
        if step.edit == Edit.SAMPLE:
            step = step._replace(operand=self._meters[table, step.operand], operand_sum=0)
        return step._replace(next_step=0, target=0 if step.fate == Fate.JUMP else step.target)
