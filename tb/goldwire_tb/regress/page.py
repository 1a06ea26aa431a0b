"""A regression as one HTML page."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from goldwire import markup
from goldwire.capture import CaptureReader
from goldwire.markup import Markup, element
from goldwire.text import counted
from goldwire_tb.regress.ladder import ladder
from goldwire_tb.regress.plan_sections import coverage_section, plan_section
from goldwire_tb.regress.results import Result, Run
from goldwire_tb.regress.summary import Summary

_CAPTURE = re.compile(r"^ *capture: +(.*\.pcap)(?:, frame (\d+))?$", re.MULTILINE)
_COLUMNS = ("Test", "Configuration", "Passed", "Failed", "Not run", "Frames compared", "Seconds")


def page(summary: Summary, evidence: Path) -> str:
    """`evidence` has a folder for each run that failed."""
    return markup.page("Goldwire regression", _sections(summary, evidence))


def _sections(summary: Summary, evidence: Path) -> Iterator[Markup]:
    yield element("h1", "Goldwire regression")
    yield markup.verdict(summary.totals, (), not (summary.failed or summary.not_run))
    if summary.groups:
        yield from markup.section("Failures", "Grouped by their first line, without its numbers.")
    for signature, failures in summary.groups.items():
        yield from _group(signature, failures, evidence)
    table = markup.table(_COLUMNS, _rows(summary))
    yield from markup.section("Results", "Each row sums its seeds.", table)
    yield from coverage_section(summary)
    yield from plan_section(summary)


def _group(signature: str, failures: list[Result], evidence: Path) -> Iterator[Markup]:
    quickest = min(failures, key=lambda failure: failure.seconds)
    yield element("h3", f"{counted(len(failures), 'run')}: {signature}", class_="bad")
    yield markup.note(f"The quickest is {quickest.run}, whose files are in failures/.")
    yield element("pre", quickest.failure or "")
    named = _CAPTURE.search(quickest.failure or "")
    if named and (capture := evidence / str(quickest.run) / Path(named[1]).name).is_file():
        culprit = int(named[2]) if named[2] else None
        if records := list(CaptureReader(capture)):
            yield markup.scrolling(ladder(records, culprit))
    commands = element("pre", "\n".join(failure.run.command for failure in failures))
    yield element("details", element("summary", "The command that repeats each"), commands)


def _rows(summary: Summary) -> Iterator[Markup]:
    by_test: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in summary.runs:
        by_test[run.test, run.config].append(run)
    for names, runs in by_test.items():
        results = [summary.results[run] for run in runs if run in summary.results]
        failed = sum(result.failure is not None for result in results)
        frames = sum(result.frames for result in results)
        seconds = round(sum(result.seconds for result in results))
        numbers = (len(results) - failed, failed, len(runs) - len(results), frames, seconds)
        yield markup.row([*names, *(f"{n:,}" for n in numbers)], "slow" if failed else None)
