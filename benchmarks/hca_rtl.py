"""The speed of the `fast` HCA in cycles, with the scoreboard on. Arguments pick figures by name."""

import sys
from typing import Any, NamedTuple

from benchmarks.verdict import report
from goldwire_tb.envs.hca import hca_design
from goldwire_tb.launcher import SimulationFailed, simulate

FIGURE_FILE = "figure.txt"
_BYTES_PER_CYCLE, _CYCLES = "bytes/cycle", "cycles"


class Figure(NamedTuple):
    name: str
    test: str
    settings: dict[str, Any]
    unit: str
    target: float | None


def _bandwidth(opcode: str, qps: int) -> Figure:
    name = f"Long {opcode.removeprefix('RDMA_')}, {qps} QP, each way"
    settings = {"opcode": opcode, "qps": qps, "messages": 256}
    return Figure(name, "Bandwidth", settings, _BYTES_PER_CYCLE, 59)


def _goodput(loss: float) -> Figure:
    settings = {"loss": loss, "messages": 2000}
    return Figure(f"Goodput at {loss:.1%} loss", "Goodput", settings, _BYTES_PER_CYCLE, None)


FIGURES = [
    *(
        _bandwidth(opcode, qps)
        for opcode in ("RDMA_WRITE", "SEND", "RDMA_READ")
        for qps in (1, 256)
    ),
    Figure("8-byte WRITE sent, 16 QP", "SmallWritesSent", {"qps": 16}, _CYCLES, 4),
    Figure("8-byte WRITE sent, 1 QP", "SmallWritesSent", {"qps": 1}, _CYCLES, 6),
    Figure("8-byte WRITE received, 16 QP", "SmallWritesReceived", {"qps": 16}, _CYCLES, 4),
    Figure("8-byte WRITE received, 1 QP", "SmallWritesReceived", {"qps": 1}, _CYCLES, 4),
    Figure("Latency, WRITE to ACK", "AckLatency", {}, _CYCLES, 64),
    Figure("Latency, doorbell to first beat", "DoorbellLatency", {}, _CYCLES, 64),
    _goodput(0.001),
    _goodput(0.01),
]


def measure(figure: Figure) -> bool:
    """Print the figure beside its target, and say whether it holds."""
    higher_is_better = figure.unit == _BYTES_PER_CYCLE
    target = "none"
    if figure.target is not None:
        target = f"{figure.target} or {'more' if higher_is_better else 'less'}"
    try:
        result = simulate(
            hca_design("fast"),
            "benchmarks.hca_rtl_tests",
            tests=rf"\.{figure.test}$",
            name=f"bench {figure.name}",
            settings=figure.settings,
        )
    except SimulationFailed as failure:
        print(failure, file=sys.stderr)
        return report(figure.name, "failed", target, holds=False)
    value = round(float((result.folder / FIGURE_FILE).read_text()), 2)
    limit = value if figure.target is None else figure.target
    holds = value >= limit if higher_is_better else value <= limit
    return report(f"{figure.name} ({figure.unit})", f"{value:g}", target, holds)


def main() -> None:
    chosen = [figure for figure in FIGURES if all(part in figure.name for part in sys.argv[1:])]
    if not chosen:
        sys.exit(f"no figure's name contains {' and '.join(sys.argv[1:])}")
    verdicts = [measure(figure) for figure in chosen]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
