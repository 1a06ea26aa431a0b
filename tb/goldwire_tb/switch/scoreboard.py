"""Steps the model in the order of a switch's trace, and holds its pins to the results."""

from collections import defaultdict, deque
from collections.abc import Callable

from pyuvm import uvm_component, uvm_scoreboard

from goldwire.flow import Channel, Emitted
from goldwire.hca import IllegalStep
from goldwire.switch.config import classify
from goldwire.switch.counters import Drop
from goldwire.switch.pause import is_mac_control
from goldwire.switch.pipelined import PipelinedSwitch
from goldwire.switch.port import Queue
from goldwire_tb.agents import Frame, Sample
from goldwire_tb.flow.scoreboard import Way, tuser_of, ways_out
from goldwire_tb.scoreboards.frames import FrameComparer
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.switch.buffer import Buffer
from goldwire_tb.switch.schedule import Schedule
from goldwire_tb.switch.trace import Event, Moment, Step, bits_of, read_moment


class SwitchScoreboard(uvm_scoreboard):
    """It touches no signal, so it serves a `gw_switch` inside any top.

    Give `on_frame_in`, `on_frame_out` and `on_trace` what the switch's own streams and its
    `gw_tb_switch_probe` see, from its reset on. A MirroredDriver starts it, and sets the model up.
    """

    model: PipelinedSwitch
    buffer: Buffer

    def __init__(self, name: str, parent: uvm_component, report: Report) -> None:
        super().__init__(name, parent)
        self.report = report
        #: Gets each copy for software, which the pins must then show.
        self.on_upcall: Callable[[Emitted], None] = lambda copy: None
        self._handlers: dict[Step, Callable[[Event, Queue, Moment], object]] = {
            step: getattr(self, f"_{step.name.lower()}") for step in Step
        }
        self.stop()

    def stop(self) -> None:
        """Forget all, because the switch is being reset."""
        #: The ports and priorities at which frames have come in.
        self.receivers: set[tuple[int, int]] = set()
        self._is_running = False
        self._up = 0
        self._comparers: dict[Way, FrameComparer] = {}
        self._entered: defaultdict[int, deque[Frame]] = defaultdict(deque)
        self._entered_ns: defaultdict[int, deque[int]] = defaultdict(deque)
        self._queued_users: defaultdict[Queue, deque[int | None]] = defaultdict(deque)
        self._leaving_users: defaultdict[int, deque[int | None]] = defaultdict(deque)
        self._departures: defaultdict[int, deque[int]] = defaultdict(deque)
        self._left: defaultdict[int, deque[Frame]] = defaultdict(deque)

    def start(self, model: PipelinedSwitch, buffer: Buffer) -> None:
        self.model, self.buffer = model, buffer
        self._steps = steps = model.steps
        self._schedule = Schedule(steps)
        ways = ways_out(len(steps.ports))
        self._comparers = {way: FrameComparer(str(way), self.report) for way in ways}
        for port in steps.ports:
            steps.set_link(port, up=bool(self._up >> port.number & 1))
        self._is_running = True

    def on_frame_in(self, port: int, frame: Frame) -> None:
        self._entered[port].append(frame)

    def on_frame_out(self, way: Way, frame: Frame) -> None:
        self._comparers[way].observe(frame)
        if way.channel is Channel.PORT:
            self._left[way.port].append(frame)
            self._check_start(way.port)

    def on_trace(self, sample: Sample) -> None:
        moment = read_moment(sample)
        changed, self._up = self._up ^ moment.up, moment.up
        for port in moment.ends:
            self._entered_ns[port].append(moment.now_ns)
        if not self._is_running:
            return
        steps, ports = self._steps, self._steps.ports
        steps.now_ns = moment.now_ns
        for port in bits_of(changed):
            steps.set_link(ports[port], up=bool(moment.up >> port & 1))
        for event in moment.events:
            self.report.note(event)
            try:
                queue = ports[event.port].queues[event.priority]
                self._handlers[event.step](event, queue, moment)
            except IllegalStep as error:
                self.report.fail(f"illegal step, {event}: {error}", cycle=event.cycle)
        try:
            self._schedule.look_at_watchdogs(sample.cycle)
        except IllegalStep as error:
            self.report.fail(f"the switch is late: {error}", cycle=sample.cycle)

    def check_at_rest(self, now_ns: int, *, requesting: int = 0) -> None:
        """The switch is quiet at this time, with `tx_request_i` high for the ports of that mask."""
        self._steps.now_ns = now_ns
        owed = self._steps.owed_steps()
        owed += [f"receive at port {port}" for port, frames in self._entered.items() if frames]
        for number in bits_of(requesting):
            port = self._steps.ports[number]
            owed += [f"pause for {queue}" for queue in port.queues_owing_pause(now_ns)]
            owed += [f"dequeue from {queue}" for queue in port.queues if queue.may_send(now_ns)]
        if owed:
            self.report.fail(f"the switch is idle at {now_ns} ns, but owes: {', '.join(owed)}")
        self.check_phase()

    def check_phase(self) -> None:
        for comparer in self._comparers.values():
            comparer.finish()

    def _check_start(self, port: int) -> None:
        """A frame's egress time is that of its departure, which must therefore be at the pins."""
        departures, frames = self._departures[port], self._left[port]
        if departures and frames:
            cycle, frame = departures.popleft(), frames.popleft()
            if frame.first_cycle != cycle:
                what = f"port{port} began a frame in cycle {frame.first_cycle}"
                self.report.fail(f"{what}, but took its time in cycle {cycle}", actual=frame)

    def _finish(self, *_: object) -> None:
        self._steps.finish()

    def _forward(self, event: Event, *_: object) -> None:
        cause = f"forwarded in cycle {event.cycle}"
        for copy in self._steps.route():
            self.on_upcall(copy)
            self._comparers[Way.of(copy)].expect(
                copy.data, user=tuser_of(copy, copy.port), cause=cause
            )

    def _enqueue(self, _event: Event, queue: Queue, moment: Moment) -> None:
        offer, refusal = self._steps.offer(queue, has_buffer=not moment.no_buffer)
        if refusal is None:
            self.buffer.put(offer)
            arrival = offer.arrival
            user = tuser_of(offer.copy, arrival.port) if arrival else None
            self._queued_users[queue].append(user)
        elif refusal is Drop.BUFFER_FULL and not (offer.follows or self.buffer.may_refuse(offer)):
            raise IllegalStep("it was dropped for lack of buffer, of which there is enough")

    def _stored(self, event: Event, queue: Queue, _moment: Moment) -> None:
        self._schedule.stored(queue, event.cycle)

    def _dequeue(self, event: Event, queue: Queue, _moment: Moment) -> None:
        self._schedule.dequeue(queue, event.cycle)
        entry = self._steps.commit(queue)
        self.buffer.take(queue.port, entry)
        user = self._queued_users[queue].popleft()
        if entry.departure.frame is not None:
            self._leaving_users[queue.port].append(user)

    def _discard(self, _event: Event, queue: Queue, _moment: Moment) -> None:
        self._schedule.taken(queue)
        self.buffer.take(queue.port, queue.entries[0])
        self._queued_users[queue].popleft()
        self._steps.discard(queue)

    def _pause(self, event: Event, *_: object) -> None:
        port = self._steps.ports[event.port]
        self._steps.commit_pause(port)
        self._schedule.pause_sent(port)
        self._leaving_users[port.number].append(0)

    def _watchdog(self, event: Event, *_: object) -> None:
        self._steps.run_watchdog(event.port, event.priority)

    def _receive(self, event: Event, _queue: Queue, moment: Moment) -> None:
        if moment.is_report:
            self._steps.admit_report()
            return
        port = self._steps.ports[event.port]
        if not self._entered[port.number]:
            raise IllegalStep("no frame has come in at its pins")
        frame = self._entered[port.number].popleft()
        arrived_ns = self._entered_ns[port.number].popleft()
        self._steps.admit(port, frame.data, arrived_ns, mac_error=bool(frame.user))
        self.receivers |= {(event.port, 0), (event.port, classify(port.classifier, frame.data))}
        if is_mac_control(frame.data):
            self._schedule.control_frame(port, event.cycle)

    def _released(self, *_: object) -> None:
        self._steps.give_back()

    def _configure(self, _event: Event, queue: Queue, _moment: Moment) -> None:
        self._steps.apply_config(queue)

    def _departs(self, event: Event, *_: object) -> None:
        frame = self._steps.depart(self._steps.ports[event.port])
        if frame is not None:
            user = self._leaving_users[event.port].popleft()
            way = Way(Channel.PORT, event.port)
            self._comparers[way].expect(frame, user=user, cause=f"from cycle {event.cycle}")
            self._departures[event.port].append(event.cycle)
            self._check_start(event.port)

    def _report(self, event: Event, *_: object) -> None:
        self._steps.build_report(self._steps.ports[event.port])
