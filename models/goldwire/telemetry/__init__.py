"""In-band Path Telemetry: probes, inline records and reports. docs/ipt.md gives every bit.

Only the names in `__all__` are public. Those imported as `X as X` serve Goldwire's own packages.
"""

from goldwire.telemetry.block import BASE_SIZE as BASE_SIZE
from goldwire.telemetry.block import DEFAULT_MARKER, Block, MalformedTelemetry
from goldwire.telemetry.block import MAX_HOPS as MAX_HOPS
from goldwire.telemetry.codec import (
    add_hop,
    escape,
    insert_inline,
    make_probe,
    read_block,
    restore,
)
from goldwire.telemetry.hop import FULL_UTILISATION as FULL_UTILISATION
from goldwire.telemetry.hop import HOP_SIZE as HOP_SIZE
from goldwire.telemetry.hop import Hop
from goldwire.telemetry.report import Report, ReportRoute, parse_report, wrap_report

__all__ = [
    "DEFAULT_MARKER",
    "Block",
    "Hop",
    "MalformedTelemetry",
    "Report",
    "ReportRoute",
    "add_hop",
    "escape",
    "insert_inline",
    "make_probe",
    "parse_report",
    "read_block",
    "restore",
    "wrap_report",
]
