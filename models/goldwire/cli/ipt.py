"""`goldwire ipt`: the collector, which says where the flows in a capture of reports are delayed."""

import gc
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from goldwire.capture import CaptureReader
from goldwire.cli.output import print_lines
from goldwire.cli.progress import with_progress
from goldwire.errors import InputError

if TYPE_CHECKING:
    from goldwire.telemetry.collector.analysis import Analysis

_LIMIT_EXCEEDED = 1
_OBJECTS_PER_COLLECTION = 100_000
_DURATION = re.compile(r"(\d{1,20}(?:\.\d{0,9})?|\.\d{1,9}) ?([a-zµμ]*)")
_UNITS_NS = {"": 1, "ns": 1, "us": 1000, "µs": 1000, "μs": 1000, "ms": 10**6, "s": 10**9}
_MARKER = re.compile(r"(0x)?[0-9a-f]{1,16}", re.IGNORECASE)

_EXAMPLES = """\b
Examples:
  goldwire ipt reports.pcap
  goldwire ipt reports.pcap --max-latency 5us --html reports.html
  tcpdump -i eth0 -c 10000 -w - proto gre | goldwire ipt --json -

Exit status: 0 fine, 1 a hop exceeds --max-latency, 2 the file cannot be used.
"""


@click.command(epilog=_EXAMPLES, short_help="Name the slow hop in a capture of telemetry reports.")
@click.argument("capture")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON, not as text.")
@click.option(
    "--html",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Also write one page with the topology and plots.",
)
@click.option(
    "--max-latency",
    metavar="TIME",
    help="Fail if any hop's p99 latency exceeds this: 800ns, 2.5us, 1ms. No unit means ns.",
)
@click.option("--marker", metavar="HEX", help="Read only the reports of this domain.")
def ipt(
    capture: str, as_json: bool, html: Path | None, max_latency: str | None, marker: str | None
) -> None:
    """Show the paths in a capture of telemetry reports, and name the hop that is slow.

    CAPTURE is a pcap, pcapng or ERF file, gzipped or not, or - for standard input.
    """
    # Imported late, so that the other commands start no slower for it.
    from goldwire.telemetry.collector import as_json as json_form
    from goldwire.telemetry.collector import as_page, as_text

    if html and capture != "-" and _is_same_file(html, Path(capture)):
        raise InputError(f"--html {html}: that is the capture, and would be overwritten")
    reader = CaptureReader(capture)
    analysis = _collect(
        reader,
        None if marker is None else _parse_marker(marker),
        None if max_latency is None else _parse_duration(max_latency),
    )
    name = click.format_filename(reader.name)
    if html:
        _write(html, as_page.page(name, analysis))
    if as_json:
        print_lines([json.dumps(json_form.document(analysis), indent=2)])
    else:
        print_lines(as_text.lines(name, analysis))
    if analysis.over_limit:
        sys.exit(_LIMIT_EXCEEDED)


def _collect(reader: CaptureReader, marker: int | None, max_latency_ns: int | None) -> "Analysis":
    from goldwire.telemetry.collector.analysis import analyse
    from goldwire.telemetry.collector.intake import Intake

    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    intake = Intake(marker)
    for record in with_progress(reader):
        intake.feed(record)
    if intake.first_damage and not intake.flows:
        raise InputError(f"{reader.name}: no report can be read; {intake.first_damage}")
    analysis = analyse(intake, max_latency_ns=max_latency_ns, cut_off=reader.cut_off)
    if max_latency_ns is not None and not any(hop.latency_ns for hop in analysis.hops):
        cause = "no report has a hop latency" if analysis.reports else "no IPT reports"
        raise InputError(f"{reader.name}: {cause}, so --max-latency has nothing to judge")
    return analysis


def _parse_duration(text: str) -> int:
    match = _DURATION.fullmatch(text.strip().lower())
    if match is None or match[2] not in _UNITS_NS:
        raise InputError(f"--max-latency {text}: not a time such as 800ns, 2.5us or 1ms")
    return round(float(match[1]) * _UNITS_NS[match[2]])


def _parse_marker(text: str) -> int:
    if not _MARKER.fullmatch(text):
        raise InputError(f"--marker {text}: not a number of up to 16 hexadecimal digits")
    return int(text, 16)


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
