"""Writes many mutants into one source, each behind a switch that a plusarg throws."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.mutants.mutant import Form, Mutant, Span, read_source

_HDL = Path(__file__).with_name("hdl")
SWITCH_PACKAGE = _HDL / "gw_mutant_pkg.sv"
SWITCH_CODE = _HDL / "gw_mutant.cpp"

_Numbered = Sequence[tuple[int, Mutant]]


def weave_files(mutants: Mapping[int, Mutant], root: Path, folder: Path) -> dict[str, str]:
    """Write the files that have mutants into `folder`, and return each by the path of its own."""
    substitutes = {}
    for file in sorted({mutant.file for mutant in mutants.values()}):
        own = {number: mutant for number, mutant in mutants.items() if mutant.file == file}
        woven = folder / file
        woven.parent.mkdir(parents=True, exist_ok=True)
        woven.write_bytes(weave(read_source(root / file), own).encode("latin-1"))
        substitutes[str((root / file).resolve())] = str(woven)
    return substitutes


def weave(text: str, mutants: Mapping[int, Mutant]) -> str:
    outer_first = sorted(mutants.items(), key=lambda item: (item[1].span[0], -item[1].span[1]))
    return _stretch(text, (0, len(text)), outer_first)


def _stretch(text: str, span: Span, mutants: _Numbered) -> str:
    position, end = span
    pieces = []
    for index, (number, mutant) in enumerate(mutants):
        if position <= mutant.span[0] and mutant.span[1] <= end:
            pieces.append(text[position : mutant.span[0]])
            pieces.append(_switched(text, number, mutant, mutants[index + 1 :]))
            position = mutant.span[1]
    return "".join(pieces) + text[position:end]


def _switched(text: str, number: int, mutant: Mutant, inner: _Numbered) -> str:
    def is_on(matters: str = "1'b1") -> str:
        return f"gw_mutant_pkg::gw_mutant_is_on({number}, {matters})"

    sound = _stretch(text, mutant.span, inner)
    parts = [_stretch(text, part, inner) for part in mutant.parts]
    faulty = mutant.template.format(*parts)
    match mutant.form:
        case Form.EXPRESSION:
            # The zero widens both sides, as what surrounds them may.
            differs = f"(({mutant.original(text)}) ^ ({mutant.changed(text)})) != 64'd0"
            return f"({is_on(differs)} ? ({faulty}) : ({sound}))"
        case Form.STATEMENT:
            return f"begin if ({is_on()}) {faulty} else {sound} end"
        case Form.CONTINUOUS:
            return f"always_comb begin {parts[1]}; if ({is_on()}) {faulty} end"
