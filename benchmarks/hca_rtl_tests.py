"""The cocotb tests behind `benchmarks.hca_rtl`. Each leaves its figure in the run's folder."""

from collections.abc import Sequence
from functools import partial

import pyuvm

from benchmarks.hca_rtl import FIGURE_FILE
from goldwire.fabric import Host
from goldwire.regs.hca import SEND_DOORBELL
from goldwire.verbs import (
    MR,
    QP,
    Context,
    RecvWR,
    SendFlags,
    SendWR,
    WcStatus,
    WrOpcode,
    connect_qps,
)
from goldwire.wire import decode
from goldwire_tb.agents import Frame, MemoryWrite, RegisterAccess
from goldwire_tb.envs.hca_device import BUSY_CYCLE_NS
from goldwire_tb.envs.hca_test import HcaTest
from goldwire_tb.launcher import RunContext
from goldwire_tb.sequences.hca_endpoint import FULL_ACCESS

_MTU = 4096
_MESSAGE_BYTES = 16 * 1024
_QUEUE_DEPTH = 2048
_SIGNAL_EVERY = 16
_PATIENT_TIMEOUT = 18
_EDGE_SHARE = 0.15  # of a run's span, left out at each end as ramp-up and ramp-down
_LINE_RATE_GBPS = 512 / BUSY_CYCLE_NS

Series = Sequence[tuple[int, int]]  # (cycle, amount)


def steady_rates(*all_series: Series) -> list[float]:
    """The amount per cycle of each series, over the middle of the time that they share."""
    start = max(series[0][0] for series in all_series)
    end = min(series[-1][0] for series in all_series)
    edge = _EDGE_SHARE * (end - start)
    rates = []
    for series in all_series:
        inside = [point for point in series if start + edge <= point[0] <= end - edge]
        rates.append(sum(amount for _, amount in inside[1:]) / (inside[-1][0] - inside[0][0]))
    return rates


