"""One of the pipeline's four tables: its entries, steps, groups and meters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from goldwire.driver.flow.keys import Ternary, in_group
from goldwire.driver.flow.limits import TableSize
from goldwire.driver.flow.pools import AclGroups, Change, Pool, Shared
from goldwire.driver.flow.program import Draft
from goldwire.driver.flow.templates import TEMPLATE_BYTES, Template
from goldwire.driver.flow.ways import Entry, Ways
from goldwire.driver.flow.writer import Write
from goldwire.flow import Attr
from goldwire.regs.flow import Edit, Fate, Meter, Step, TableCommand, TableEntry, TableId

ACLS = (TableId.INGRESS_ACL, TableId.EGRESS_ACL)

_GROUPS = 256


def table_id(attr: Attr) -> TableId:
    if attr.egress:
        return TableId.EGRESS_ACL if attr.acl else TableId.EGRESS
    return TableId.INGRESS_ACL if attr.acl else TableId.MAIN


@dataclass(slots=True)
class Installed:
    """What a rule holds."""

    attr: Attr
    drafts: Sequence[Draft]
    steps: list[int]
    entries: list[Entry] = field(default_factory=list)


class _Sampler(NamedTuple):
    """A sample's share of the meters."""

    step: int


class Table:
    """`templates` and `rates` belong to all tables."""

    def __init__(
        self,
        identity: TableId,
        size: TableSize,
        meters: int,
        templates: Shared[bytes],
        rates: Mapping[int, Meter],
    ) -> None:
        self.meters: Shared[int | _Sampler] = Shared(range(meters), "meters")
        self.groups: Shared[int] = AclGroups()
        if identity not in ACLS:
            self.groups = Shared(range(_GROUPS), "groups")
            self.groups.acquire(0, Change())  # lookups start there, so it keeps number 0
        self._id = identity
        self._ways = Ways(identity, size)
        self._steps = Pool(range(size.steps), "action steps")
        self._templates = templates
        self._rates = rates

    def add(
        self, attr: Attr, serial: int, keys: list[Ternary], drafts: list[Draft], change: Change
    ) -> Installed:
        """The steps are written first, so an entry never leads to half a rule."""
        rule = Installed(attr, drafts, [self._steps.take(change) for _ in drafts])
        group = self.groups.acquire(attr.group, change)
        self._write_steps(rule, change)
        record = TableEntry(serial, attr.priority, rule.steps[0], valid=1)
        for key in keys:
            rule.entries.append(Entry(in_group(key, group), record))
            self._ways.add(rule.entries[-1], change)
        return rule

    def remove(self, rule: Installed, change: Change) -> None:
        for entry in rule.entries:
            self._ways.remove(entry, change)
        self.groups.release(rule.attr.group, change)
        for index, draft in zip(rule.steps, rule.drafts, strict=True):
            self._steps.release(index, change)
            if draft.fate is Fate.JUMP:
                self.groups.release(draft.target, change)
            if draft.edit is Edit.METER:
                self.meters.release(draft.operand, change)
            if draft.edit is Edit.SAMPLE:
                self.meters.release(_Sampler(index), change)
            if draft.template:
                self._templates.release(draft.template.header, change)

    def meter_write(self, meter: int) -> Write:
        return self._meter_write(self.meters.numbers[meter], self._rates[meter])

    def _meter_write(self, number: int, record: Meter) -> Write:
        return Write(TableCommand.WRITE_METER, self._id, row=number, record=record.pack())

    def _write_steps(self, rule: Installed, change: Change) -> None:
        is_metered = any(draft.edit in (Edit.METER, Edit.SAMPLE) for draft in rule.drafts)
        following = [*rule.steps[1:], None]
        for draft, index, after in zip(rule.drafts, rule.steps, following, strict=True):
            step = self._placed(draft, index, change)
            step = step._replace(next_step=after or 0, last=after is None, metered=is_metered)
            change.writes.append(Write(TableCommand.WRITE_STEP, self._id, 0, index, step.pack()))

    def _placed(self, draft: Draft, index: int, change: Change) -> Step:
        operand, target = draft.operand, draft.target
        if draft.edit is Edit.METER:
            operand = self._meter_number(operand, change)
        if draft.edit is Edit.SAMPLE:
            operand = self._sampler_number(_Sampler(index), operand, change)
        if draft.fate is Fate.JUMP:
            target = self.groups.acquire(target, change)
        step = draft.step(operand, target)
        if draft.template:
            return draft.template.attached_to(step, self._template_number(draft.template, change))
        return step

    def _meter_number(self, meter: int, change: Change) -> int:
        is_new = meter not in self.meters.numbers
        number = self.meters.acquire(meter, change)
        if is_new:
            # Lifting the last user's limit first makes the bucket start full.
            change.writes += [self._meter_write(number, Meter()), self.meter_write(meter)]
        return number

    def _sampler_number(self, sampler: _Sampler, ratio: int, change: Change) -> int:
        """The bucket holds the frames to skip. It starts empty, so that the first is sampled."""
        number = self.meters.acquire(sampler, change)
        records = (Meter(), Meter(limited=1), Meter(burst=ratio - 1, limited=1))
        change.writes += [self._meter_write(number, record) for record in records]
        return number

    def _template_number(self, template: Template, change: Change) -> int:
        is_new = template.header not in self._templates.numbers
        number = self._templates.acquire(template.header, change)
        if is_new:
            address = number * TEMPLATE_BYTES
            write = Write(TableCommand.WRITE_TEMPLATE, row=address, record=template.header)
            change.writes.append(write)
        return number
