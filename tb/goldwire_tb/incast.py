"""A sustained incast, measured on the links alone, so that any host or the switch may be RTL."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from operator import attrgetter
from random import Random
from typing import NamedTuple

from goldwire.fabric import Device, Fabric, Host
from goldwire.switch import EcnMarking, Pfc, QueueConfig, Switch
from goldwire.switch.controls import AnySwitch
from goldwire.switch.port import FRAME_OVERHEAD
from goldwire.verbs import Access, AHAttr, Dcqcn, SendWR, WcStatus, WrOpcode, connect_qps

PRIORITY = 3
PUBLISHED_MARKING = QueueConfig(ecn=EcnMarking(), pfc=Pfc())
#: Marks are drawn for each packet, so the published 1% gives too few on packets of 4 KiB.
STEEP_MARKING = QueueConfig(ecn=EcnMarking(pmax=0.2), pfc=Pfc())
#: For a simulator: four senders at 10 Gb/s settle within 6 ms, which is 450 packets each.
QUICK_DCQCN = Dcqcn(line_rate_gbps=10, gain=1 / 32, additive_step_gbps=0.02)

_PATH = AHAttr(traffic_class=26 << 2)  # DSCP 26 is priority 3. DCQCN adds the ECN bits.
_DELAY_NS = 1000
_MESSAGES_IN_FLIGHT = 4
_IPV4_SOURCE_END = 30
_PSN = slice(51, 54)
_DEPARTURE = attrgetter("departure_ns")


class Delivery(NamedTuple):
    """A frame that the switch sent to the receiver."""

    #: When its last bit reached the switch, and when its first bit left.
    arrival_ns: float
    departure_ns: int
    sender: int
    size: int


@dataclass(frozen=True)
class Figures:
    """What the receiver's link carried in one stretch of time."""

    #: Of each sender, with preamble and gap.
    rates_gbps: list[float]
    utilisation: float
    jain_index: float
    #: Of the bytes that the leaving frames left behind in the switch.
    queue_p99_bytes: int
    queue_peak_bytes: int


class _Flow:
    """One sender, which writes the same message over and over."""

    def __init__(self, host: Host, receiver: Host, message: bytes, path_mtu: int) -> None:
        self.qp = host.pd.create_qp()
        connect_qps(self.qp, receiver.pd.create_qp(), ah_attr=_PATH, path_mtu=path_mtu)
        self.message = message
        self.sink = receiver.pd.reg_mr(len(message), Access.LOCAL_WRITE | Access.REMOTE_WRITE)
        self.in_flight = 0
        self._write = SendWR(
            opcode=WrOpcode.RDMA_WRITE,
            sg_list=[host.pd.reg_mr(message).sge()],
            remote_addr=self.sink.addr,
            rkey=self.sink.rkey,
        )

    def collect(self) -> None:
        for completion in self.qp.send_cq.poll():
            assert completion.status == WcStatus.SUCCESS, completion
            self.in_flight -= 1

    def top_up(self) -> None:
        if missing := _MESSAGES_IN_FLIGHT - self.in_flight:
            self.qp.post_send([self._write] * missing)
            self.in_flight += missing


