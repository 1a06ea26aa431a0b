"""`goldwire check` against tshark on one capture, and its memory on one ten times as long."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.verdict import report
from goldwire.capture import write_pcap
from goldwire.wire import ACK_WITHOUT_CREDITS, Aeth, Encoder, Framing, Opcode, Packet, Reth, Route

PACKETS = 200_000
CONNECTIONS = 8
PATH_MTU = 1024
RUNS = 3
SPEED_UP = 2.0
MEMORY_LIMIT_MB = 150
#: Peak memory counts as the same within this ratio.
MEMORY_GROWTH = 1.1

TSHARK_FIELDS = (
    "frame.number",
    *(f"infiniband.bth.{name}" for name in ("opcode", "destqp", "psn")),
)
WRITE = (Opcode.WRITE_FIRST, Opcode.WRITE_MIDDLE, Opcode.WRITE_MIDDLE, Opcode.WRITE_LAST)
READ_REPLY = (Opcode.READ_RESPONSE_FIRST, Opcode.READ_RESPONSE_LAST)


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: float


def connection(number: int) -> Iterator[bytes]:
    """Yield rounds of a 4 KiB WRITE, a 64-byte SEND and a 2 KiB READ, with their responses."""
    hosts, macs = (bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2])), (b"\2host1", b"\2host2")
    port, qp = 0xC000 + number, 100 + number
    ask = Encoder(Route(Framing.ROCE_V2_IPV4, *hosts, *macs, src_port=port)).encode
    answer = Encoder(Route(Framing.ROCE_V2_IPV4, *hosts[::-1], *macs[::-1], src_port=port)).encode
    payload = bytes(range(256)) * (PATH_MTU // 256)
    for round_number in count():
        psn, msn = (number << 20) + 7 * round_number, 3 * round_number
        for index, opcode in enumerate(WRITE):
            reth = None if index else Reth(0x1000, 1, len(WRITE) * PATH_MTU)
            yield ask(Packet(opcode, qp, psn + index, payload, reth=reth))
        yield answer(
            Packet(Opcode.ACKNOWLEDGE, qp, psn + 3, aeth=Aeth(ACK_WITHOUT_CREDITS, msn + 1))
        )
        yield ask(Packet(Opcode.SEND_ONLY, qp, psn + 4, payload[:64]))
        yield answer(
            Packet(Opcode.ACKNOWLEDGE, qp, psn + 4, aeth=Aeth(ACK_WITHOUT_CREDITS, msn + 2))
        )
        yield ask(Packet(Opcode.READ_REQUEST, qp, psn + 5, reth=Reth(0x1000, 1, 2 * PATH_MTU)))
        for index, opcode in enumerate(READ_REPLY):
            aeth = Aeth(ACK_WITHOUT_CREDITS, msn + 3)
            yield answer(Packet(opcode, qp, psn + 5 + index, payload, aeth=aeth))


def write_capture(path: Path, packets: int) -> None:
    turns = zip(*(connection(number) for number in range(CONNECTIONS)), strict=False)
    frames = (frame for turn in turns for frame in turn)
    write_pcap(path, zip(count(step=500), islice(frames, packets)))


def cost_of(command: list[str]) -> Cost:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed with status {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> bool:
    if not shutil.which("tshark"):
        sys.exit("tshark is missing: install Wireshark's command-line tools (package tshark)")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "traffic.pcap"
        goldwire = [str(Path(sys.executable).with_name("goldwire")), "check", str(path)]
        tshark = ["tshark", "-n", "-r", str(path), "-Tfields", *(f"-e{f}" for f in TSHARK_FIELDS)]
        write_capture(path, PACKETS)
        runs = [(cost_of(goldwire), cost_of(tshark)) for _ in range(RUNS)]
        ours, theirs = (min(costs) for costs in zip(*runs, strict=True))
        write_capture(path, 10 * PACKETS)
        long = cost_of(goldwire)

    for name, cost in (("goldwire check", ours), ("tshark -T fields", theirs)):
        print(f"{name}: {PACKETS / cost.cpu_seconds:,.0f} packets/s, {cost.peak_mb:.0f} MB")
    speed_up, growth = theirs.cpu_seconds / ours.cpu_seconds, long.peak_mb / ours.peak_mb
    verdicts = [
        report(
            "packets/s, against tshark", f"{speed_up:.2f}x", f">= {SPEED_UP}x", speed_up >= SPEED_UP
        ),
        report(
            f"peak memory at {10 * PACKETS:,} packets",
            f"{long.peak_mb:.0f} MB",
            f"< {MEMORY_LIMIT_MB} MB",
            long.peak_mb < MEMORY_LIMIT_MB,
        ),
        report(
            f"the same, against {PACKETS:,}",
            f"{growth:.2f}x",
            f"<= {MEMORY_GROWTH}x",
            growth <= MEMORY_GROWTH,
        ),
    ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
