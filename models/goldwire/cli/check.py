"""`goldwire check`: says which rule a capture breaks, and where."""

import gc
import sys
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import click

from goldwire.capture import CaptureReader
from goldwire.check import Checker, Finding, Severity
from goldwire.check.findings import Rule
from goldwire.check.report import JsonReport, TextReport
from goldwire.cli.output import print_lines
from goldwire.cli.progress import with_progress

_VIOLATION_FOUND = 1
_OBJECTS_PER_COLLECTION = 100_000
_SPOOL_IN_MEMORY = 1 << 20

_EXAMPLES = """\b
Examples:
  goldwire check roce.pcap
  goldwire check --json roce.pcapng.gz
  tcpdump -i eth0 -c 10000 -w - udp port 4791 | goldwire check -

Exit status: 0 no violation, 1 at least one violation, 2 the file cannot be used.
"""


@click.command(epilog=_EXAMPLES, short_help="Say which RoCE rule a capture breaks, and where.")
@click.argument("capture")
@click.option("--json", "as_json", is_flag=True, help="Print every finding as JSON, not as text.")
def check(capture: str, as_json: bool) -> None:
    """Say which RoCE or InfiniBand rule a capture breaks, and at which frame.

    CAPTURE is a pcap, pcapng or ERF file, gzipped or not, or - for standard input.
    """
    # The checker keeps many small objects and makes no cycles, so collecting is mostly wasted time.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    reader, checker = CaptureReader(capture), Checker()
    is_violated = False
    with SpooledTemporaryFile(_SPOOL_IN_MEMORY, "w+") as spool:
        report = JsonReport(spool) if as_json else TextReport()
        for finding in _findings(reader, checker):
            report.add(finding)
            is_violated |= finding.severity is Severity.VIOLATION
        print_lines(report.lines(click.format_filename(reader.name), checker))
    if is_violated:
        sys.exit(_VIOLATION_FOUND)


def _findings(reader: CaptureReader, checker: Checker) -> Iterator[Finding]:
    for record in with_progress(reader):
        if findings := checker.feed_record(record):
            yield from findings
    yield from checker.finish()
    if reader.cut_off:
        yield Rule.FILE_CUT_OFF.at(max(checker.frames, 1), f"{reader.cut_off}; those were judged")