class Incast:
    """Each sender writes to one receiver as fast as it may, over links of the same rate.

    `devices` has an entry for each sender, None for a model. Sender n is on the switch's port n,
    and the receiver on the next. `dcqcn` goes to every host.
    """

    def __init__(
        self,
        devices: Sequence[Device | None],
        dcqcn: Dcqcn | None,
        *,
        rate_gbps: float,
        switch: AnySwitch | None = None,
        queue: QueueConfig = PUBLISHED_MARKING,
        path_mtu: int = 4096,
        message_bytes: int = 65_536,
    ) -> None:
        self.rate_gbps = rate_gbps
        self.fabric = fabric = Fabric()
        self.switch = fabric.add_switch(switch or Switch(1, ports=len(devices) + 1))
        self.switch.configure_queue(PRIORITY, queue)
        self.senders = [
            fabric.add_host(f"10.0.0.{number}", device=device)
            for number, device in enumerate(devices, start=1)
        ]
        self.receiver = fabric.add_host("10.0.1.1")
        self.deliveries: list[Delivery] = []
        self._arrivals: list[deque[tuple[bytes, float]]] = [deque() for _ in devices]
        for port, host in enumerate([*self.senders, self.receiver]):
            host.set_dcqcn(dcqcn)
            link = fabric.link(host, (self.switch, port), delay_ns=_DELAY_NS, rate_gbps=rate_gbps)
            link.tap(self._note_departure if host is self.receiver else self._note_arrival)
        fabric.route()
        self._flows = [
            _Flow(host, self.receiver, Random(number).randbytes(message_bytes), path_mtu)
            for number, host in enumerate(self.senders)
        ]
        self._poll_ns = ceil(self._wire_ns(message_bytes))

    def run(self, duration_ns: int) -> None:
        """Keep every sender busy for so long."""
        end_ns = self.fabric.now_ns + duration_ns
        while self.fabric.now_ns < end_ns:
            for flow in self._flows:
                flow.collect()
                flow.top_up()
            self.fabric.run(min(self._poll_ns, end_ns - self.fabric.now_ns))

    def finish(self) -> None:
        """Wait for the messages in flight, and check what they wrote."""
        for flow in self._flows:
            completions = flow.qp.send_cq.wait(flow.in_flight)
            assert all(completion.status == WcStatus.SUCCESS for completion in completions)
            flow.in_flight = 0
            assert flow.sink.read() == flow.message

    def queue_depths(self) -> list[tuple[int, int]]:
        """Return when each frame left, with the bytes for the receiver then in the switch."""
        arrivals = deque(sorted((each.arrival_ns, each.size) for each in self.deliveries))
        depths, depth = [], 0
        for delivery in self.deliveries:
            while arrivals and arrivals[0][0] <= delivery.departure_ns:
                depth += arrivals.popleft()[1]
            depth -= delivery.size
            depths.append((delivery.departure_ns, depth))
        return depths

    def rates_gbps(self, start_ns: int, end_ns: int) -> list[float]:
        """Return each sender's share of the receiver's link."""
        bits = [0] * len(self.senders)
        first, end = (bisect_left(self.deliveries, at, key=_DEPARTURE) for at in (start_ns, end_ns))
        for delivery in self.deliveries[first:end]:
            bits[delivery.sender] += 8 * (delivery.size + FRAME_OVERHEAD)
        return [each / (end_ns - start_ns) for each in bits]

    def figures(self, start_ns: int, end_ns: int) -> Figures:
        """Call `finish` first: a frame counts as queued only once it has left."""
        rates = self.rates_gbps(start_ns, end_ns)
        depths = sorted(depth for at, depth in self.queue_depths() if start_ns <= at < end_ns)
        return Figures(
            rates_gbps=rates,
            utilisation=sum(rates) / self.rate_gbps,
            jain_index=sum(rates) ** 2 / (len(rates) * sum(rate**2 for rate in rates)),
            queue_p99_bytes=depths[ceil(0.99 * len(depths)) - 1],
            queue_peak_bytes=depths[-1],
        )

    def _wire_ns(self, size: int) -> float:
        return 8 * (size + FRAME_OVERHEAD) / self.rate_gbps

    def _note_arrival(self, time_ns: int, sender: object, frame: bytes) -> None:
        if sender is not self.switch:
            arrival_ns = time_ns + self._wire_ns(len(frame)) + _DELAY_NS
            self._arrivals[_sender_of(frame)].append((frame[_PSN], arrival_ns))

    def _note_departure(self, time_ns: int, sender: object, frame: bytes) -> None:
        if sender is self.switch:
            number = _sender_of(frame)
            psn, arrival_ns = self._arrivals[number].popleft()
            while psn != frame[_PSN]:  # the switch dropped that one
                psn, arrival_ns = self._arrivals[number].popleft()
            self.deliveries.append(Delivery(arrival_ns, time_ns, number, len(frame)))


def _sender_of(frame: bytes) -> int:
    return frame[_IPV4_SOURCE_END - 1] - 1
