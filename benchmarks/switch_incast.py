"""DCQCN's 4 to 1 incast through the RTL switch, with one RTL sender. Both scoreboards are on."""

import sys

from benchmarks.incast import judge
from benchmarks.incast_plot import MS
from benchmarks.verdict import report
from goldwire_tb.incast import QUICK_DCQCN, STEEP_MARKING, Incast
from goldwire_tb.rtl_device import RtlDevice, RtlSwitch

RATE_GBPS = 10
SETTLED_NS, END_NS = 6 * MS, 12 * MS


def main() -> bool:
    with RtlSwitch(1) as switch, RtlDevice() as device:
        devices = [device, None, None, None]
        incast = Incast(
            devices, QUICK_DCQCN, rate_gbps=RATE_GBPS, switch=switch, queue=STEEP_MARKING
        )
        for done in range(END_NS // MS):
            print(f"simulating millisecond {done + 1} of {END_NS // MS}", file=sys.stderr)
            incast.run(MS)
        incast.finish()
        figures, drops = incast.figures(SETTLED_NS, END_NS), sum(switch.drops().values())
    rtl, *models = (f"{rate:.2f}" for rate in figures.rates_gbps)
    print(f"Gb/s, settled: {rtl} from the RTL, and {', '.join(models)} from the models")
    verdicts = [*judge(figures), report("Frames lost", str(drops), "0", drops == 0)]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
