"""One fault: a stretch of a source file, and what takes its place."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

#: From one offset in a file up to another.
Span = tuple[int, int]


class Kind(StrEnum):
    OPERATOR = "operator"
    CONSTANT = "constant"
    CONDITION = "condition"
    DROPPED = "dropped assignment"


class Form(StrEnum):
    """The grammar of what a mutant replaces, which decides how it is switched on."""

    EXPRESSION = "expression"
    STATEMENT = "statement"
    CONTINUOUS = "continuous assignment"


@dataclass(frozen=True, order=True)
class Mutant:
    #: Relative to the root of the RTL.
    file: str
    span: Span
    kind: Kind
    form: Form
    #: The faulty code, with {0} and {1} for the text of `parts`.
    template: str
    parts: tuple[Span, ...] = ()

    @property
    def block(self) -> str:
        return self.file.partition("/")[0]

    def original(self, text: str) -> str:
        return text[slice(*self.span)]

    def changed(self, text: str) -> str:
        return self.template.format(*(text[slice(*part)] for part in self.parts))

    def describe(self, root: Path) -> str:
        text = read_source(root / self.file)
        line = text.count("\n", 0, self.span[0]) + 1
        change = f"`{self.original(text)}`"
        if self.kind != Kind.DROPPED:
            change += f" to `{self.changed(text)}`"
        return f"{self.file}:{line}: {self.kind}: {' '.join(change.split())}"


def read_source(path: Path) -> str:
    """One character to the byte, since slang's offsets count bytes."""
    return path.read_bytes().decode("latin-1")
