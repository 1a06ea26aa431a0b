"""The golden model's speed: against scapy, over many QPs, and in memory over a million packets.

Every WRITE is one packet of 1 KiB, posted through the verbs API, with its own ACK and completion.
A stream has one WRITE in flight on each of 16 QPs, so that no ACK is saved by coalescing.
Times are the process's CPU time. The kinds of work take turns, and each keeps its best round.
"""

import resource
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle, islice

from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether

from benchmarks.verdict import report
from goldwire.fabric import Fabric
from goldwire.verbs import Access, SendWR, WcStatus, WrOpcode, connect_qps
from goldwire.wire import ICRC_SIZE, Opcode
from goldwire_tb.layers import RETH, rocev2, transport

PAYLOAD = bytes(range(256)) * 4
IN_FLIGHT = 16
MANY_QPS = 10_000
ROUNDS = 50
WRITES_PER_ROUND = 2000
SCAPY_PACKETS_PER_ROUND = 80
SOAK_PACKETS = 1_000_000
WARM_UP_PACKETS = 100_000

SPEED_UP_TARGET = 25
SCALING_TARGET = 1.5
GROWTH_TARGET_KIB = 1024


class Writer:
    """Two models. The first writes to the second, on each of its QPs in turn."""

    def __init__(self, qp_count: int) -> None:
        fabric = Fabric()
        first, self._second = fabric.add_host("192.0.2.1"), fabric.add_host("192.0.2.2")
        fabric.link(first, self._second)
        self._source = first.pd.reg_mr(PAYLOAD).sge()
        self._sink = self._second.pd.reg_mr(len(PAYLOAD), Access.LOCAL_WRITE | Access.REMOTE_WRITE)
        cqs = [first.create_cq(), self._second.create_cq()]
        qps = []
        for _ in range(qp_count):
            ours, theirs = (
                cq.context.pd.create_qp(send_cq=cq, recv_cq=cq, max_send_wr=IN_FLIGHT) for cq in cqs
            )
            connect_qps(ours, theirs)
            qps.append(ours)
        self._cq = cqs[0]
        self._qps = cycle(qps)

    def write(self, count: int, *, in_flight: int) -> None:
        """Wait for completions after every `in_flight` WRITEs."""
        acks_before = self._second.query_counters()["sent_pkts"]
        opcode, address, rkey = WrOpcode.RDMA_WRITE, self._sink.addr, self._sink.rkey
        for _ in range(count // in_flight):
            for qp in islice(self._qps, in_flight):
                qp.post_send(
                    SendWR(opcode=opcode, sg_list=[self._source], remote_addr=address, rkey=rkey)
                )
            for completion in self._cq.wait(in_flight):
                if completion.status != WcStatus.SUCCESS:
                    sys.exit(f"a WRITE failed: {completion}")
        acks = self._second.query_counters()["sent_pkts"] - acks_before
        if self._sink.read() != PAYLOAD or acks != count:
            sys.exit(f"{count} WRITEs drew {acks} ACKs, or their data is wrong")


def scapy_builds_and_verifies(count: int) -> None:
    for psn in range(count):
        headers = rocev2("02:00:00:00:00:01", "02:00:00:00:00:02", "192.0.2.1", "192.0.2.2")
        reth = RETH(va=0x7F00_0000_0000, rkey=0x100, dlen=len(PAYLOAD))
        write = transport(Opcode.WRITE_ONLY, reth, payload=PAYLOAD, dqpn=0x11, psn=psn, ackreq=1)
        frame = bytes(headers / write)
        if Ether(frame)[BTH].compute_icrc(None) != frame[-ICRC_SIZE:]:
            sys.exit("scapy does not accept its own ICRC")


def microseconds_per_packet(
    works: Mapping[str, tuple[Callable[[int], None], int]],
) -> dict[str, float]:
    best = dict.fromkeys(works, float("inf"))
    for _ in range(ROUNDS):
        for name, (work, count) in works.items():
            started = time.process_time()
            work(count)
            best[name] = min(best[name], (time.process_time() - started) / count * 1e6)
    return best


def memory_growth_kib() -> int:
    """Return how far the peak resident size rises after the warm-up."""
    writer = Writer(IN_FLIGHT)
    peaks = []
    for count in (WARM_UP_PACKETS, SOAK_PACKETS):
        writer.write(count, in_flight=IN_FLIGHT)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return peaks[1] - peaks[0]


def writes(qp_count: int, in_flight: int) -> tuple[Callable[[int], None], int]:
    return partial(Writer(qp_count).write, in_flight=in_flight), WRITES_PER_ROUND


def report_speed_up(name: str, speed_up: float) -> bool:
    is_met = speed_up >= SPEED_UP_TARGET
    return report(name, f"{speed_up:.1f} x", f"{SPEED_UP_TARGET} x or more", is_met)


def main() -> None:
    print(f"sending {WARM_UP_PACKETS + SOAK_PACKETS:,} packets", file=sys.stderr)
    growth = memory_growth_kib()  # first, while nothing larger has set the peak
    print(f"connecting {MANY_QPS:,} QPs, and timing", file=sys.stderr)
    cost = microseconds_per_packet(
        {
            "Scapy builds and verifies": (scapy_builds_and_verifies, SCAPY_PACKETS_PER_ROUND),
            "A stream": writes(IN_FLIGHT, IN_FLIGHT),
            "One at a time on 1 QP": writes(1, 1),
            f"One at a time over {MANY_QPS:,} QPs": writes(MANY_QPS, 1),
        }
    )
    for name, microseconds in cost.items():
        print(f"{name + ', per packet':<46}{microseconds:>9.1f} us")
    scapy, stream, one_qp, many_qps = cost.values()
    scaling = many_qps / one_qp
    verdicts = [
        report_speed_up("A stream against scapy", scapy / stream),
        report_speed_up("One at a time against scapy", scapy / one_qp),
        report(
            f"Cost with {MANY_QPS:,} QPs against one",
            f"{scaling:.2f} x",
            f"{SCALING_TARGET} x or less",
            scaling <= SCALING_TARGET,
        ),
        report(
            f"Memory growth over {SOAK_PACKETS:,} packets",
            f"{growth} KiB",
            f"under {GROWTH_TARGET_KIB} KiB",
            growth < GROWTH_TARGET_KIB,
        ),
    ]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