class Measurement(HcaTest):
    """The RTL and a model on a link, with no stalls and memory of a fixed latency."""

    under_pressure = False
    clean_link = True
    memory_latency = 200

    def measure(self) -> float:
        raise AssertionError("a measurement says what it measures")

    def program(self) -> None:
        self.rtl = self.fabric.add_host("192.0.2.1", device=self.device)
        self.model = self.fabric.add_host("192.0.2.2")
        self.cqs = {host: host.create_cq(8 * _QUEUE_DEPTH) for host in (self.rtl, self.model)}
        self.sources: dict[Context, MR] = {host: self._region(host) for host in self.cqs}
        self.targets: dict[Context, MR] = {host: self._region(host) for host in self.cqs}
        self.frames_in: list[Frame] = []
        self.frames_out: list[Frame] = []
        self.writes: list[MemoryWrite] = []
        self.env.rx.subscribe(self.frames_in.append)
        self.env.tx.subscribe(self.frames_out.append)
        self.env.dma.subscribe(self.writes.append)
        self.env.dma.set_latency(self.memory_latency, self.memory_latency)
        figure = self.measure()
        (RunContext.current().folder / FIGURE_FILE).write_text(str(figure))

    def _region(self, host: Host) -> MR:
        """The driver scatters a buffer's pages; the odd address makes each packet span two."""
        data = self.random.randbytes(4 * _MESSAGE_BYTES)
        return host.pd.reg_mr(data, FULL_ACCESS, addr=self.random.getrandbits(40) | 1)

    def connect(self, count: int, *, timeout: int = _PATIENT_TIMEOUT) -> list[tuple[QP, QP]]:
        depth = max(_QUEUE_DEPTH // count, 1)
        pairs = []
        for _ in range(count):
            first, second = (
                host.pd.create_qp(send_cq=cq, recv_cq=cq, max_send_wr=depth, max_recv_wr=depth)
                for host, cq in self.cqs.items()
            )
            connect_qps(first, second, path_mtu=_MTU, qp_access_flags=FULL_ACCESS, timeout=timeout)
            pairs.append((first, second))
        return pairs

    def post_long(self, qp: QP, peer: QP, opcode: WrOpcode, count: int) -> int:
        """Post `count` messages, and return how many completions the peer gets for them."""
        local, remote = self.sources[qp.context], self.targets[peer.context]
        if opcode == WrOpcode.RDMA_READ:
            local, remote = self.targets[qp.context], self.sources[peer.context]
        receives = count if opcode == WrOpcode.SEND else 0
        if receives:
            peer.post_recv([RecvWR(sg_list=[remote.sge(_MESSAGE_BYTES)])] * receives)
        entries = [local.sge(_MESSAGE_BYTES)]
        request = SendWR(opcode=opcode, sg_list=entries, remote_addr=remote.addr, rkey=remote.rkey)
        qp.post_send([request] * count)
        return receives

    def post_small(self, qp: QP, peer: QP, count: int) -> None:
        """Post 8-byte inline WRITEs, of which the last and one in 16 are signalled."""
        target = self.targets[peer.context]
        write = partial(
            SendWR,
            opcode=WrOpcode.RDMA_WRITE,
            inline_data=bytes(8),
            remote_addr=target.addr,
            rkey=target.rkey,
        )
        flags = [SendFlags.SIGNALED if left % _SIGNAL_EVERY == 0 else 0 for left in range(count)]
        qp.post_send([write(send_flags=flag) for flag in reversed(flags)])

    def wait(self, host: Host, count: int) -> None:
        assert all(wc.status == WcStatus.SUCCESS for wc in self.cqs[host].wait(count))

    def landed(self) -> Series:
        """The payload that has reached the RTL's memory."""
        pages = set(self.targets[self.rtl].buffer.pages)
        return [(w.cycle, len(w.data)) for w in self.writes if w.address & -_MTU in pages]


@pyuvm.test()
class Bandwidth(Measurement):
    """Payload bytes per cycle in the slower direction, with both at work."""

    def measure(self) -> float:
        self.fabric.link(self.rtl, self.model, rate_gbps=_LINE_RATE_GBPS)
        opcode, qps = WrOpcode[self.settings["opcode"]], self.settings["qps"]
        pairs, messages = self.connect(qps), max(self.settings["messages"] // qps, 1)
        completions = 0
        for first, second in pairs:
            completions += messages + self.post_long(first, second, opcode, messages)
            self.post_long(second, first, opcode, messages)
        for host in self.cqs:
            self.wait(host, completions)
        sent = [(f.cycle, len(decode(f.data).packet.payload)) for f in self.frames_out]
        return min(steady_rates([point for point in sent if point[1]], self.landed()))


class _SmallWrites(Measurement):
    def run_writes(self, *, from_rtl: bool) -> None:
        self.fabric.link(self.rtl, self.model)
        pairs = self.connect(self.settings["qps"])
        each = _QUEUE_DEPTH // len(pairs)
        for pair in pairs:
            self.post_small(*(pair if from_rtl else pair[::-1]), each)
        self.wait(self.rtl if from_rtl else self.model, _QUEUE_DEPTH // _SIGNAL_EVERY)


@pyuvm.test()
class SmallWritesSent(_SmallWrites):
    def measure(self) -> float:
        self.run_writes(from_rtl=True)
        return 1 / steady_rates([(frame.cycle, 1) for frame in self.frames_out])[0]


@pyuvm.test()
class SmallWritesReceived(_SmallWrites):
    def measure(self) -> float:
        self.run_writes(from_rtl=False)
        return 8 / steady_rates(self.landed())[0]


class _Latency(Measurement):
    memory_latency = 0

    def one_write(self, *, from_rtl: bool) -> None:
        self.fabric.link(self.rtl, self.model)
        (pair,) = self.connect(1)
        self.post_small(*(pair if from_rtl else pair[::-1]), 1)
        self.wait(self.rtl if from_rtl else self.model, 1)


@pyuvm.test()
class AckLatency(_Latency):
    def measure(self) -> float:
        self.one_write(from_rtl=False)
        return self.frames_out[0].first_cycle - self.frames_in[0].cycle


@pyuvm.test()
class DoorbellLatency(_Latency):
    def measure(self) -> float:
        accesses: list[RegisterAccess] = []
        self.env.registers.subscribe(accesses.append)
        self.one_write(from_rtl=True)
        doorbell = next(access for access in accesses if access.offset == SEND_DOORBELL.offset)
        return self.frames_out[0].first_cycle - doorbell.cycle


@pyuvm.test()
class Goodput(Measurement):
    """Payload bytes per cycle of long WRITEs on one QP, with the waits for timeouts counted."""

    clean_link = False

    def measure(self) -> float:
        loss, messages = self.settings["loss"], int(self.settings["messages"])
        self.fabric.link(self.rtl, self.model, loss=loss, seed=self.random.getrandbits(32))
        ((qp, peer),) = self.connect(1, timeout=6)
        start_ns = self.fabric.now_ns
        self.post_long(qp, peer, WrOpcode.RDMA_WRITE, messages)
        self.wait(self.rtl, messages)
        return messages * _MESSAGE_BYTES * BUSY_CYCLE_NS / (self.fabric.now_ns - start_ns)
