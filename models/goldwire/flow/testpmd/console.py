"""Runs testpmd's commands on a pipeline."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from goldwire.flow.errors import FlowError
from goldwire.flow.pipeline import Pipeline
from goldwire.flow.rule import Rule, check_port
from goldwire.flow.testpmd import ports
from goldwire.flow.testpmd.actions import Definitions, parse_actions
from goldwire.flow.testpmd.rules import RuleText, parse_rule
from goldwire.flow.testpmd.surprises import tunnel_surprises
from goldwire.flow.testpmd.text import Words, read_rules, split_commands
from goldwire.flow.testpmd.tunnels import TUNNEL_COMMANDS, parse_raw_tunnel, parse_tunnel

# A pasted session also drives and inspects testpmd itself, which means nothing here.
_IGNORED = re.compile(
    r"(start|stop|quit|show|clear|port (start|stop)|port config all [rt]x[qd]"
    r"|set (fwd|verbose|log)|flow (dump|aged))( |$)"
)
_COMMANDS = ("flow", "set", "port", "mac_addr", "start", "stop", "quit", "show", "clear")
_LACKING = dict.fromkeys(["add", "create"], "make a meter with 'set meter ID bps N'")
_FLOW_VERBS = ("create", "validate", "destroy", "flush", "query", "list")
_DEFINITIONS = (*TUNNEL_COMMANDS, "raw_encap", "raw_decap", "sample_actions")


class CreatedRule(NamedTuple):
    """A rule that stands. Like testpmd, each port numbers its rules from 0."""

    id: int
    line: int
    text: str
    rule: Rule


class Console:
    """Applies rules written as text. A bad command raises InputError, and earlier ones stand.

    `note` is given warnings, and the answers to `flow validate`, `query` and `list`.
    """

    def __init__(self, pipeline: Pipeline, *, note: Callable[[str], None] | None = None) -> None:
        self._pipeline = pipeline
        self._note = note or (lambda _: None)
        self._defined = Definitions()
        self._created: defaultdict[int, dict[int, CreatedRule]] = defaultdict(dict)

    @property
    def rules(self) -> list[CreatedRule]:
        """The rules that stand, by line."""
        return sorted(self._all_rules(), key=lambda created: created.line)

    def _all_rules(self) -> Iterator[CreatedRule]:
        for by_id in self._created.values():
            yield from by_id.values()

    def run_file(self, path: str | os.PathLike[str]) -> None:
        self.run(read_rules(path), source=str(path))

    def run(self, text: str, *, source: str = "rules") -> None:
        """Run one command or many. `source` is the name that errors give the text."""
        for command in split_commands(text, _COMMANDS):
            words = Words(command, source, self._note)
            try:
                self._run_command(words)
            except FlowError as error:
                raise words.error(str(error)) from error
            words.finish()

    def _run_command(self, words: Words) -> None:
        if _IGNORED.match(str(words)):
            words.skip_rest()
            return
        match words.choose(_COMMANDS, "a command", lacking=_LACKING):
            case "flow":
                self._flow(words)
            case "set":
                self._set(words)
            case "port":
                ports.configure_port(words, self._pipeline)
            case "mac_addr":
                ports.set_mac(words, self._pipeline)

    def _flow(self, words: Words) -> None:
        words.choose(_FLOW_VERBS)
        verb, port = words.last, words.number(16)
        check_port(port, self._pipeline.settings.ports)
        match verb.text:
            case "create":
                self._create(words, parse_rule(verb, port, words, self._defined))
            case "validate":
                self._validate(words, parse_rule(verb, port, words, self._defined))
            case "destroy":
                self._destroy(words, port)
            case "flush":
                words.finish()
                self._pipeline.flush(port)
                self._created[port].clear()
            case "query":
                self._query(words, port)
            case "list":
                for created in self._created[port].values():
                    words.warn(f"rule {created.id}: {created.text}")

    def _create(self, words: Words, text: RuleText) -> None:
        try:
            rule = self._pipeline.create(text.build())
        except FlowError as error:
            raise words.error(str(error), text.word_at_fault(error)) from error
        for surprise in tunnel_surprises(rule, self._pipeline.settings):
            words.warn(surprise, text.verb)
        by_id = self._created[rule.port]
        rule_id = next(reversed(by_id), -1) + 1
        by_id[rule_id] = CreatedRule(rule_id, words.first.line, str(words), rule)

    def _validate(self, words: Words, text: RuleText) -> None:
        try:
            self._pipeline.validate(text.build())
        except FlowError as error:
            words.warn(f"the rule would be refused: {error}", text.word_at_fault(error))
        else:
            words.warn("the rule is valid; only 'flow create' installs it", text.verb)

    def _destroy(self, words: Words, port: int) -> None:
        while True:
            words.choose(["rule"])
            if created := self._find(words, port):
                self._pipeline.destroy(created.rule)
                del self._created[port][created.id]
            if words.peek() is None:
                return

    def _query(self, words: Words, port: int) -> None:
        created = self._find(words, port)
        words.choose(["count"])
        if created:
            counts = self._pipeline.query(created.rule)
            words.warn(f"so far {counts.hits} hits, {counts.bytes} bytes")

    def _find(self, words: Words, port: int) -> CreatedRule | None:
        created = self._created[port].get(words.number())
        if created is None:
            words.warn(f"port {port} has no such rule")
        return created

    def _set(self, words: Words) -> None:
        what = words.choose([*_DEFINITIONS, *ports.SETTINGS], "something to set")
        if what in ports.SETTINGS:
            ports.apply_setting(what, words, self._pipeline)
        elif what in TUNNEL_COMMANDS:
            kind = TUNNEL_COMMANDS[what]
            self._defined.tunnels[kind] = parse_tunnel(kind, words)
        elif what == "sample_actions":
            index, parsed = words.number(), parse_actions(words, self._defined)
            if parsed.problem:
                raise parsed.problem
            self._defined.samples[index] = tuple(action for _, action in parsed.actions)
        else:
            index = words.number() if (words.peek() or "").isdigit() else 0
            self._defined.raw[what, index] = parse_raw_tunnel(words)
