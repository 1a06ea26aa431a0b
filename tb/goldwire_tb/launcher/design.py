"""What to build: a top module, its sources and its parameters."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from goldwire.errors import InputError
from goldwire_tb.paths import rtl_root

Parameters = Mapping[str, int | str]


@dataclass(frozen=True)
class Design:
    """A top module with its sources (SystemVerilog, Verilator control files and C++) in order.

    `optimize=False` compiles faster and simulates slower, which suits short tests of cells.
    """

    top: str
    sources: Sequence[Path]
    parameters: Parameters = field(default_factory=dict)
    optimize: bool = field(default=True, kw_only=True)
    verilator_flags: Sequence[str] = field(default=(), kw_only=True)


def source_list(path: str | Path) -> list[Path]:
    """The files that a `.f` file names, each once. A relative `path` starts at the RTL root."""
    list_file = rtl_root() / path
    if not list_file.is_file():
        raise InputError(f"{list_file}: no such source list")
    sources: list[Path] = []
    for number, line in enumerate(list_file.read_text().splitlines(), start=1):
        words = line.partition("//")[0].partition("#")[0].split()
        if not words:
            continue
        named = (list_file.parent / words[-1]).resolve()
        if not named.is_file():
            raise InputError(f"{list_file}, line {number}: no such file: {words[-1]}")
        sources += source_list(named) if words[0] == "-F" else [named]
    return list(dict.fromkeys(sources))


def configuration_names(top: str) -> list[str]:
    """The names of the configurations that `configs.toml` has for `top`."""
    return list(_configurations(top))


def configuration(top: str, name: str) -> Parameters:
    """The parameters of `top` in one of its named configurations."""
    configurations = _configurations(top)
    if name not in configurations:
        known = ", ".join(configurations) or "none"
        raise InputError(f"{top} has no configuration named {name!r} (it has: {known})")
    return configurations[name]


def _configurations(top: str) -> dict[str, Parameters]:
    tables = tomllib.loads((rtl_root() / "configs.toml").read_text())
    return dict(tables.get(top, {}))
