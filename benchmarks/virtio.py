"""The speed of the `fast` virtio back end, with the scoreboard on. Arguments pick cases by name."""

import json
import sys
from typing import NamedTuple

from benchmarks.verdict import report
from goldwire_tb.launcher import SimulationFailed, simulate
from goldwire_tb.virtio.env import virtio_design

FIGURES_FILE = "figures.json"


class Case(NamedTuple):
    """Frames flow both ways at once. The figure is the share of cycles that carry a beat."""

    name: str
    target: float | None = None
    frames: int = 800
    frame_bytes: int = 1500
    layout: str = "aligned"
    vnics: int = 1
    pairs: int = 1
    logs: bool = False


CASES = [
    Case("Aligned buffers", target=0.90),
    Case("Unaligned buffers", layout="unaligned"),
    Case("4 vNICs of 4 pairs", vnics=4, pairs=4),
    Case("Logging dirty pages", logs=True),
    Case("Indirect, 2 buffers", layout="indirect", frames=60),
    Case("64-byte frames", frame_bytes=64),
]


def measure(case: Case) -> bool:
    """Print the figures of both directions, and say whether they hold."""
    target = "none" if case.target is None else f"{case.target:.0%} or more"
    try:
        result = simulate(
            virtio_design("fast"),
            "benchmarks.virtio_bench",
            name=f"bench virtio {case.name}",
            settings={"case": case._asdict()},
        )
    except SimulationFailed as failure:
        print(failure, file=sys.stderr)
        return report(case.name, "failed", target, holds=False)
    verdicts = [
        report(f"{case.name}, {direction}", f"{share:.1%}", target, share >= (case.target or 0))
        for direction, share in json.loads((result.folder / FIGURES_FILE).read_text()).items()
    ]
    return all(verdicts)


def main() -> None:
    chosen = [case for case in CASES if all(part in case.name for part in sys.argv[1:])]
    if not chosen:
        sys.exit(f"no case's name contains {' and '.join(sys.argv[1:])}")
    verdicts = [measure(case) for case in chosen]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
