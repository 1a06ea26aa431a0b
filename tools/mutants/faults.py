"""The faults that one node of slang's tree can have. Each site has one or more."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pyslang.ast import ExpressionKind

from tools.mutants.mutant import Form, Kind, Span

_BINARY = {
    "+": ["-"],
    "-": ["+"],
    "*": ["+"],
    "/": ["*"],
    "%": ["/"],
    "==": ["!="],
    "!=": ["=="],
    "<": ["<=", ">="],
    "<=": ["<", ">"],
    ">": [">=", "<="],
    ">=": [">", "<"],
    "&&": ["||"],
    "||": ["&&"],
    "&": ["|"],
    "|": ["&"],
    "^": ["|", "&"],
    "<<": [">>"],
    ">>": ["<<"],
    ">>>": ["<<"],
}
_UNARY = {"!": "|", "~": "", "-": "", "&": "|", "|": "&", "^": "|"}
_UPDATES = {"+=": "-=", "-=": "+=", "|=": "&=", "&=": "|=", "^=": "|=", "<<=": ">>=", ">>=": "<<="}
_STEPS = {"++": "--", "--": "++"}


class Site(NamedTuple):
    """A piece of syntax, and the templates of `Mutant` that may take its place."""

    syntax: Any
    kind: Kind
    form: Form
    templates: list[str]
    parts: tuple[Span, ...] = ()


def span(syntax: Any) -> Span:
    return syntax.sourceRange.start.offset, syntax.sourceRange.end.offset


def bare_syntax(expression: Any) -> Any:
    """Without parentheses, and None for what slang has made up."""
    while expression.syntax is None and expression.kind == ExpressionKind.Conversion:
        expression = expression.operand
    syntax = expression.syntax
    while syntax is not None and syntax.kind.name == "ParenthesizedExpression":
        syntax = syntax.expression
    return syntax


def _operator(syntax: Any) -> str:
    return str(syntax.operatorToken.rawText) if hasattr(syntax, "operatorToken") else ""


def operator_sites(expression: Any) -> Iterator[Site]:
    syntax = bare_syntax(expression)
    operator = _operator(syntax)
    if expression.kind == ExpressionKind.BinaryOp and operator in _BINARY:
        templates = [f"({{0}}) {other} ({{1}})" for other in _BINARY[operator]]
        parts = span(syntax.left), span(syntax.right)
        yield Site(syntax, Kind.OPERATOR, Form.EXPRESSION, templates, parts)
    elif expression.kind == ExpressionKind.UnaryOp and operator in _UNARY:
        template = _UNARY[operator] + "({0})"
        yield Site(syntax, Kind.OPERATOR, Form.EXPRESSION, [template], (span(syntax.operand),))


def condition_sites(condition: Any) -> Iterator[Site]:
    syntax = bare_syntax(condition)
    templates = ["!({0})", "1'b1", "1'b0"]
    yield Site(syntax, Kind.CONDITION, Form.EXPRESSION, templates, (span(syntax),))


def constant_sites(constant: Any) -> Iterator[Site]:
    """A member of an enumeration becomes another, and a number has its lowest bit flipped."""
    while constant.kind == ExpressionKind.Conversion and constant.isImplicit:
        constant = constant.operand
    syntax, own_type = bare_syntax(constant), constant.type.canonicalType
    if syntax is None or not own_type.isIntegral:
        return
    if own_type.isEnum:
        package, scope, name = str(syntax).strip().rpartition("::")
        templates = [package + scope + each.name for each in own_type if each.name != name]
    else:
        # An unsigned operand would make the expression around it unsigned, and a wider one wider.
        templates = ["({0}) ^ $bits({0})'(1)" if own_type.isSigned else "({0}) ^ 1'b1"]
    if templates:
        yield Site(syntax, Kind.CONSTANT, Form.EXPRESSION, templates, (span(syntax),))


def member_sites(test: Any, member: Any) -> Iterator[Site]:
    """Verilator wants constants in the set of an `inside`, so the whole test is switched."""
    syntax = bare_syntax(test)
    start, end = span(syntax)
    for site in constant_sites(member):
        own = span(site.syntax)
        templates = [f"{{1}}{template}{{2}}" for template in site.templates]
        parts = own, (start, own[0]), (own[1], end)
        yield site._replace(syntax=syntax, templates=templates, parts=parts)


def assignment_sites(statement: Any) -> Iterator[Site]:
    syntax = statement.syntax.expr
    operator = _operator(syntax)
    yield Site(statement.syntax, Kind.DROPPED, Form.STATEMENT, [";"])
    if operator in _UPDATES:
        template = f"{{0}} {_UPDATES[operator]} {{1}};"
        parts = span(syntax.left), span(syntax.right)
        yield Site(statement.syntax, Kind.OPERATOR, Form.STATEMENT, [template], parts)
    elif operator in _STEPS:
        template, operand = f"{{0}}{_STEPS[operator]};", span(syntax.operand)
        yield Site(statement.syntax, Kind.OPERATOR, Form.STATEMENT, [template], (operand,))


def continuous_sites(assignment: Any) -> Iterator[Site]:
    """What nothing drives is zero."""
    syntax = assignment.syntax
    if assignment.left.type.isIntegral:
        # The braces let an enumeration take a number.
        template = "{{{0}}} = '0;"
        parts = span(syntax.left), span(syntax)
        yield Site(syntax.parent, Kind.DROPPED, Form.CONTINUOUS, [template], parts)
