"""What slang's parser sees in an RTL file, whether or not any design elaborates it."""

from pathlib import Path
from typing import Any, NamedTuple

from pyslang.syntax import SyntaxKind, SyntaxTree

_STATEMENTS = (SyntaxKind.ExpressionStatement, SyntaxKind.ReturnStatement)


class Span(NamedTuple):
    """The offsets are in bytes."""

    start: int
    end: int
    line: int


def statement_lines(path: Path) -> set[int]:
    """The lines at which a procedural assignment, a call or a `return` begins."""
    tree = SyntaxTree.fromText(path.read_text())
    return {_span(tree, node).line for node in _find(tree.root, *_STATEMENTS)}


def competing_returns(path: Path) -> list[Span]:
    """The `return` statements of those functions that have more than one."""
    tree = SyntaxTree.fromText(path.read_text())
    functions = _find(tree.root, SyntaxKind.FunctionDeclaration)
    returns = (_find(function, SyntaxKind.ReturnStatement) for function in functions)
    return [_span(tree, node) for nodes in returns if len(nodes) > 1 for node in nodes]


def _find(root: Any, *kinds: SyntaxKind) -> list[Any]:
    found = []

    def keep_if_wanted(node: Any) -> None:
        if node.kind in kinds:
            found.append(node)

    root.visit(keep_if_wanted)
    return found


def _span(tree: SyntaxTree, node: Any) -> Span:
    start, end = node.sourceRange.start, node.sourceRange.end
    return Span(start.offset, end.offset, tree.sourceManager.getLineNumber(start))
