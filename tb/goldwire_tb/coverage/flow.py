"""Samples what the pipeline did to each frame that the scoreboard predicted."""

from pyuvm import uvm_component

from goldwire.flow import Action, Drop, DropReason, Encap, Outcome, Pipeline, Rule
from goldwire.flow.parser import parse
from goldwire_tb.coverage.collector import Collector, sample
from goldwire_tb.coverage.plan import ACTION_BY_TUNNEL, FLOW_DROPS, PLAIN


class FlowCoverage(Collector):
    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self._hits_before: dict[Rule, int] = {}

    def before_frame(self, model: Pipeline) -> None:
        self._hits_before = {rule: model.query(rule).hits for rule in model.rules}

    def after_frame(self, model: Pipeline, frame: bytes, outcome: Outcome) -> None:
        for reason in outcome.drops:
            sample(FLOW_DROPS, reason.value)
        rules = [rule for rule, hits in self._hits_before.items() if model.query(rule).hits > hits]
        actions = [action for rule in rules for action in rule.actions]
        if outcome.drops:  # which may have ended the frame's way before an action had any effect
            is_by_rule = DropReason.RULE in outcome.drops
            actions = [action for action in actions if is_by_rule and isinstance(action, Drop)]
        if actions:
            tunnel = parse(frame, model.settings).tunnel
            for action in actions:
                sample(ACTION_BY_TUNNEL, _name(action), tunnel.value if tunnel else PLAIN)


def _name(action: Action) -> str:
    kind = type(action).__name__
    return f"{kind} {action.tunnel.type.value}" if isinstance(action, Encap) else kind
