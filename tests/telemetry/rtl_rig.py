"""gw_ipt between agents, with the bench as its pipeline, held to the model's tracer."""

from collections import Counter, deque
from dataclasses import dataclass, replace

from pyuvm import uvm_root

from goldwire import telemetry
from goldwire.flow import Channel, Emitted, PortConfig
from goldwire.switch import Role
from goldwire.switch.counters import Count, Drop
from goldwire.switch.pipeline import SwitchPipeline
from goldwire.switch.port import Arrival
from goldwire.switch.tracer import Assignment, Refused, Tracer
from goldwire_tb.agents import Harness, StreamSink, StreamSource
from tests.common.structs import packed, unpacked
from tests.telemetry.packets import ROUTE

PORTS, MARK_ROLES, MAX_FRAME = 4, 2, 9216
ROLE_CODES = {Role.EGRESS: 0, Role.INGRESS: 1, Role.TRANSIT: 2}
REFUSAL_CODES = {Drop.MALFORMED_TELEMETRY: 1, Drop.MTU: 2}
ENTRY_FIELDS = {
    **dict.fromkeys(["length", "size", "record_at", "report_length"], 14),
    **dict.fromkeys(["is_report", "follows", "attached", "sampled", "skipped"], 1),
    "refusal": 2,
    "last": 1,
}
REPORT_HEADERS = 14 + 20 + 4 + 12


def assignment_word(assignment):
    return packed((2, ROLE_CODES[assignment.role]), (1, assignment.inline), (32, assignment.ratio))


def domain_word(domain):
    if domain is None:
        return 0
    return packed((1, True), (64, domain.marker), (5, domain.max_hops), (9, domain.payload_bytes))


def to_port(port, frame, mark=None):
    return Emitted(Channel.PORT, port, frame, mark=mark)


@dataclass
class Expected:
    """One entry: the frame without this node's record, and those labels that are not zero."""

    frame: bytes
    labels: dict
    port: int = 0
    takes_record: bool = False


