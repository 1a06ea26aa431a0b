"""One side alone, as requester or responder or both, against the other side's recorded frames."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from goldwire.cm.messages import Dreq
from goldwire.fabric import Device, Fabric, RawPort
from goldwire.verbs import QpState, QpType, WcStatus
from goldwire.wire import OPCODES, SERVICE_MASK, Decoded, Malformed, Nak, Service, decode
from goldwire_tb.recordings.allowances import Allowance, Used
from goldwire_tb.recordings.compare import describe, mismatch
from goldwire_tb.recordings.handshake import Actor, HandshakeCheck, message_of
from goldwire_tb.recordings.outcome import OutcomeCheck
from goldwire_tb.recordings.recording import Action, Frame, Kind, Mismatch, Recording, Step, kind_of
from goldwire_tb.recordings.requester import RequesterCheck
from goldwire_tb.recordings.responder import ResponderCheck
from goldwire_tb.recordings.side import LINK_DELAY_NS, SETTLE_NS, DeviceFactory, Side
from goldwire_tb.recordings.timeline import earliest_moment


def run_alone(recording: Recording, name: str, make_device: DeviceFactory, used: Used) -> None:
    """Where Soft-RoCE carried on and the rules end the connection, there are two runs.

    The first keeps that frame from the device and must end as Linux did. The second goes up to
    that frame and must end as the rules say.
    """
    with make_device() as device:
        replay = _Replay(recording, name, device, used)
        replay.play_until(None)
        replay.finish()
    if frame := replay.requester.excess_retry:
        used.add(Allowance.ENDLESS_RETRIES)
        with make_device() as device:
            _Replay(recording, name, device, used).check_retries_end_at(frame)
    if frame := replay.unknown_opcode:
        used.add(Allowance.UNKNOWN_OPCODE)
        with make_device() as device:
            _Replay(recording, name, device, used).check_opcode_is_refused(frame)


class _Replay:
    def __init__(self, recording: Recording, name: str, device: Device, used: Used) -> None:
        self._recording = recording
        self._name = name
        self._used = used
        self._fabric = Fabric()
        self._side = Side(self._fabric, device, recording, name)
        self._port = RawPort()
        self._fabric.link(self._side.host, self._port, delay_ns=LINK_DELAY_NS)
        self.requester = RequesterCheck(self._side.party, self._wait, used)
        self._responder = ResponderCheck(recording, name, used)
        self._handshake = HandshakeCheck(self._side, used)
        self._actor = Actor(self._side, recording) if self._side.party.handshake else None
        self._responses: list[Decoded] = []
        self.unknown_opcode: Frame | None = None

    def play_until(self, stop: Frame | None) -> None:
        steps, arrivals = defaultdict(list), defaultdict(list)
        for step in self._recording.timeline:
            if step.side == self._name:
                steps[self._moment_of(step)].append(step)
        for number, frame in self._recording.arrivals(self._name):
            arrivals[number].append(frame)
        if self._actor:
            self._actor.start()
        self._perform(steps[0])
        for frame in self._recording.frames:
            if frame is stop:
                return
            if frame.sender == self._name:
                self._on_own(frame)
            for arrival in arrivals[frame.number]:
                self._on_arrival(arrival)
            self._perform(steps[frame.number])

    def finish(self) -> None:
        self.requester.finish(lambda: self._pass_time(self._side.patience_ns))
        self._responder.finish()
        if self._responses:
            raise Mismatch(f"the device sends {describe(self._responses[0].packet)} unasked")
        if self._actor:
            self._actor.finish()
            self._handshake.finish()
        outcome = self._side.outcome()
        OutcomeCheck(self._recording, self._name, outcome, self._used, peer_is_device=False).check()

    def check_retries_end_at(self, frame: Frame) -> None:
        self.play_until(frame)
        self.requester.expect_no_retry(lambda: self._pass_time(self._side.patience_ns))
        outcome = self._side.outcome()
        errors = [each.status for each in outcome.sends if each.status != WcStatus.SUCCESS]
        expected = [WcStatus.RETRY_EXC_ERR] + [WcStatus.WR_FLUSH_ERR] * (len(errors) - 1)
        if errors != expected or outcome.state != QpState.ERR:
            raise mismatch(frame, "in place of an eighth retry the QP must fail with RETRY_EXC_ERR")

    def check_opcode_is_refused(self, frame: Frame) -> None:
        self.play_until(frame)
        self._deliver(frame.data)
        answers = [(each.packet.psn, each.packet.aeth) for each in self._responses]
        syndromes = [(psn, aeth and aeth.syndrome) for psn, aeth in answers]
        is_refused = syndromes == [(frame.packet.psn, Nak.INVALID_REQUEST)]
        if not is_refused or self._side.qp.state != QpState.ERR:
            raise mismatch(frame, "an unknown opcode must draw NAK 0x61 and fail the QP")

    def _moment_of(self, step: Step) -> int:
        is_recorded_receive = step.posts_receives and not self._actor
        return earliest_moment(self._recording, step) if is_recorded_receive else step.after_frame

    def _perform(self, steps: list[Step]) -> None:
        for step in steps:
            self._side.perform(step)
        self._pass_time(SETTLE_NS)

    def _on_own(self, frame: Frame) -> None:
        if frame.kind == Kind.REQUEST:
            self.requester.on_recorded(frame)
        elif frame.kind == Kind.MANAGEMENT:
            self._hang_up_at(frame)
            self._handshake.on_recorded(frame)
        elif frame.kind is None:
            raise Mismatch(f"frame {frame.number} is malformed, and no script sent it")

    def _on_arrival(self, frame: Frame) -> None:
        data = frame.data
        if frame.action == Action.CORRUPT:
            data = data[:-1] + bytes([data[-1] ^ 1])
        if frame.kind == Kind.MANAGEMENT:
            self._hang_up_at(frame)
            self._deliver(self._handshake.translate(frame) if frame.is_sound else data)
        elif frame.kind == Kind.RESPONSE:
            self.requester.on_response(frame, partial(self._deliver, data))
        elif self._has_unknown_opcode(frame):
            self.unknown_opcode = self.unknown_opcode or frame
        else:
            self._deliver(data)
            responses, self._responses = self._responses, []
            self._responder.on_request(frame, responses)

    def _has_unknown_opcode(self, frame: Frame) -> bool:
        if not frame.is_sound or self._side.party.qp_type != QpType.RC:
            return False
        opcode = frame.packet.opcode
        is_rc = opcode & SERVICE_MASK == Service.RC
        return is_rc and opcode not in OPCODES and self._responder.expects(frame)

    def _hang_up_at(self, frame: Frame) -> None:
        """At the first DREQ of either side, because two of them may have crossed."""
        if self._actor and isinstance(message_of(frame), Dreq):
            self._actor.hang_up()
            self._pass_time(SETTLE_NS)

    def _deliver(self, data: bytes) -> None:
        self._port.send(data)
        self._pass_time(SETTLE_NS)
        if self._actor:
            self._actor.react()
            self._pass_time(SETTLE_NS)

    def _wait(self, condition: Callable[[], object]) -> bool:
        def holds() -> object:
            self._collect()
            return condition()

        if condition():
            return True
        has_come = self._fabric.run_until(holds, self._side.patience_ns)
        self._pass_time(SETTLE_NS)
        return has_come

    def _pass_time(self, duration_ns: int) -> None:
        self._fabric.run(duration_ns)
        self._collect()

    def _collect(self) -> None:
        for data in self._port.take():
            try:
                sent = decode(data)
            except Malformed as error:
                raise Mismatch(f"the device sends a malformed frame: {error}") from error
            match kind_of(sent.packet):
                case Kind.REQUEST:
                    self.requester.on_sent(sent)
                case Kind.RESPONSE:
                    self._responses.append(sent)
                case Kind.MANAGEMENT:
                    self._handshake.on_sent(sent)
