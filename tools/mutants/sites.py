"""Finds every place in the run-time logic of elaborated designs where a fault can go."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pyslang.ast import (
    Compilation,
    EvalContext,
    Expression,
    ExpressionKind,
    Statement,
    StatementKind,
    SymbolKind,
    VisitAction,
)

from tools.mutants import faults
from tools.mutants.faults import Site
from tools.mutants.mutant import Mutant

_GENERATED = "regs/generated/"
_LINT_SINK = "unused"
_NOT_LOGIC = ("Initial", "Final")
_ASSERTIONS = (StatementKind.ImmediateAssertion, StatementKind.ConcurrentAssertion)


class SiteFinder:
    """Gathers the sites of hand-written files under `root`, each once however often it is used."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._sites: dict[tuple[object, ...], list[Mutant]] = {}
        self._seen: set[tuple[str, int]] = set()

    def sites(self) -> list[list[Mutant]]:
        """The mutants of each site, in an order that depends on the sources alone."""
        return sorted(self._sites.values())

    def search(self, compilation: Compilation) -> None:
        self._sources = compilation.sourceManager
        self._scope = compilation.getRoot()
        for instance in self._scope.topInstances:
            self._members(instance.body)

    def _file(self, location: Any) -> str | None:
        path = Path(self._sources.getFullPath(location.buffer)).resolve()
        if not path.is_relative_to(self._root):
            return None
        file = path.relative_to(self._root).as_posix()
        return None if file.startswith(_GENERATED) else file

    def _is_new(self, symbol: Any) -> bool:
        file = self._file(symbol.location)
        if file is None or (file, symbol.location.offset) in self._seen:
            return False
        self._seen.add((file, symbol.location.offset))
        return True

    def _add(self, sites: Iterable[Site]) -> None:
        for syntax, kind, form, templates, parts in sites:
            if file := self._file(syntax.sourceRange.start):
                span = faults.span(syntax)
                mutants = [Mutant(file, span, kind, form, each, parts) for each in templates]
                self._sites.setdefault((file, span, kind, parts), mutants)

    def _members(self, scope: Any) -> None:
        for member in scope:
            match member.kind:
                case SymbolKind.Instance:
                    self._instance(member)
                case SymbolKind.GenerateBlock if not member.isUninstantiated:
                    self._members(member)
                case SymbolKind.GenerateBlockArray | SymbolKind.InstanceArray:
                    self._members(member)
                case SymbolKind.ContinuousAssign if self._is_new(member):
                    if not _is_lint_sink(member.assignment):
                        self._add(faults.continuous_sites(member.assignment))
                        self._expression(member.assignment.right)
                case SymbolKind.ProceduralBlock if self._is_new(member):
                    if member.procedureKind.name not in _NOT_LOGIC:
                        self._statement(member.body)

    def _instance(self, instance: Any) -> None:
        if self._is_new(instance):
            for connection in instance.portConnections:
                if connection.port.direction.name == "In" and connection.expression is not None:
                    self._expression(connection.expression)
        self._members(instance.body)

    def _statement(self, statement: Any) -> None:
        match statement.kind:
            case kind if kind in _ASSERTIONS:
                pass
            case StatementKind.Timed:
                self._statement(statement.stmt)
            case StatementKind.ForLoop:  # its header says how much hardware there is
                self._statement(statement.body)
            case StatementKind.VariableDeclaration:
                if statement.symbol.initializer is not None and not _is_counter(statement.symbol):
                    self._expression(statement.symbol.initializer)
            case StatementKind.ExpressionStatement:
                self._expression_statement(statement)
            case StatementKind.Conditional:
                self._choice(statement)
            case _:
                self._children(statement)

    def _expression_statement(self, statement: Any) -> None:
        expression = statement.expr
        if expression.kind == ExpressionKind.Call:
            self._expression(expression)
        elif not _is_lint_sink(expression):
            self._add(faults.assignment_sites(statement))
            if expression.kind == ExpressionKind.Assignment:
                self._expression(expression.right)

    def _choice(self, choice: Any) -> None:
        """An `if` or a `?:`."""
        condition = choice.conditions[0].expr
        if self._is_constant(condition):
            self._children(choice, but=condition)
        else:
            self._add(faults.condition_sites(condition))
            self._children(choice)

    def _expression(self, expression: Any) -> None:
        match expression.kind:
            case ExpressionKind.StructuredAssignmentPattern:
                self._named_fields(expression)
            case ExpressionKind.Assignment | ExpressionKind.DataType:
                pass  # a function's output, or a type as an argument
            case _ if self._is_constant(expression):
                self._add(faults.constant_sites(expression))
            case ExpressionKind.ConditionalOp:
                self._choice(expression)
            case ExpressionKind.Inside:
                self._set(expression)
            case ExpressionKind.Replication:
                self._expression(expression.concat)
            case ExpressionKind.RangeSelect:
                self._expression(expression.value)
                if expression.selectionKind.name != "Simple":
                    self._expression(expression.left)
            case _:
                self._add(faults.operator_sites(expression))
                self._children(expression)
                if expression.kind == ExpressionKind.Call and not expression.isSystemCall:
                    self._function(expression.subroutine)

    def _set(self, test: Any) -> None:
        self._expression(test.left)
        for item in test.rangeList:
            is_range = item.kind == ExpressionKind.ValueRange
            for member in (item.left, item.right) if is_range else (item,):
                if self._is_constant(member):
                    self._add(faults.member_sites(test, member))

    def _named_fields(self, pattern: Any) -> None:
        """Not `default:`, whose one value has as many types as the fields that it fills."""
        for element in pattern.elements:
            syntax = faults.bare_syntax(element)
            if syntax is not None and not _is_default(syntax):
                self._expression(element)

    def _function(self, function: Any) -> None:
        if self._is_new(function):
            self._statement(function.body)

    def _is_constant(self, expression: Any) -> bool:
        return bool(expression.eval(EvalContext(self._scope)).value is not None)

    def _children(self, parent: Any, but: Any = None) -> None:
        children = []

        def note(node: Any) -> VisitAction:
            if node is parent:
                return VisitAction.Advance
            children.append(node)
            return VisitAction.Skip

        parent.visit(note)
        for child in children:
            if isinstance(child, Statement):
                self._statement(child)
            elif isinstance(child, Expression) and child is not but:
                self._expression(child)


def _is_lint_sink(assignment: Any) -> bool:
    if assignment.kind != ExpressionKind.Assignment:
        return False
    target = assignment.left.getSymbolReference()
    return target is not None and bool(target.name.startswith(_LINT_SINK))


def _is_counter(variable: Any) -> bool:
    return bool(variable.syntax.parent.kind.name == "ForVariableDeclaration")


def _is_default(syntax: Any) -> bool:
    key = getattr(syntax.parent, "key", None)
    return key is not None and key.kind.name == "DefaultPatternKeyExpression"