class Rig:
    """`pipeline(frame)` gives the copies of a bare frame."""

    def __init__(self, dut, domain, pipeline, *, ports, marks=None, mtus=None):
        self.dut, self.pipeline = dut, pipeline
        self.harness = Harness(dut, "batched")
        self.seen = Counter()
        self.entries = []
        #: A test that changes settings behind the model's back judges the entries itself.
        self.check_entries = True
        self._arrivals, self._expected, self._unfinished = deque(), deque(), deque()
        self._serial = self._copies_sent = self._finished = 0

        model = SwitchPipeline(PORTS)
        for port, mtu in (mtus or {}).items():
            model.configure_port(port, PortConfig(mtu=mtu))
        self.tracer = Tracer(0xFEED_0007, model)
        self.tracer.domain, self.tracer.report_route = domain, ROUTE
        self.tracer.by_port, self.tracer.by_mark = ports, marks or {}
        self._configure(domain, mtus or {})

        uvm_root().clear_children()
        self.rx, self.copies = (self.agent(StreamSource, n) for n in ("rx_source", "copy_source"))
        self.bare, self.out = (self.agent(StreamSink, n) for n in ("bare_sink", "entry_sink"))
        self.probes = self.agent(StreamSource, "probe_source")
        self.reports = self.agent(StreamSink, "report_sink")
        self.bare.subscribe(self._on_bare)
        self.out.subscribe(self._on_entry)

    def agent(self, kind, name):
        return kind(name, None, self.harness, self.dut[name])

    def _configure(self, domain, mtus):
        dut, tracer = self.dut, self.tracer
        dut.domain_i.value = domain_word(domain)
        dut.port_roles_i.value = packed(*((35, assignment_word(a)) for a in tracer.by_port[::-1]))
        dut.mark_roles_i.value = packed(
            *(
                (68, packed((1, True), (32, mark), (35, assignment_word(assignment))))
                for mark, assignment in tracer.by_mark.items()
            )
        )
        dut.mtus_i.value = packed(*((16, mtus.get(p, 0xFFFF)) for p in reversed(range(PORTS))))
        dut.finished_i.value = dut.start_i.value = 0
        self.set_hop(epoch_ns=1 << 40, ingress_ns=(1 << 40) - 5, bytes_ahead=1234)

    def set_hop(self, *, epoch_ns, ingress_ns, bytes_ahead):
        """The stamper's time is `epoch_ns` and the cycle, and its utilisation the cycle's end."""
        self._epoch_ns = self.dut.epoch_ns_i.value = epoch_ns
        self._hop = telemetry.Hop(
            node=0xFEED_0007,
            ingress_port=3,
            egress_port=2,
            queue=5,
            queue_bytes=bytes_ahead,
            ingress_ns=ingress_ns,
        )
        fields = (32, self._hop.node), (5, 3), (5, 2), (3, 5), (32, bytes_ahead), (64, ingress_ns)
        self.dut.hop_i.value = packed(*fields)

    def send(self, port, frame, *, error=False):
        self._serial += 1
        labels = packed((16, self._serial & 0xFFFF), (1, error), (5, port))
        self._arrivals.append((Arrival(port, 0, frame, 0, False), error, labels))
        self.rx.send(frame, user=labels)

    async def finish(self):
        def is_done():
            while self._unfinished and self._unfinished[0] <= self.copies.frames_seen:
                self._unfinished.popleft()
                self._finished = self.dut.finished_i.value = self._finished + 1
            return not (self._arrivals or self._expected or self._unfinished)

        await self.harness.until(is_done, "the last entry", within=2_000_000)
        await self.harness.cycles(64)
        assert self.dut.idle_o.value

    def _on_bare(self, seen):
        arrival, error, labels = self._arrivals.popleft()
        tag, is_malformed = seen.user >> 23, seen.user >> 22 & 1
        assert seen.user & (1 << 22) - 1 == labels
        try:
            bare, trace = arrival.frame, None
            if not error:
                bare, trace = self.tracer.unwrap(arrival.port, arrival.frame)
        except Refused:
            assert is_malformed, f"believed: {arrival.frame.hex()}"
            self.seen["malformed"] += 1
        else:
            assert not is_malformed, f"refused: {arrival.frame.hex()}"
            assert tag >> 25 == packed((1, bool(trace)), (1, bool(trace and trace.is_probe)))
            self.seen["cut"] += tag >> 24 & 1
            if len(bare) > MAX_FRAME:
                assert len(seen.data) > MAX_FRAME
            else:
                assert seen.data == bare, f"{arrival.frame.hex()} became {seen.data.hex()}"
                if not error:
                    self._make_copies(arrival, trace, bare, tag)
        self._unfinished.append(self._copies_sent)

    def _make_copies(self, arrival, trace, bare, tag):
        for number, copy in enumerate(self.pipeline(bare)):
            ports = (5, arrival.port), (5, copy.port)
            mark = (1, copy.mark is not None), (8, copy.mark or 0)
            self.copies.send(
                copy.data, user=packed((27, tag), *ports, *mark, (2, 2 * (not number)))
            )
            self._copies_sent += 1
            self._expect(arrival, trace, copy)

    def _expect(self, arrival, trace, copy):
        counts, entries = Counter(), []
        try:
            departures = self.tracer.plan(arrival, trace, copy, counts)
        except Refused as refused:
            departures = []
            entries.append(Expected(b"", {"refusal": REFUSAL_CODES[refused.reason]}))
        for number, departure in enumerate(departures):
            frame, takes_record, reported = departure
            labels = {"size": departure.size, "follows": number}
            if frame is not None:
                entries.append(Expected(frame, labels, copy.port, takes_record))
                labels = {"attached": 1}
            if reported is not None:
                entries.append(Expected(reported, {**labels, "is_report": 1}))
        entries[0].labels["sampled"] = counts[Count.SAMPLES]
        entries[0].labels["skipped"] = counts[Count.SAMPLES_SKIPPED]
        entries[-1].labels["last"] = 1
        self._expected.extend(entries)

    def _measured(self, cycle):
        now_ns = self._epoch_ns + cycle
        latency_ns = now_ns - self._hop.ingress_ns
        return replace(
            self._hop, egress_ns=now_ns, latency_ns=latency_ns, utilisation=cycle % (1 << 17)
        )

    def _on_entry(self, seen):
        expected = self._expected.popleft()
        if self.check_entries:
            self._check(seen, expected)
        self.entries.append(seen)

    def _check(self, seen, expected):
        labels = unpacked(seen.user, ENTRY_FIELDS)
        leader = self.entries[-1] if labels["attached"] else seen
        frame, hop = expected.frame, self._measured(leader.first_cycle)
        is_report = expected.labels.get("is_report")
        if is_report:
            frame = self.tracer.report(frame, hop)[REPORT_HEADERS:]
        elif expected.takes_record:
            mtu = self.tracer._mtu(expected.port, frame)
            frame = telemetry.add_hop(frame, hop, marker=self.tracer.domain.marker, mtu=mtu)
        assert seen.data == (frame or b"\0"), f"{seen.data.hex()} is not {frame.hex()}: {labels}"

        announced = self.entries and unpacked(self.entries[-1].user, ENTRY_FIELDS)["report_length"]
        assert (announced or 0) == (len(frame) if labels["attached"] else 0)
        # The place of the record shows in the frame, and the report's length with the next entry.
        shown_elsewhere = {name: labels[name] for name in ("record_at", "report_length")}
        zeros = dict.fromkeys(ENTRY_FIELDS, 0)
        assert labels == zeros | expected.labels | shown_elsewhere | {"length": len(frame)}

        self.seen.update(name for name, value in labels.items() if value)
        self.seen[f"refusal {labels['refusal']}"] += 1
        if is_report or expected.takes_record:
            block = telemetry.read_block(frame, marker=self.tracer.domain.marker)
            self.seen["E"] += block.hop_limit_exceeded
            self.seen["M"] += block.mtu_exceeded


def transit():
    return Assignment(Role.TRANSIT)


def egress():
    return Assignment(Role.EGRESS)


def ingress(*, ratio=1, inline=False):
    return Assignment(Role.INGRESS, ratio, inline)
