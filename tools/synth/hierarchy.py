"""The modules of a design, each once for every set of parameters that it is given."""

import hashlib
import re
from collections.abc import Mapping

from pyslang.ast import InstanceSymbol, TypeParameterSymbol

from tools.designs import NamedDesign, elaborate

_PACKAGE = re.compile(r"\b\w+_pkg\b")


def module_kinds(design: NamedDesign) -> dict[str, str]:
    """Name each instance's module by its source text and parameters, so that like ones are equal.

    The keys are the names of Yosys's slang front end, which makes a module of every instance.
    """
    texts = {source.stem: source.read_text() for source in design.sources}
    _driver, compilation = elaborate(design)
    kinds = {}

    def note(symbol: object) -> None:
        if not isinstance(symbol, InstanceSymbol):
            return
        name = symbol.definition.name
        values = [_value_text(parameter) for parameter in symbol.body.parameters]
        parts = [*values, *(texts[file] for file in sorted(_files_of(name, texts)))]
        digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]
        is_top = name == design.top
        kinds[name if is_top else f"{name}${symbol.hierarchicalPath}"] = f"{name}_{digest}"

    compilation.getRoot().visit(note)
    return kinds


def _files_of(module: str, texts: Mapping[str, str]) -> set[str]:
    """A module's own file, and those of the packages that it reaches."""
    found, waiting = set(), [module]
    while waiting:
        file = waiting.pop()
        if file in texts and file not in found:
            found.add(file)
            waiting += _PACKAGE.findall(texts[file])
    return found


def _value_text(parameter: object) -> str:
    if isinstance(parameter, TypeParameterSymbol):
        # A cell only carries values of the type that it is given, so their width is all it knows.
        return str(parameter.targetType.type.bitstreamWidth)
    return str(parameter.value.value)  # type: ignore[attr-defined]
