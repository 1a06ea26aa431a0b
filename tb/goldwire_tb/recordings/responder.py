"""Holds the device's responses, request by request, against the recorded ones."""

from collections import deque
from dataclasses import replace

from goldwire.verbs import QpType
from goldwire.wire import (
    ACK_WITHOUT_CREDITS,
    DEFAULT_PKEY,
    OPCODES,
    AckKind,
    Aeth,
    Decoded,
    Nak,
    Opcode,
    Operation,
    Packet,
    packet_count,
    psn_add,
    psn_distance,
)
from goldwire_tb.recordings.allowances import Allowance, Used
from goldwire_tb.recordings.compare import check_packet, check_route, describe, mismatch
from goldwire_tb.recordings.failure import find_failure
from goldwire_tb.recordings.recording import Frame, Kind, Recording

_PARTITION_MASK = 0x7FFF
_FROM_THE_MIDDLE = {
    Opcode.READ_RESPONSE_FIRST: Opcode.READ_RESPONSE_MIDDLE,
    Opcode.READ_RESPONSE_ONLY: Opcode.READ_RESPONSE_LAST,
}


class ResponderCheck:
    """Follows the expected PSN and the MSN, which is all that the allowances need to know."""

    def __init__(self, recording: Recording, side: str, used: Used) -> None:
        self._party = recording.parties[side]
        self._recorded = deque(recording.sent_by(side, Kind.RESPONSE))
        self._failure = find_failure(recording, side)
        self._used = used
        self._expected_psn = self._party.attributes.get("rq_psn", 0)
        self._msn = 0
        self._latest_psns: dict[Operation, int] = {}
        self._fetches: set[int] = set()  # the first PSN of each READ or atomic
        self._after_rnr = False
        self._has_naked_again = False
        self._has_failed = False

    def on_request(self, frame: Frame, responses: list[Decoded]) -> None:
        """Take the responses that the device gave to one arriving request."""
        if not self._is_heard(frame):
            self._expect_silence(frame, responses)
            return
        ahead = psn_distance(frame.packet.psn, self._expected_psn)
        if ahead < 0:
            self._on_duplicate(frame, responses)
        elif ahead > 0 and self._after_rnr:
            self._expect_silence(frame, responses)
            self._allow_nak_after_rnr()
        else:
            for response in responses:
                recorded = self._next_recorded(frame, response)
                check_packet(recorded, self._with_overflow_nak(recorded, response.packet))
            if ahead == 0:
                self._advance(frame.packet, responses)

    def expects(self, frame: Frame) -> bool:
        return self._is_heard(frame) and frame.packet.psn == self._expected_psn

    def finish(self) -> None:
        if self._recorded:
            raise mismatch(self._recorded[0], "the device sends no such response")

    def _is_heard(self, frame: Frame) -> bool:
        return (
            self._party.qp_type == QpType.RC
            and not self._has_failed
            and frame.is_sound
            and frame.packet.dest_qp == self._party.qpn
            and frame.packet.pkey & _PARTITION_MASK == DEFAULT_PKEY & _PARTITION_MASK
        )

    def _expect_silence(self, frame: Frame, responses: list[Decoded]) -> None:
        if responses:
            raise mismatch(frame, f"must draw no response, not {describe(responses[0].packet)}")

    def _next_recorded(self, request: Frame, response: Decoded) -> Frame:
        if not self._recorded:
            raise mismatch(request, f"draws {describe(response.packet)}, which was not recorded")
        recorded = self._recorded.popleft()
        if recorded.number < request.number:
            raise mismatch(recorded, f"the device sends no response until frame {request.number}")
        check_route(recorded, response, self._party, self._used)
        return recorded

    def _advance(self, request: Packet, responses: list[Decoded]) -> None:
        kinds = {response.packet.aeth.kind for response in responses if response.packet.aeth}
        self._after_rnr = AckKind.RNR_NAK in kinds
        self._has_naked_again = False
        self._has_failed = AckKind.NAK in kinds
        if kinds - {AckKind.ACK} or request.opcode not in OPCODES:
            return
        info = OPCODES[request.opcode]
        self._msn += info.ends
        if not info.has_payload:
            self._fetches.add(request.psn)
        count = 1
        if info.operation == Operation.READ and request.reth:
            count = packet_count(request.reth.length, self._party.attributes["path_mtu"])
        self._expected_psn = psn_add(request.psn, count)
        self._latest_psns[info.operation] = psn_add(self._expected_psn, -1)

    def _on_duplicate(self, frame: Frame, responses: list[Decoded]) -> None:
        info = OPCODES.get(frame.packet.opcode)
        if info and info.has_payload:
            self._allow_duplicate_acks(frame, responses)
            return
        for position, response in enumerate(responses):
            recorded = self._next_recorded(frame, response)
            packet = response.packet
            if position == 0 and frame.packet.psn not in self._fetches:
                packet = self._with_resumed_opcode(recorded, packet)
            check_packet(recorded, packet)

    def _acknowledgement(self, psn: int, syndrome: int) -> Packet:
        peer_qpn = self._recorded[0].packet.dest_qp if self._recorded else 0
        peer_qpn = self._party.attributes.get("dest_qp_num", peer_qpn)
        return Packet(Opcode.ACKNOWLEDGE, peer_qpn, psn, aeth=Aeth(syndrome, self._msn))

    def _allow_nak_after_rnr(self) -> None:
        aeth = self._recorded[0].packet.aeth if self._recorded else None
        is_first, self._has_naked_again = not self._has_naked_again, True
        if is_first and aeth and aeth.syndrome == Nak.SEQUENCE:
            nak = self._acknowledgement(self._expected_psn, Nak.SEQUENCE)
            check_packet(self._recorded.popleft(), nak)
            self._used.add(Allowance.NAK_AFTER_RNR)

    def _allow_duplicate_acks(self, frame: Frame, responses: list[Decoded]) -> None:
        """Both must name the latest PSN of some operation, and cover the duplicate."""
        if not responses and frame.packet.ack_request:
            raise mismatch(frame, "the device does not acknowledge this duplicate")
        if len(responses) > 1 or not self._recorded:
            raise mismatch(
                frame, "a duplicate draws one ACK in the recording, and at most one here"
            )
        recorded = self._recorded.popleft()
        legal = [
            self._acknowledgement(psn, ACK_WITHOUT_CREDITS)
            for psn in [*self._latest_psns.values(), psn_add(self._expected_psn, -1)]
            if psn_distance(psn, frame.packet.psn) >= 0
        ]
        check_packet(recorded, next((a for a in legal if a.psn == recorded.packet.psn), legal[-1]))
        for response in responses:
            if replace(response.packet, mig_req=False) not in legal:
                raise mismatch(frame, f"this duplicate must not draw {describe(response.packet)}")
        if [response.packet.psn for response in responses] != [recorded.packet.psn]:
            self._used.add(Allowance.DUPLICATE_ACKS)

    def _with_resumed_opcode(self, recorded: Frame, response: Packet) -> Packet:
        if response.opcode not in _FROM_THE_MIDDLE:
            raise mismatch(recorded, f"the device resumes a READ with {describe(response)}")
        opcode = _FROM_THE_MIDDLE[Opcode(response.opcode)]
        if recorded.packet.opcode != opcode:
            return response
        self._used.add(Allowance.RESUMED_READ)
        has_aeth = "aeth" in OPCODES[opcode].extensions
        return replace(response, opcode=opcode, aeth=response.aeth if has_aeth else None)

    def _with_overflow_nak(self, recorded: Frame, response: Packet) -> Packet:
        failure = self._failure
        if not (failure and failure.is_misnamed_overflow and failure.nak is recorded):
            return response
        if not response.aeth or response.aeth.syndrome != Nak.INVALID_REQUEST:
            raise mismatch(recorded, f"an overlong SEND draws {describe(response)} from the device")
        self._used.add(Allowance.SEND_OVERFLOW)
        return replace(response, aeth=response.aeth._replace(syndrome=Nak.REMOTE_OPERATIONAL))
