"""The parts of a regression's page that hold its runs to the coverage points and the test plan."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from goldwire import markup
from goldwire.markup import Markup, element
from goldwire.text import counted
from goldwire_tb.coverage import missed, planned
from goldwire_tb.plan import Entry, matching, read_plan
from goldwire_tb.regress.summary import Summary

_COVERAGE_REMARK = (
    "Of the runs that passed. Some bins need the directed tests, which make coverage adds, with "
    "the coverage of lines."
)
_PLAN_REMARK = "A regression runs the benches, and leaves the rest to make test and make formal."
_PLAN_COLUMNS = ("Entry", "Rule", "Benches", "Bins hit", "Tests and proofs")


def coverage_section(summary: Summary) -> Iterator[Markup]:
    bins, holes = planned(), missed(summary.hits)
    rows = (markup.row([point, _share([point], bins, holes)]) for point in bins)
    table = markup.table(("Point", "Bins hit"), rows)
    yield from markup.section("Functional coverage", _COVERAGE_REMARK, table)
    for point, names in holes.items():
        if names:
            yield _folded(f"{point}: {counted(len(names), 'bin')} not hit", names)


def plan_section(summary: Summary) -> Iterator[Markup]:
    yield from markup.section("Test plan", _PLAN_REMARK)
    bins, holes = planned(), missed(summary.hits)
    for area, entries in groupby(read_plan(), lambda entry: entry.area):
        rows = []
        for entry in entries:
            verdict, has_failed = _bench_verdict(entry, summary)
            share = _share(matching(entry.points, bins), bins, holes)
            others = [*entry.tests, *(f"proof {name}" for name in entry.proofs)]
            cells = [entry.name, entry.rule, verdict, share, _folded(str(len(others)), others)]
            rows.append(markup.row(cells, "prose slow" if has_failed else "prose"))
        yield element("h3", area)
        yield markup.table(_PLAN_COLUMNS, rows)


def _bench_verdict(entry: Entry, summary: Summary) -> tuple[str, bool]:
    if not entry.benches:
        return "", False
    results = [each for run, each in summary.results.items() if matching(entry.benches, [run.test])]
    if not results:
        return "not run", False
    failed = sum(result.failure is not None for result in results)
    return f"{failed} of {len(results)} failed" if failed else f"{len(results)} passed", failed > 0


def _share(
    points: Sequence[str], bins: Mapping[str, Sequence[str]], holes: Mapping[str, Sequence[str]]
) -> str:
    total = sum(len(bins[point]) for point in points)
    hit = total - sum(len(holes[point]) for point in points)
    return f"{hit:,} of {total:,}" if points else ""


def _folded(heading: str, lines: Sequence[str]) -> Markup:
    return element("details", element("summary", heading), element("pre", "\n".join(lines)))
