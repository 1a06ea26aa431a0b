"""The switch as untimed steps: the caller chooses when, and the model decides what.

`Switch` is the default caller, and takes the steps `receive`, `forward`, `dequeue`, `send_pause`
and `run_watchdog`. `Pipelined` takes their parts one at a time, as hardware does. A step that the
rules do not allow raises IllegalStep and changes nothing.
"""

from collections import Counter, deque
from collections.abc import Callable

from goldwire.flow import Channel, Emitted
from goldwire.hca import IllegalStep
from goldwire.switch.config import Domain, QueueConfig, classify
from goldwire.switch.counters import Count, Drop
from goldwire.switch.marking import is_congested, with_mark
from goldwire.switch.pause import is_mac_control, pack_pause, pause_ns, unpack_pause
from goldwire.switch.pipeline import SwitchPipeline
from goldwire.switch.port import Arrival, Departure, Entry, Leaving, Offer, Port, Queue
from goldwire.switch.tracer import Refused, Tracer
from goldwire.telemetry import Hop

UPCALL_ROOM = 1024

_MAC_PREFIX = b"\x02\x01"  # locally administered


def switch_mac(node_id: int) -> bytes:
    return _MAC_PREFIX + node_id.to_bytes(4)


class Datapath:
    """`on_work(port)` is called when a port may have something new to send."""

    def __init__(
        self, node_id: int, pipeline: SwitchPipeline, on_work: Callable[[int], None]
    ) -> None:
        self.node_id = node_id
        self.pipeline = pipeline
        self.now_ns = 0
        self.ports = [Port(node_id, number) for number in range(pipeline.settings.ports)]
        self.tracer = Tracer(node_id, pipeline)
        self.drops: Counter[Drop] = Counter()
        self.upcalls: list[Emitted] = []
        self._on_work = on_work
        self._arrivals: list[deque[Arrival]] = [deque() for _ in self.ports]

    def receive(self, number: int, frame: bytes) -> bool:
        """Take a frame whose last bit has come, and say whether it now waits for `forward`."""
        arrival = self._admit(self.ports[number], frame, self.now_ns)
        if arrival:
            self._arrivals[number].append(arrival)
        return arrival is not None

    def forward(self, number: int) -> None:
        """Take a port's oldest frame through the pipeline and into the queues."""
        if not self._arrivals[number]:
            raise IllegalStep(f"port {number} has received nothing to forward")
        arrival = self._arrivals[number].popleft()
        self._enqueue_all(self._route(arrival))
        self._release(arrival)

    def dequeue(self, number: int, priority: int) -> bytes | None:
        """Return the head of a queue as its first bit leaves, or None for a probe that ends."""
        port = self.ports[number]
        queue = port.queues[priority]
        if not queue.may_send(self.now_ns):
            state = "paused" if queue.entries else "empty"
            raise IllegalStep(f"{queue} is {state} at {self.now_ns} ns")
        entry, frame, _ = self._take(port, queue)
        if frame is not None:
            port.occupy_wire(self.now_ns, frame)
        traced = entry.departure.reported
        if traced is not None and self._is_reportable(queue):
            report = self._wrap(queue, traced, self._measure(port, queue, entry))
            self._enqueue_all(self._route_report(number, report) if report else [])
        self._release(entry.arrival)
        return frame

    def send_pause(self, number: int) -> bytes:
        """Return one PFC frame with all that a port owes its peer."""
        port = self.ports[number]
        frame = self._take_pause(port)
        port.occupy_wire(self.now_ns, frame)
        return frame

    def run_watchdog(self, number: int, priority: int) -> None:
        """Shut a queue whose pause is stuck, or open it again once the peer has calmed down."""
        queue = self.ports[number].queues[priority]
        if not queue.pause_receiver.watchdog_is_due(self.now_ns, queue.config.pfc):
            raise IllegalStep(f"the watchdog of {queue} is not due at {self.now_ns} ns")
        if queue.pause_receiver.is_tripped:
            queue.pause_receiver.clear()
            return
        queue.pause_receiver.trip(self.now_ns)
        queue.counts[Count.WATCHDOG_TRIPS] += 1
        self._flush(queue, Drop.WATCHDOG)

    def configure_queue(self, port: Port, priority: int, config: QueueConfig) -> None:
        queue = port.queues[priority]
        queue.config = config
        if config.pfc is None:
            queue.pause_receiver.clear()
        elif queue not in port.pausing:
            port.pausing.append(queue)
        self._hold(queue, 0)

    def set_link(self, port: Port, *, up: bool) -> None:
        port.is_up = up
        self.pipeline.set_link(port.number, up=up)
        if not up:
            for queue in port.queues:
                self._flush(queue, Drop.LINK_DOWN)
                queue.pause_receiver.clear()
                queue.pause_sender.renew_ns = None

    def set_domain(self, domain: Domain | None) -> None:
        queued = (entry for port in self.ports for queue in port.queues for entry in queue.entries)
        is_tracing = any(e.departure.takes_record or e.departure.reported for e in queued)
        old = self.tracer.domain
        if old and is_tracing and (domain is None or domain.marker != old.marker):
            raise ValueError("frames with the old marker are still queued: let them leave first")
        self.tracer.domain = domain

    def _admit(self, port: Port, frame: bytes, arrived_ns: int) -> Arrival | None:
        if not port.is_up:
            self.drops[Drop.LINK_DOWN] += 1
            return None
        if is_mac_control(frame):
            self._obey(port, frame)
            return None
        queue = port.queues[classify(port.classifier, frame)]
        pfc = queue.config.pfc
        if pfc:
            if not queue.pause_sender.has_room(len(frame), pfc):
                self._drop(Drop.HEADROOM, queue)
                return None
            self._hold(queue, len(frame))
        return Arrival(port.number, queue.priority, frame, arrived_ns, is_lossless=pfc is not None)

    def _obey(self, port: Port, frame: bytes) -> None:
        quanta = unpack_pause(frame) or {}
        lossless = [priority for priority in quanta if port.queues[priority].config.pfc]
        if not lossless:
            self.drops[Drop.MAC_CONTROL] += 1
        for priority in lossless:
            queue = port.queues[priority]
            queue.pause_receiver.request(self.now_ns, pause_ns(quanta[priority], port.rate_gbps))
            queue.counts[Count.PAUSES_RECEIVED] += quanta[priority] > 0

    def _route(self, arrival: Arrival) -> list[Offer]:
        """Run the pipeline, and return what the queues are to be offered."""
        try:
            frame, trace = self.tracer.unwrap(arrival.port, arrival.frame)
        except Refused as refused:
            self.drops[refused.reason] += 1
            return []
        offers = []
        for copy in self.pipeline.process(arrival.port, frame, time_ns=self.now_ns).emitted:
            if copy.channel is Channel.PORT:
                queue = self._queue_for(copy)
                try:
                    departures = self.tracer.plan(arrival, trace, copy, queue.counts)
                except Refused as refused:
                    self._drop(refused.reason, queue)
                    continue
                for number, departure in enumerate(departures):
                    offers.append(Offer(queue, departure, arrival, copy, follows=number > 0))
            elif trace and trace.is_probe:
                self.drops[Drop.PROBE_UPCALL] += 1
            else:
                self._upcall(copy)
        return offers

    def _route_report(self, number: int, report: bytes) -> list[Offer]:
        own = Emitted(Channel.UPCALL, number, report)
        offers = []
        for copy in self.pipeline.resume(own, self.tracer.report_port, report).emitted:
            if copy.channel is Channel.PORT:
                offers.append(Offer(self._queue_for(copy), Departure(copy.data), None, copy))
            else:
                self._upcall(copy)
        return offers

    def _queue_for(self, copy: Emitted) -> Queue:
        port = self.ports[copy.port]
        return port.queues[classify(port.classifier, copy.data)]

    def _enqueue_all(self, offers: list[Offer]) -> None:
        refusal = None
        for offer in offers:
            refusal = self._refusal(offer, refusal)
            self._enqueue(offer, refusal)

    def _refusal(self, offer: Offer, of_previous: Drop | None) -> Drop | None:
        """A probe shares the fate of an original that is dropped."""
        queue = offer.queue
        if offer.follows and of_previous:
            return of_previous
        if not self.ports[queue.port].is_up:
            return Drop.LINK_DOWN
        if queue.pause_receiver.is_tripped:
            return Drop.WATCHDOG
        return None if queue.has_room(offer.departure, offer.arrival) else Drop.QUEUE_FULL

    def _enqueue(self, offer: Offer, refusal: Drop | None) -> None:
        queue, arrival = offer.queue, offer.arrival
        if refusal:
            self._drop(refusal, queue)
        else:
            unsent_bytes = self.ports[queue.port].unsent_bytes(self.now_ns, queue)
            queue.put(offer.departure, arrival, unsent_bytes)
            if arrival:
                arrival.holders += 1
        self._on_work(queue.port)

    def _take(self, port: Port, queue: Queue) -> Leaving:
        entry = queue.take()
        frame = self._recorded(port, queue, entry)
        if frame is None:
            return Leaving(entry, None, is_marked=False)
        ecn, marked = queue.config.ecn, None
        if ecn and is_congested(ecn, queue.depth_bytes, port.dice):
            marked = with_mark(frame, self.pipeline.settings)
        queue.counts[Count.ECN_MARKS] += marked is not None
        queue.counts[Count.SENT_FRAMES] += 1
        queue.counts[Count.SENT_BYTES] += len(frame)
        port.start_sending(self.now_ns, frame, queue)
        return Leaving(entry, marked or frame, is_marked=marked is not None)

    def _take_pause(self, port: Port) -> bytes:
        quanta = {}
        for queue in port.queues_owing_pause(self.now_ns):
            time = queue.pause_sender.announce(self.now_ns, queue.config.pfc, port.rate_gbps)
            quanta[queue.priority] = time
            queue.counts[Count.PAUSES_SENT] += time > 0
        if not quanta:
            raise IllegalStep(f"port {port.number} owes no PFC frame at {self.now_ns} ns")
        mac = self.pipeline.port_config(port.number).mac
        frame = pack_pause(mac.to_bytes(6) if mac else switch_mac(self.node_id), quanta)
        port.start_sending(self.now_ns, frame, None)
        return frame

    def _upcall(self, copy: Emitted) -> None:
        # LACP has room of its own, so that a flood of misses cannot break a bond.
        is_full = len(self.upcalls) >= UPCALL_ROOM * (2 if copy.channel is Channel.LACP else 1)
        if is_full:
            self.drops[Drop.UPCALL_OVERFLOW] += 1
        else:
            self.upcalls.append(copy)

    def _recorded(self, port: Port, queue: Queue, entry: Entry) -> bytes | None:
        """Return an entry's frame as it would leave now, but for an ECN mark."""
        frame, takes_record, _ = entry.departure
        if frame is None or not takes_record:
            return frame
        return self.tracer.with_record(frame, self._measure(port, queue, entry))

    def _measure(self, port: Port, queue: Queue, entry: Entry) -> Hop:
        assert entry.arrival
        return Hop(
            node=self.node_id,
            ingress_port=entry.arrival.port,
            egress_port=port.number,
            queue=queue.priority,
            latency_ns=self.now_ns - entry.arrival.time_ns,
            queue_bytes=entry.bytes_ahead,
            ingress_ns=entry.arrival.time_ns,
            egress_ns=self.now_ns,
            utilisation=port.utilisation.read(self.now_ns),
        )

    def _is_reportable(self, queue: Queue) -> bool:
        if self.tracer.report_route is None:
            self._drop(Drop.NO_COLLECTOR, queue)
        return self.tracer.report_route is not None

    def _wrap(self, queue: Queue, traced: bytes, hop: Hop) -> bytes | None:
        try:
            report = self.tracer.report(traced, hop)
        except Refused as refused:
            self._drop(refused.reason, queue)
            return None
        queue.counts[Count.REPORTS] += 1
        return report

    def _hold(self, queue: Queue, size: int) -> None:
        if queue.pause_sender.change(size, queue.config.pfc):
            self._on_work(queue.port)

    def _release(self, arrival: Arrival | None) -> None:
        if arrival and arrival.is_lossless:
            arrival.holders -= 1
            if not arrival.holders:
                self._give_back(arrival)

    def _give_back(self, arrival: Arrival) -> None:
        self._hold(self.ports[arrival.port].queues[arrival.priority], -len(arrival.frame))

    def _flush(self, queue: Queue, reason: Drop) -> None:
        while queue.entries:
            self._discard(queue, reason)

    def _discard(self, queue: Queue, reason: Drop) -> None:
        self._release(queue.take().arrival)
        self._drop(reason, queue)

    def _drop(self, reason: Drop, queue: Queue) -> None:
        self.drops[reason] += 1
        queue.counts[Count.DROPPED_FRAMES] += 1
