"""Holds how a side ended against how Linux ended, corrected by the rules where they differ."""

from hashlib import sha256
from itertools import zip_longest

from goldwire.verbs import WC, EventType, QpState, QpType, WcFlags, WcStatus
from goldwire.wire import GRH_SIZE, IPV4_SIZE, Ipv4, Ipv6, Nak
from goldwire_tb.recordings import unreliable
from goldwire_tb.recordings.allowances import Allowance, Used
from goldwire_tb.recordings.failure import Failure, find_failure
from goldwire_tb.recordings.recording import Area, Completion, Kind, Mismatch, Recording, peer_of
from goldwire_tb.recordings.side import Outcome

_UNREMARKABLE = (WcStatus.SUCCESS.name, WcStatus.WR_FLUSH_ERR.name)
_EVENT_OF_NAK: dict[int, EventType] = {
    Nak.INVALID_REQUEST: EventType.QP_REQ_ERR,
    Nak.REMOTE_ACCESS: EventType.QP_ACCESS_ERR,
}
# What Soft-RoCE gives a receive that a bad request was using, and what the rules allow. A flush
# leaves the report to an event.
_RECEIVE_STATUSES: dict[tuple[int, object], list[str]] = {
    (Nak.INVALID_REQUEST, "REM_INV_REQ_ERR"): ["REM_INV_REQ_ERR", "WR_FLUSH_ERR"],
    (Nak.REMOTE_ACCESS, "REM_ACCESS_ERR"): ["LOC_ACCESS_ERR", "WR_FLUSH_ERR"],
}
_IPV4_ID = slice(4, 6)
_KERNEL_INVALIDATE_FLAGS = 5  # the kernel's own bits for a GRH and an invalidated key


def as_recorded(completion: WC) -> Completion:
    """Return a completion by the keys that a recording has."""
    entry: Completion = {"wr_id": completion.wr_id, "status": completion.status.name}
    if completion.opcode is not None:
        entry |= {"opcode": completion.opcode.name, "byte_len": completion.byte_len}
    if completion.wc_flags & WcFlags.WITH_IMM:
        entry["imm"] = completion.imm_data
    if completion.wc_flags & WcFlags.WITH_INV:
        entry["invalidated_rkey"] = completion.invalidated_rkey
    if completion.wc_flags & WcFlags.GRH:
        entry |= {"src_qp": completion.src_qp, "grh": True}
    return entry


