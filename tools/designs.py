"""The tops in their named configurations, and slang's view of each."""

import shlex
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pyslang.ast import ArgumentDirection, Compilation
from pyslang.driver import Driver

from goldwire.errors import InputError
from goldwire_tb.launcher.design import Parameters, source_list
from goldwire_tb.paths import rtl_root


@dataclass(frozen=True)
class NamedDesign:
    top: str
    config: str
    parameters: Parameters

    def __str__(self) -> str:
        return f"{self.top} ({self.config})"

    @property
    def sources(self) -> list[Path]:
        folder = self.top.removeprefix("gw_")
        return source_list(f"{folder}/{folder}.f")

    @property
    def overrides(self) -> list[str]:
        """The parameters as flags, which Verilator and slang spell alike."""
        return [f"-G{name}={value}" for name, value in self.parameters.items()]


@dataclass(frozen=True)
class Port:
    name: str
    width: int
    is_input: bool


def named_designs(top: str | None = None, config: str | None = None) -> list[NamedDesign]:
    """Return the designs of configs.toml, or those of one top or configuration."""
    tables = tomllib.loads((rtl_root() / "configs.toml").read_text())
    designs = [
        NamedDesign(top_name, config_name, parameters)
        for top_name, configurations in tables.items()
        for config_name, parameters in configurations.items()
    ]
    chosen = [d for d in designs if top in (None, d.top) and config in (None, d.config)]
    if not chosen:
        raise InputError(f"no such design; there are {', '.join(map(str, designs))}")
    return chosen


def elaborate(design: NamedDesign) -> tuple[Driver, Compilation]:
    """Run slang, with warnings as errors. The driver owns the text that the compilation cites."""
    driver = Driver()
    driver.addStandardArgs()
    words = ["slang", "-Werror", "--top", design.top, *design.overrides, *map(str, design.sources)]
    if not (driver.parseCommandLine(shlex.join(words)) and driver.processOptions()):
        raise InputError(f"slang refused the options of {design}")
    driver.parseAllSources()
    return driver, driver.createCompilation()


def ports(design: NamedDesign) -> list[Port]:
    _driver, compilation = elaborate(design)
    (instance,) = compilation.getRoot().topInstances
    return [
        Port(port.name, port.type.bitWidth, port.direction == ArgumentDirection.In)
        for port in instance.body.portList
    ]
