"""Draws mutants by seed: every site is as likely as any other, and so is each of its faults."""

import random
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from pyslang.ast import Compilation
from pyslang.driver import Driver

from goldwire.errors import InputError
from tools.designs import NamedDesign
from tools.mutants.mutant import Mutant
from tools.mutants.sites import SiteFinder
from tools.mutants.weave import SWITCH_PACKAGE, weave_files

Sites = Sequence[Sequence[Mutant]]


def find_sites(designs: Sequence[NamedDesign], root: Path) -> Sites:
    finder = SiteFinder(root)
    for design in designs:
        _driver, compilation = _elaborate(design, design.sources, "-DSYNTHESIS")
        finder.search(compilation)
    return finder.sites()


def draw(
    sites: Sites, seed: int, count: int, compiles: Callable[[Sequence[Mutant]], bool]
) -> tuple[list[Mutant], list[Mutant]]:
    """Return `count` mutants that compile, and those that were passed over since they do not."""
    candidates = _shuffled(sites, seed)
    drawn: list[Mutant] = []
    refused: list[Mutant] = []
    while len(drawn) < count:
        more = list(islice(candidates, count - len(drawn)))
        if not more:
            raise InputError(f"cannot draw {count} mutants: the RTL has room for {len(drawn)}")
        refused += _refused(more, compiles)
        drawn += [mutant for mutant in more if mutant not in refused]
    return drawn, refused


def all_compile(mutants: Sequence[Mutant], designs: Sequence[NamedDesign], root: Path) -> bool:
    """Whether slang accepts each mutant in the first of `designs` that has its file."""
    with tempfile.TemporaryDirectory() as folder:
        woven = weave_files(dict(enumerate(mutants)), root, Path(folder))
        untried = set(woven)
        for design in designs:
            own = [str(source) for source in design.sources]
            if untried.isdisjoint(own):
                continue
            untried.difference_update(own)
            sources = [SWITCH_PACKAGE, *(Path(woven.get(each, each)) for each in own)]
            _driver, compilation = _elaborate(design, sources)
            if any(diagnostic.isError() for diagnostic in compilation.getAllDiagnostics()):
                return False
    return True


def _shuffled(sites: Sites, seed: int) -> Iterator[Mutant]:
    rng = random.Random(seed)
    return (rng.choice(site) for site in rng.sample(sites, len(sites)))


def _refused(
    mutants: Sequence[Mutant], compiles: Callable[[Sequence[Mutant]], bool]
) -> list[Mutant]:
    if compiles(mutants):
        return []
    if len(mutants) == 1:
        return list(mutants)
    half = len(mutants) // 2
    return _refused(mutants[:half], compiles) + _refused(mutants[half:], compiles)


def _elaborate(
    design: NamedDesign, sources: Sequence[Path], *flags: str
) -> tuple[Driver, Compilation]:
    driver = Driver()
    driver.addStandardArgs()
    words = ["slang", *flags, "--top", design.top, *design.overrides, *map(str, sources)]
    if not (driver.parseCommandLine(shlex.join(words)) and driver.processOptions()):
        raise InputError(f"slang refused the options of {design}")
    driver.parseAllSources()
    return driver, driver.createCompilation()