class OutcomeCheck:
    """`peer_is_device` says that the side heard a device, and not the recorded frames."""

    def __init__(
        self, recording: Recording, side: str, actual: Outcome, used: Used, *, peer_is_device: bool
    ) -> None:
        self._recording = recording
        self._party = party = recording.parties[side]
        self._actual = actual
        self._used = used
        self._peer_is_device = peer_is_device
        self._buffers = {work.wr_id: work for work in recording.works(side, receives=True)}
        self._sends = [dict(c) for c in party.completions if c["wr_id"] not in self._buffers]
        self._receives = [dict(c) for c in party.completions if c["wr_id"] in self._buffers]
        self._state = party.final_state
        self._events = list(party.async_events)
        self._memory = [bytearray(contents) for contents in actual.memory]

    def check(self) -> None:
        self._allow_missing_invalidate_flag()
        self._allow_missing_sqe()
        self._note_literal_qkeys()
        self._allow_discarded_uc_message()
        if failure := find_failure(self._recording, self._party.name):
            self._correct_receive_status(failure)
            self._allow_missing_event(failure)
        if self._peer_is_device:
            self._correct_send_status()
        self._check_completions("send", self._sends, self._actual.sends)
        self._check_completions("receive", self._receives, self._actual.receives)
        self._allow_datagram_headers()
        for area, contents in zip(self._party.areas, self._memory, strict=True):
            self._check_memory(area, bytes(contents))
        self._same("final state", self._state.name, self._actual.state.name)
        self._same("asynchronous events", self._events, self._actual.events)

    def _same(self, subject: str, expected: object, actual: object) -> None:
        if expected != actual:
            raise Mismatch(f"{self._party.name}, {subject}: expected {expected}, got {actual}")

    def _check_completions(self, queue: str, expected: list[Completion], actual: list[WC]) -> None:
        for at, (theirs, ours) in enumerate(zip_longest(expected, map(as_recorded, actual)), 1):
            if theirs and ours and theirs.keys() == {"wr_id", "status"}:
                ours = {key: ours[key] for key in theirs}
            self._same(f"{queue} completion {at}", theirs, ours)

    def _check_memory(self, area: Area, contents: bytes) -> None:
        subject = f"memory at {area.base:#x}"
        for offset, sample in area.samples:
            found = contents[offset : offset + len(sample)]
            self._same(f"{subject} + {offset}", sample.hex(), found.hex())
        self._same(f"SHA-256 of {subject}", area.final_sha256, sha256(contents).hexdigest())
        if area.unchanged is not None:
            self._same(f"whether {subject} is unchanged", area.unchanged, contents == area.initial)

    def _allow_missing_invalidate_flag(self) -> None:
        for completion in self._receives:
            flags = completion.pop("raw_wc_flags", WcFlags.WITH_INV)
            if flags == _KERNEL_INVALIDATE_FLAGS and "invalidated_rkey" in completion:
                self._used.add(Allowance.NO_WITH_INV)
            elif flags not in (WcFlags.WITH_INV, WcFlags.WITH_INV | WcFlags.GRH):
                raise Mismatch(f"{self._party.name} has a completion with the flags {flags}")

    def _allow_missing_sqe(self) -> None:
        has_failed = any(send["status"] not in _UNREMARKABLE for send in self._sends)
        if has_failed and self._party.qp_type != QpType.RC and self._state == QpState.ERR:
            self._used.add(Allowance.NO_SQE)
            self._state = QpState.SQE
            self._receives = [each for each in self._receives if each["status"] != "WR_FLUSH_ERR"]

    def _note_literal_qkeys(self) -> None:
        """`Side` has sent them by the rule, and the frames were compared."""
        sends = self._recording.works(self._party.name, receives=False)
        if any(work.has_controlled_qkey for work in sends):
            self._used.add(Allowance.LITERAL_QKEY)

    def _allow_discarded_uc_message(self) -> None:
        if self._party.qp_type != QpType.UC:
            return
        by_rules = unreliable.deliver(self._recording, self._party.name, discards_interrupter=False)
        if not by_rules.interrupted:
            return
        self._used.add(Allowance.UC_DISCARDS_FIRST)
        by_linux = unreliable.deliver(self._recording, self._party.name, discards_interrupter=True)
        self._same("receives without the discarded message", by_linux.receives, self._receives)
        digests = [sha256(memory).hexdigest() for memory in (by_rules.memory, self._memory[0])]
        self._same("SHA-256 of memory with the discarded message", *digests)
        self._receives = by_rules.receives
        self._memory[0] = by_linux.memory

    def _correct_receive_status(self, failure: Failure) -> None:
        at = sum(receive["status"] == "SUCCESS" for receive in self._receives)
        if failure.receive is None or at >= min(len(self._receives), len(self._actual.receives)):
            return
        recorded, ours = self._receives[at], self._actual.receives[at].status.name
        if failure.syndrome == Nak.REMOTE_OPERATIONAL:
            if failure.overflows or failure.has_bad_buffer:
                self._same("Soft-RoCE's receive status", "LOC_QP_OP_ERR", recorded["status"])
                recorded["status"] = "LOC_LEN_ERR" if failure.overflows else "LOC_PROT_ERR"
                self._used.add(Allowance.RECEIVE_STATUS)
            return
        allowed = _RECEIVE_STATUSES.get((failure.syndrome, recorded["status"]))
        if failure.overflows and allowed:
            allowed = ["LOC_LEN_ERR"]
        if allowed and ours != recorded["status"]:
            recorded["status"] = ours if ours in allowed else allowed[0]
            self._used.add(Allowance.RECEIVE_STATUS)

    def _allow_missing_event(self, failure: Failure) -> None:
        is_reported = any(receive["status"] not in _UNREMARKABLE for receive in self._receives)
        event = _EVENT_OF_NAK.get(failure.syndrome)
        if event is not None and not is_reported and not self._events:
            self._used.add(Allowance.NO_ERROR_EVENTS)
            self._events = [event.name]

    def _correct_send_status(self) -> None:
        failure = find_failure(self._recording, peer_of(self._party.name))
        if failure and failure.is_misnamed_overflow:
            for send in self._sends:
                if send["status"] not in _UNREMARKABLE:
                    self._same("Soft-RoCE's send status", "REM_OP_ERR", send["status"])
                    send["status"] = "REM_INV_REQ_ERR"
                    self._used.add(Allowance.SEND_OVERFLOW)

    def _allow_datagram_headers(self) -> None:
        """Check the header in each UD buffer, and then put the recorded one in its place."""
        if self._party.qp_type != QpType.UD:
            return
        accepted = (
            frame.decoded
            for _, frame in self._recording.arrivals(self._party.name)
            if frame.is_sound and frame.kind == Kind.REQUEST and frame.decoded and frame.packet.deth
            if frame.packet.deth.qkey == self._party.attributes["qkey"]
        )
        headers = {}
        for completion in self._actual.receives:
            length = completion.byte_len - GRH_SIZE
            arrival = next((each for each in accepted if len(each.packet.payload) == length), None)
            if arrival:
                headers[self._buffers[completion.wr_id].addr] = arrival.network_header
        for address, header in headers.items():
            start = address - self._party.areas[0].base
            area = slice(start, start + GRH_SIZE)
            self._compare_headers(header, bytes(self._memory[0][area]))
            self._memory[0][area] = header.rjust(GRH_SIZE, b"\0")  # the first 20 are undefined

    def _compare_headers(self, recorded: bytes, ours: bytes) -> None:
        ours = ours[-len(recorded) :]
        if self._peer_is_device:
            recorded = self._as_a_device_sends(recorded, ours)
        self._same("header in a UD buffer", recorded.hex(), ours.hex())

    def _as_a_device_sends(self, header: bytes, ours: bytes) -> bytes:
        sender = self._recording.parties[peer_of(self._party.name)]
        if len(header) != IPV4_SIZE:
            ipv6 = Ipv6.unpack(header)
            return ipv6._replace(flow_label=sender.flow_label, hop_limit=sender.hop_limit).pack()
        self._used.add(Allowance.DATAGRAM_HEADER)
        identification = int.from_bytes(ours[_IPV4_ID])
        ipv4 = Ipv4.unpack(header)._replace(identification=identification, ttl=sender.hop_limit)
        return ipv4.with_checksum().pack()
