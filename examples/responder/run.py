"""Builds the example responder and runs the conformance kit on it.

Any other way to run cocotb will do as well: its test module is adapter.py, and its top `responder`.
"""

import argparse
import sys
from pathlib import Path

from goldwire_tb.launcher import Design, SimulationFailed, simulate, source_list

# In the order of bug_e in responder_pkg.sv.
BUGS = [
    "none",
    "icrc-skips-pad",
    "replay-closes-write",
    "ack-names-read",
    "msn-per-packet",
    "address-wraps",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bug", choices=BUGS, default="none", help="switch a planted bug on")
    parser.add_argument("--test", help="run only the tests that this regular expression finds")
    options = parser.parse_args()

    design = Design("responder", source_list(Path(__file__).resolve().with_name("responder.f")))
    plusargs = [f"+bug={BUGS.index(options.bug)}"]
    name = f"responder-{options.bug}"
    try:
        log = simulate(
            design, "adapter", tests=options.test, name=name, plusargs=plusargs, random_start=True
        ).log
        failure = None
    except SimulationFailed as error:
        log, failure = error.log, error
    table = log.parent / "conformance" / "report.txt"
    if table.exists():
        print(table.read_text(), end="")
    if failure:
        print(failure, file=sys.stderr)
    return 1 if failure else 0


if __name__ == "__main__":
    sys.exit(main())
