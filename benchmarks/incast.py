"""DCQCN's 8 to 1 incast in the model, with the published parameters. It also draws the plot."""

import sys
from pathlib import Path

from benchmarks.incast_plot import MS, draw
from benchmarks.verdict import report
from goldwire.switch import EcnMarking
from goldwire.verbs import Dcqcn
from goldwire_tb.incast import Figures, Incast
from tools import CHECKOUT

SENDERS, RATE_GBPS, PATH_MTU = 8, 40, 1024
SETTLED_NS, END_NS = 20 * MS, 60 * MS
KMAX_BYTES = EcnMarking().kmax_bytes


def judge(figures: Figures) -> list[bool]:
    used, fairness, queue = figures.utilisation, figures.jain_index, figures.queue_p99_bytes
    return [
        report("Utilisation, settled", f"{used:.1%}", "90% or more", used >= 0.9),
        report("Jain's index, settled", f"{fairness:.3f}", "0.95 or more", fairness >= 0.95),
        report("Queue, 99th percentile, settled", f"{queue:,} B", "under Kmax", queue < KMAX_BYTES),
    ]


def main(plot: Path) -> bool:
    dcqcn = Dcqcn(line_rate_gbps=RATE_GBPS)
    incast = Incast([None] * SENDERS, dcqcn, rate_gbps=RATE_GBPS, path_mtu=PATH_MTU)
    incast.run(SETTLED_NS)
    early_pauses = incast.switch.counters()["pauses_sent"]
    incast.run(END_NS - SETTLED_NS)
    incast.finish()

    plot.parent.mkdir(parents=True, exist_ok=True)
    plot.write_text(draw(incast, END_NS, KMAX_BYTES))
    print(f"The plot is {plot}")

    figures = incast.figures(SETTLED_NS, END_NS)
    pauses = incast.switch.counters()["pauses_sent"] - early_pauses
    drops = sum(incast.switch.drops().values())
    verdicts = [
        *judge(figures),
        report("Pauses, settled", str(pauses), "0", pauses == 0),
        report("Frames lost", str(drops), "0", drops == 0),
    ]
    return all(verdicts)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else CHECKOUT / "build" / "incast.svg"
    sys.exit(0 if main(path) else 1)
