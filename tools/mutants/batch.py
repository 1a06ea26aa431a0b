"""The mutants of two seeds, woven into one copy of the RTL so that they share its builds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from goldwire_tb.launcher.instrumentation import Instrumentation
from tools.designs import NamedDesign
from tools.mutants.draw import all_compile, draw, find_sites
from tools.mutants.mutant import Mutant
from tools.mutants.weave import SWITCH_CODE, SWITCH_PACKAGE, weave_files


@dataclass(frozen=True)
class Batch:
    #: Holds the woven sources and the results. Its name changes with the RTL and the mutants.
    folder: Path
    instrumentation: Instrumentation
    #: The mutants of both seeds, by the numbers that switch them on.
    woven: dict[int, Mutant]
    #: Those of the seed that was asked for.
    mutants: dict[int, Mutant]
    #: How many more that seed drew, which do not compile.
    refused: int
    sites: int


def prepare(
    designs: Sequence[NamedDesign], root: Path, work: Path, *, seed: int, count: int
) -> Batch:
    """Draw from the RTL under `root`, for `seed` and for the other of its pair, into `work`."""
    sites = find_sites(designs, root)
    compiles = partial(all_compile, designs=designs, root=root)
    even = seed - seed % 2
    draws = {each: draw(sites, each, count, compiles) for each in (even, even + 1)}
    woven = dict(enumerate(sorted({*draws[even][0], *draws[even + 1][0]})))

    digest = hashlib.sha256(repr(woven).encode())
    for source in sorted(root.rglob("*.*")):
        digest.update(source.read_bytes())
    folder = work / f"seeds-{even}-{even + 1}-{digest.hexdigest()[:12]}"
    instrumentation = Instrumentation(
        substitutes=weave_files(woven, root, folder / "rtl"),
        preamble=[str(SWITCH_PACKAGE), str(SWITCH_CODE)],
    )
    drawn, refused = draws[seed]
    own = {number: mutant for number, mutant in woven.items() if mutant in drawn}
    return Batch(folder, instrumentation, woven, own, len(refused), len(sites))
