"""Compiles a rule's actions into steps, each an edit and then a fate."""

from collections.abc import Sequence
from dataclasses import dataclass

from goldwire.driver.flow.limits import unsupported
from goldwire.driver.flow.templates import Template, edited_tunnel, template_of, word_sum
from goldwire.flow import ErrorType, Rule
from goldwire.flow import actions as act
from goldwire.regs.flow import Edit, Fate, Step, TunnelKind

MAX_RSS_QUEUES = 16
MAX_SAMPLE_RATIO = 1 << 24

_OPERAND_BYTES = 16
_CUSTOMER_TAG = 0x8100
_SENDS = (act.Output, act.Queue, act.Rss, act.Upcall)
_IN_SAMPLE = (*_SENDS, act.Encap, act.Count, act.Age)


@dataclass(slots=True)
class Draft:
    """A step in the rule's own numbers: groups, meters and tunnel headers have no place yet."""

    edit: Edit = Edit.NONE
    operand: int = 0
    fate: Fate = Fate.NONE
    target: int = 0
    template: Template | None = None

    def step(self, operand: int, target: int) -> Step:
        operand_sum = word_sum(operand.to_bytes(_OPERAND_BYTES))
        return Step(operand, operand_sum, target, edit=self.edit, fate=self.fate)


def compile_actions(rule: Rule) -> list[Draft]:
    """Return at least one step, or raise FlowError for what the RTL cannot do."""
    return _Compiler(rule).drafts


class _Compiler:
    def __init__(self, rule: Rule) -> None:
        self.drafts = [Draft()]
        self._is_egress = rule.attr.egress
        # The RTL encapsulates as a copy leaves, so the tunnel goes with each later fate.
        self._template: Template | None = None
        for action in rule.actions:
            if isinstance(action, act.Drop):
                self._add_fate(Fate.DROP)
                return
            self._add(action)
        self._finish(rule)

    def _finish(self, rule: Rule) -> None:
        jump = next((action for action in rule.actions if isinstance(action, act.Jump)), None)
        if jump:
            self._refuse_after_encap(jump, "jump")
            self._add_fate(Fate.JUMP, jump.group)
        elif rule.attr.egress or rule.attr.acl:
            self._add_fate(Fate.NONE, template=self._template)
        elif not any(isinstance(action, _SENDS) for action in rule.actions):
            self._add_fate(Fate.UPCALL)

    def _add(self, action: act.Action) -> None:
        match action:
            case act.Count() | act.Age() | act.Jump():
                pass
            case act.Output(port):
                self._add_fate(Fate.OUTPUT, port, self._template)
            case act.Queue(index):
                self._add_fate(Fate.QUEUE, index, self._template)
            case act.Upcall():
                self._add_fate(Fate.UPCALL)
            case act.Rss():
                self._add_rss(action)
            case act.Sample():
                self._add_sample(action)
            case act.Encap():
                self._refuse_after_encap(action, "encapsulate again")
                self._template = template_of(action)
            case act.Mark(mark):
                self._add_edit(Edit.MARK, mark)
            case act.SetMeta(data, mask):
                self._add_edit(Edit.SET_META, mask << 32 | data)
            case _ if self._template:
                self._edit_tunnel(self._template, action)
            case _:
                for edit, operand in _edits_of(action):
                    self._add_edit(edit, operand)

    def _edit_tunnel(self, template: Template, action: act.Action) -> None:
        if tunnel := edited_tunnel(template.tunnel, action):
            self._template = template_of(act.Encap(tunnel))
        else:
            self._refuse_after_encap(action, "meter it, or edit more than its MACs and one tag")

    def _add_edit(self, edit: Edit, operand: int) -> None:
        if self.drafts == [Draft()]:
            self.drafts.clear()
        self.drafts.append(Draft(edit, operand))

    def _add_fate(self, fate: Fate, target: int = 0, template: Template | None = None) -> None:
        if self.drafts[-1].fate is not Fate.NONE:
            self.drafts.append(Draft())
        draft = self.drafts[-1]
        draft.fate, draft.target, draft.template = fate, target, template

    def _add_rss(self, action: act.Rss) -> None:
        if len(action.queues) > MAX_RSS_QUEUES or max(action.queues) > 0xFF:
            message = f"the RTL spreads over at most {MAX_RSS_QUEUES} queues, numbered up to 255"
            raise unsupported(ErrorType.ACTION_CONF, message, action)
        self._add_edit(Edit.NONE, int.from_bytes(bytes(action.queues), "little"))
        self._add_fate(Fate.RSS, len(action.queues), self._template)

    def _add_sample(self, sample: act.Sample) -> None:
        if self._is_egress:
            raise unsupported(ErrorType.ACTION, "the RTL cannot sample in an egress rule", sample)
        if not all(isinstance(action, _IN_SAMPLE) for action in sample.actions):
            message = "in the RTL, a sampled copy can only be encapsulated and sent"
            raise unsupported(ErrorType.ACTION_CONF, message, sample)
        if sample.ratio != 1:
            self._add_sampler(sample)
        template = self._template
        for action in sample.actions:
            self._add(action)
        self._template = template

    def _add_sampler(self, sample: act.Sample) -> None:
        """The sampler decides on the fate of its own step, so the copy has only one."""
        sends = [action for action in sample.actions if isinstance(action, _SENDS)]
        if len(sends) != 1 or isinstance(sends[0], act.Rss) or sample.ratio > MAX_SAMPLE_RATIO:
            message = (
                f"in the RTL, a sample of 1 in 2 to {MAX_SAMPLE_RATIO} frames goes to one port,"
                " to one queue or to software"
            )
            raise unsupported(ErrorType.ACTION_CONF, message, sample)
        self._add_edit(Edit.SAMPLE, sample.ratio)

    def _refuse_after_encap(self, action: act.Action, what: str) -> None:
        if self._template:
            message = f"once a frame is encapsulated, the RTL can send it but not {what}"
            raise unsupported(ErrorType.ACTION, message, action)


def _edits_of(action: act.Action) -> Sequence[tuple[Edit, int]]:
    match action:
        case act.SetField(field, value):
            return [(Edit[f"SET_{field.name}"], value)]
        case act.DecTtl():
            return [(Edit.DEC_TTL, 0)]
        case act.PushVlan(ethertype):
            return [(Edit.PUSH_VLAN, ethertype)]
        case act.PopVlan():
            return [(Edit.POP_VLAN, 0)]
        case act.Meter(meter):
            return [(Edit.METER, meter)]
        case act.Decap(act.TunnelType.STT):
            return [(Edit.DECAP, TunnelKind.STT), (Edit.RESTORE_STT_TAG, _CUSTOMER_TAG)]
        case act.Decap(kind):
            return [(Edit.DECAP, TunnelKind[kind.name])]
    raise unsupported(ErrorType.ACTION, f"the RTL has no action {type(action).__name__}", action)
