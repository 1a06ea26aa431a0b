"""Holds the test plan to the tests that exist."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from goldwire_tb.plan import Entry, matching


@dataclass(frozen=True, kw_only=True)
class Inventory:
    """The names of what there is. CI runs the tests and the benches."""

    tests: Collection[str]
    rtl_tests: Collection[str]
    benches: Collection[str]
    proofs: Collection[str]
    points: Collection[str]


def gaps(plan: Sequence[Entry], inventory: Inventory) -> Iterator[str]:
    """Yield each way in which the plan and the inventory disagree."""
    for entry in plan:
        yield from (f"{entry.name}: {gap}" for gap in _entry_gaps(entry, inventory))
    for kind in ("benches", "proofs", "points"):
        planned = [pattern for entry in plan for pattern in getattr(entry, kind)]
        names = getattr(inventory, kind)
        for name in sorted(set(names).difference(matching(planned, names))):
            yield f"no entry has {name} among its {kind}"


def _entry_gaps(entry: Entry, inventory: Inventory) -> Iterator[str]:
    for kind in ("tests", "benches", "proofs", "points"):
        for pattern in getattr(entry, kind):
            if not matching([pattern], getattr(inventory, kind)):
                yield f"none of the {kind} is {pattern}"
    runs_on_rtl = bool(entry.benches or matching(entry.tests, inventory.rtl_tests))
    if not (entry.tests or entry.benches):
        yield "it has no test"
    elif not runs_on_rtl and not entry.model_only:
        yield "no test runs on the RTL, and model_only gives no reason"
    elif runs_on_rtl and entry.model_only:
        yield "it is model_only, but a test runs on the RTL"
