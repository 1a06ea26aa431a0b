"""Parses the rule in `flow create` and `flow validate`."""

from dataclasses import dataclass

from goldwire.flow.errors import FlowError
from goldwire.flow.items import ITEM_FIELDS, Item
from goldwire.flow.rule import Attr, Rule, all_actions
from goldwire.flow.testpmd.actions import ActionList, Definitions, parse_actions
from goldwire.flow.testpmd.gre import parse_gre_pattern
from goldwire.flow.testpmd.items import parse_item
from goldwire.flow.testpmd.surprises import mask_surprises
from goldwire.flow.testpmd.text import Word, Words

_FLAGS = ("ingress", "egress", "transfer", "acl")
_ITEMS = (*ITEM_FIELDS, "any", "end")
_LACKING = {
    "tag": "match 'meta data' or 'mark id'",
    "port_representor": "match 'represented_port ethdev_port_id'",
    "geneve-opt": "options are skipped, never matched",
}


@dataclass(slots=True)
class RuleText:
    """A rule whose syntax is right, with the word at which each of its parts starts."""

    verb: Word
    port: int
    attr: Attr
    items: list[tuple[Word, Item]]
    actions: ActionList

    def build(self) -> Rule:
        """Return the rule, or raise FlowError."""
        if self.actions.problem:
            raise self.actions.problem
        pattern = [item for _, item in self.items]
        actions = [action for _, action in self.actions.actions]
        return Rule(self.port, self.attr, pattern, actions, name=f"line {self.verb.line}")

    def word_at_fault(self, error: FlowError) -> Word:
        if isinstance(error.cause, Word):
            return error.cause
        for word, item in self.items:
            if item is error.cause:
                return word
        for word, action in self.actions.actions:
            if any(part is error.cause for part in all_actions([action])):
                return word
        return self.verb


def parse_rule(verb: Word, port: int, words: Words, defined: Definitions) -> RuleText:
    """Parse what follows the port."""
    attr = _parse_attr(words)
    items = []
    while (name := words.choose(_ITEMS, "an item or 'end'", lacking=_LACKING)) != "end":
        word = words.last
        item = _parse_pattern_item(name, words)
        for surprise in mask_surprises(item):
            words.warn(surprise, word)
        items.append((word, item))
    words.choose(["actions"])
    actions = parse_actions(words, defined)
    words.finish()
    return RuleText(verb, port, attr, items, actions)


def _parse_pattern_item(name: str, words: Words) -> Item:
    if name == "gre":
        return parse_gre_pattern(words)
    if name != "any":
        return parse_item(name, ITEM_FIELDS[name], words)
    if not words.skip("/") or words.peek() != "end":
        raise words.error("'any' can only end a pattern, and takes no fields")
    return Item("void")


def _parse_attr(words: Words) -> Attr:
    numbers = {"group": 0, "priority": 0}
    flags = dict.fromkeys(_FLAGS, False)
    while (name := words.choose([*numbers, *flags, "pattern"])) != "pattern":
        if name in numbers:
            numbers[name] = words.number()
        else:
            flags[name] = True
    return Attr(group=numbers["group"], priority=numbers["priority"], **flags)
