"""Holds the device's requests against the recorded ones, given the recorded responses.

When a packet is sent again is a matter of timing. What a PSN carries is not, and neither is where
a retry starts, nor that there is one.
"""

from collections.abc import Callable
from dataclasses import replace

from goldwire.verbs import QpType, WcStatus
from goldwire.wire import (
    OPCODES,
    AckKind,
    Decoded,
    Nak,
    Operation,
    Packet,
    Reth,
    packet_count,
    psn_add,
    psn_distance,
)
from goldwire_tb.recordings.allowances import Allowance, Used
from goldwire_tb.recordings.compare import check_packet, check_route, describe, difference, mismatch
from goldwire_tb.recordings.recording import Frame, Kind, Mismatch, Party

MAX_RETRIES = 7

# Lets time pass until the condition holds, and says whether it does.
Wait = Callable[[Callable[[], object]], bool]


class RequesterCheck:
    """Positions are PSNs counted from the QP's first."""

    def __init__(self, party: Party, wait: Wait, used: Used) -> None:
        self._party = party
        self._wait = wait
        self._used = used
        self._packets: list[Decoded] = []  # by position: the request that would start there
        self._our_next = 0
        self._their_next = 0
        self._their_end = 0
        self._they_have_retried = False
        self._unacknowledged = 0
        self._retries = 0  # the device's, since the recording last retried
        self._fruitless_retries = 0  # the recording's, since the last response
        self._has_gone_back = False  # the device, since the last progress
        self._has_read_gap = False
        self._in_rnr_wait = False
        #: The recorded retry that the rules no longer allow.
        self.excess_retry: Frame | None = None

    def on_sent(self, sent: Decoded) -> None:
        """Take a request from the device."""
        at = self._position(sent.packet)
        if at != self._our_next and at != self._unacknowledged:
            oldest = psn_add(self._party.attributes["sq_psn"], self._unacknowledged)
            raise Mismatch(f"the device jumps to {describe(sent.packet)}, not to PSN {oldest:#x}")
        if at < self._our_next:
            self._retries += 1
            self._has_gone_back = True
            self._in_rnr_wait = False
        if at == len(self._packets):
            self._packets += self._resumptions(sent)
        elif cause := difference(self._packets[at].packet, sent.packet, Kind.REQUEST):
            raise Mismatch(f"the device repeats {describe(sent.packet)} differently: {cause}")
        self._our_next = at + self._span(sent.packet)

    def on_recorded(self, frame: Frame) -> None:
        """Take a recorded request, and wait until the device has sent it too."""
        at = self._position(frame.packet)
        if 0 <= at < self._their_next and self._party.qp_type == QpType.RC:
            self._on_recorded_retry(frame)
        elif at != self._their_next and not (
            self._they_have_retried and 0 <= at <= self._their_end
        ):
            expected = psn_add(self._party.attributes["sq_psn"], self._their_next)
            raise mismatch(frame, f"the next PSN is {expected:#x}")
        if not self._wait(lambda: at < len(self._packets)):
            raise mismatch(frame, "the device never sends this PSN")
        check_packet(frame, self._packets[at].packet)
        check_route(frame, self._packets[at], self._party, self._used)
        self._their_next = at + self._span(frame.packet)
        self._their_end = max(self._their_end, self._their_next)

    def on_response(self, frame: Frame, deliver: Callable[[], None]) -> None:
        """Work out what a recorded response acknowledges, and let the device have it."""
        retries = self._retries
        must_retry = frame.is_sound and self._acknowledge(frame.packet)
        deliver()
        may_be_spent = self._party.failed_with(WcStatus.RETRY_EXC_ERR)
        if must_retry and self._retries == retries and not may_be_spent:
            raise mismatch(frame, "the device does not retry at once")

    def expect_no_retry(self, let_timers_run: Callable[[], None]) -> None:
        retries = self._retries
        let_timers_run()
        if self._retries != retries:
            raise Mismatch("the device goes on retrying when it must have stopped")

    def finish(self, let_timers_run: Callable[[], None]) -> None:
        self.expect_no_retry(let_timers_run)
        has_failed = any(each["status"] != "SUCCESS" for each in self._party.completions)
        if len(self._packets) > self._their_end and not has_failed:
            surplus = describe(self._packets[self._their_end].packet)
            raise Mismatch(f"the device sends {surplus}, which was not recorded")

    def _on_recorded_retry(self, frame: Frame) -> None:
        self._they_have_retried = True
        if self._has_read_gap:
            self._used.add(Allowance.SLOW_READ_RETRY)
        self._fruitless_retries += 1
        is_unlimited = self._party.attributes["retry_cnt"] == MAX_RETRIES
        if is_unlimited and self._fruitless_retries > MAX_RETRIES:
            self.excess_retry = self.excess_retry or frame
        elif self._unacknowledged < len(self._packets) and not self._wait(lambda: self._retries):
            raise mismatch(frame, "the device does not retry")
        self._retries = 0

    def _acknowledge(self, response: Packet) -> bool:
        """Advance by the rules. Return whether the response calls for a retry at once."""
        at = self._position(response)
        if not self._unacknowledged <= at < len(self._packets):
            return False
        is_data = OPCODES[response.opcode].operation != Operation.ACKNOWLEDGE
        kind = response.aeth.kind if response.aeth else AckKind.ACK
        covered = at + 1 if kind == AckKind.ACK and not is_data else at
        before = self._unacknowledged
        while self._unacknowledged < covered and not self._is_fetch(self._unacknowledged):
            self._unacknowledged += 1
        has_gap = self._unacknowledged < covered
        if is_data and not has_gap:
            self._unacknowledged += 1
        if self._unacknowledged != before:
            self._note_progress()
        if kind == AckKind.RNR_NAK:
            self._in_rnr_wait = True
            self._fruitless_retries = 0
        if self._in_rnr_wait:
            return False
        if has_gap and kind == AckKind.ACK:
            # What was in flight when the device went back must not send it back again.
            self._has_read_gap |= is_data and not self._has_gone_back
            return not self._has_gone_back
        return response.aeth is not None and response.aeth.syndrome == Nak.SEQUENCE

    def _note_progress(self) -> None:
        self._fruitless_retries = 0
        self._has_gone_back = self._has_read_gap = False

    def _is_fetch(self, at: int) -> bool:
        return not OPCODES[self._packets[at].packet.opcode].has_payload

    def _position(self, packet: Packet) -> int:
        return psn_distance(packet.psn, self._party.attributes.get("sq_psn", 0))

    def _span(self, request: Packet) -> int:
        if request.reth and OPCODES[request.opcode].operation == Operation.READ:
            return packet_count(request.reth.length, self._party.attributes["path_mtu"])
        return 1

    def _resumptions(self, sent: Decoded) -> list[Decoded]:
        """Return the request, and for a READ the one that would resume it at each later PSN."""
        packets = [sent]
        for done in range(1, self._span(sent.packet)):
            assert sent.packet.reth is not None
            address, rkey, length = sent.packet.reth
            skipped = done * self._party.attributes["path_mtu"]
            rest = Reth(address + skipped, rkey, length - skipped)
            resumed = replace(sent.packet, psn=psn_add(sent.packet.psn, done), reth=rest)
            packets.append(sent._replace(packet=resumed))
        return packets
