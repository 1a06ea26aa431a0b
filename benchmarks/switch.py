"""The `fast` switch's beat rate while it inserts telemetry into every frame."""

import json
import sys

from benchmarks.flow import BEAT_RATE_TARGET
from benchmarks.flow_traffic import FIGURES_FILE
from benchmarks.verdict import report
from goldwire_tb.launcher import simulate
from goldwire_tb.switch.design import switch_design


def main() -> None:
    print("simulating the fast RTL", file=sys.stderr)
    result = simulate(
        switch_design("fast"), "benchmarks.switch_bench", sim_limit_us=100_000, wall_limit_s=3600
    )
    verdicts, target = [], f"{BEAT_RATE_TARGET:.0%} or more"
    for case, figures in json.loads((result.folder / FIGURES_FILE).read_text()).items():
        latency = figures.pop("latency")
        for lengths, rate in figures.items():
            holds = rate >= BEAT_RATE_TARGET
            verdicts.append(report(f"{case}, {lengths}", f"{rate:.1%}", target, holds))
        print(f"{case}: a frame of 64 bytes leaves after {latency} cycles")
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
