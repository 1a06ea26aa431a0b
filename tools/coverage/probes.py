"""Copies of the RTL, line for line, that make up for two gaps in Verilator's counting.

It counts a branch at the branch's end, which a `return` never reaches, so an empty `case` ahead of
the `return` is counted instead. And it forgets the points of a package that has no variable.
"""

from pathlib import Path

from goldwire_tb.paths import rtl_root
from tools.coverage.syntax import competing_returns, statement_lines

ADDED_VARIABLE = "kept_for_coverage"

_BEFORE = b"begin case (1'b1) default: ; endcase "
_AFTER = b" end"
_END_OF_PACKAGE = b"\nendpackage"
_WITH_VARIABLE = f"\nlogic {ADDED_VARIABLE} /*verilator public*/; endpackage".encode()


def handwritten_rtl() -> list[Path]:
    generated = rtl_root() / "regs" / "generated"
    return sorted(path for path in rtl_root().rglob("*.sv") if generated not in path.parents)


def with_probes(path: Path) -> bytes:
    text = path.read_bytes()
    for start, end, _ in sorted(competing_returns(path), reverse=True):
        text = text[:start] + _BEFORE + text[start:end] + _AFTER + text[end:]
    return text.replace(_END_OF_PACKAGE, _WITH_VARIABLE) if statement_lines(path) else text


def write_copies(folder: Path) -> dict[str, str]:
    """Return the path of the copy for each file that needs one."""
    copies = {}
    for path in handwritten_rtl():
        if (text := with_probes(path)) != path.read_bytes():
            copy = folder / path.relative_to(rtl_root())
            if not copy.exists() or copy.read_bytes() != text:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(text)
            copies[str(path)] = str(copy)
    return copies
