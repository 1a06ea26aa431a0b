"""Inside the simulator: gives samples to cocotb-coverage, and saves its database."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import cocotb
from cocotb_coverage.coverage import CoverCross, CoverPoint, coverage_db, coverage_section
from pyuvm import uvm_component

from goldwire_tb.coverage.cross import Cross
from goldwire_tb.coverage.hits import CROSS_NODE, HITS_FILE, PLUSARG
from goldwire_tb.launcher import RunContext


def is_sampling() -> bool:
    return PLUSARG.removeprefix("+") in cocotb.plusargs


def sample(cross: Cross, *values: str) -> None:
    for (axis, known), value in zip(cross.axes.items(), values, strict=True):
        if value not in known:  # which the library would pass over in silence
            raise ValueError(f"{cross.name} has no {axis} {value!r}")
    _sampler(cross)(values)


def sample_present(crosses: Iterable[Cross], names: Iterable[str]) -> None:
    """Count each name once, in those of these single axes that have it."""
    present = set(names)
    for cross in crosses:
        (axis,) = cross.axes.values()
        for name in present.intersection(axis):
            sample(cross, name)


def save(folder: Path) -> None:
    if coverage_db:
        coverage_db.export_to_xml(str(folder / HITS_FILE))


@cache
def _sampler(cross: Cross) -> Callable[[tuple[str, ...]], None]:
    """Excluded bins are counted too, so that a hit can prove an exclusion wrong."""
    names = [f"{cross.name}.{axis}" for axis in cross.axes]
    points = [
        CoverPoint(name, xf=_picker(index), bins=list(values))
        for index, (name, values) in enumerate(zip(names, cross.axes.values(), strict=True))
    ]
    decorate = coverage_section(*points, CoverCross(f"{cross.name}.{CROSS_NODE}", items=names))
    sampler: Callable[[tuple[str, ...]], None] = decorate(lambda values: None)
    return sampler


def _picker(index: int) -> Callable[[tuple[str, ...]], str]:
    return lambda values: values[index]


class Collector(uvm_component):
    """Saves the hits once its test has passed every check."""

    def report_phase(self) -> None:
        save(RunContext.current().folder)
