"""An allowance is found by behaviour, and fails a device that behaves as Soft-RoCE does."""

from contextlib import nullcontext
from dataclasses import replace
from hashlib import sha256

import pytest

from goldwire.driver import HostMemory
from goldwire.hca import Hca
from goldwire.regs.hca import COMPLETION_SIZE, EVENT_ENTRY_SIZE, Completion, WcStatus
from goldwire.wire import Nak, Opcode, decode, encode
from goldwire_tb.recordings import Allowance
from goldwire_tb.recordings.scenario import initial_memory
from tests.recordings.copies import Copy


class Meddler(Hca):
    """The model, with a function between it and the wire or its completion queues."""

    def __init__(self, *, sends=None, hears=None, completes=None, has_events=True):
        super().__init__(MeddledMemory(completes, has_events))
        self._sends, self._hears = sends, hears

    def run(self, max_frames=None):
        frames = super().run(max_frames)
        if not self._sends:
            return frames
        return [encode(*self._sends(*decode(frame)[:2])) for frame in frames]

    def receive(self, frame):
        if not self._hears or self._hears(decode(frame).packet):
            super().receive(frame)


class MeddledMemory(HostMemory):
    """Tells completions and events by their size, which no payload in these recordings has."""

    def __init__(self, completes, has_events):
        super().__init__()
        self._completes, self._has_events = completes, has_events

    def write(self, address, data):
        if self._completes and len(data) == COMPLETION_SIZE:
            data = self._completes(Completion.unpack(data)).pack()
        if self._has_events or len(data) != EVENT_ENTRY_SIZE:
            super().write(address, data)


def packets(when, **changes):
    return lambda route, packet: (route, replace(packet, **changes) if when(packet) else packet)


def routes(**changes):
    return lambda route, packet: (route._replace(**changes), packet)


def operational_error(route, packet):
    if packet.aeth and packet.aeth.syndrome == Nak.INVALID_REQUEST:
        packet.aeth = packet.aeth._replace(syndrome=Nak.REMOTE_OPERATIONAL)
    return route, packet


def op_error(entry):
    is_overflow = entry.status == WcStatus.LOC_LEN_ERR
    return entry._replace(status=WcStatus.LOC_QP_OP_ERR) if is_overflow else entry


UC_PSN = Copy.of("uc_drop_middle").packet(1).psn
READ_PSN = Copy.of("rc_drop_read_response_middle").packet(1).psn
MISBEHAVIOURS = {
    Allowance.NO_ERROR_EVENTS: ("rc_nak_access_bad_rkey_write", {"has_events": False}),
    Allowance.SEND_OVERFLOW: ("rc_nak_invalid_send_too_long", {"sends": operational_error}),
    Allowance.RECEIVE_STATUS: ("rc_nak_invalid_send_too_long", {"completes": op_error}),
    Allowance.RESUMED_READ: (
        "rc_drop_read_response_last",
        {
            "sends": packets(
                lambda packet: packet.opcode == Opcode.READ_RESPONSE_ONLY,
                opcode=Opcode.READ_RESPONSE_LAST,
            )
        },
    ),
    Allowance.UC_DISCARDS_FIRST: (
        "uc_drop_middle",
        {"hears": lambda packet: packet.psn != UC_PSN + 4},
    ),
    Allowance.SLOW_READ_RETRY: (
        "rc_drop_read_response_middle",
        {"hears": lambda packet: packet.psn != READ_PSN + 3},
    ),
    Allowance.NO_WITH_INV: (
        "rc_send_invalidate",
        {"completes": lambda entry: entry._replace(has_invalidate=0)},
    ),
    Allowance.NO_FLOW_LABEL: ("rc_mixed_ipv6_tclass_flowlabel", {"sends": routes(flow_label=0)}),
    Allowance.OWN_HOP_LIMIT: ("rc_mixed_ipv4_tclass", {"sends": routes(hop_limit=64)}),
    Allowance.DATAGRAM_HEADER: ("ud_send_ipv4", {"sends": routes(traffic_class=4)}),
}


@pytest.mark.parametrize("allowance", MISBEHAVIOURS, ids=lambda allowance: allowance.name)
def test_a_device_must_keep_the_rule_behind_an_allowance(allowance, tmp_path):
    name, meddling = MISBEHAVIOURS[allowance]
    honest = Copy.of(name).check(tmp_path, lambda: nullcontext(Meddler()))
    assert honest.failures == [] and allowance in honest.allowances
    assert Copy.of(name).check(tmp_path, lambda: nullcontext(Meddler(**meddling))).failures


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rc_mixed_ipv4", set()),
        ("rc_rnr_retry_exceeded", {Allowance.NAK_AFTER_RNR}),
        ("rc_drop_last_request_timeout", {Allowance.DUPLICATE_ACKS}),
        ("scapy_retry7_never_gives_up", {Allowance.ENDLESS_RETRIES}),
    ],
)
def test_a_recording_gets_only_the_allowances_that_it_needs(name, expected, tmp_path):
    assert Copy.of(name).check(tmp_path).allowances == expected


def test_endless_retries_are_allowed_only_for_retry_cnt_7(tmp_path):
    copy = Copy.of("scapy_retry7_never_gives_up")
    copy.endpoint("B")["retry_cnt"] = 6
    assert "the device does not retry" in copy.check(tmp_path).failures[0]


def passes_with(copy, folder):
    result = copy.check(folder)
    assert result.failures == []
    return result.allowances


def test_an_unknown_opcode_that_linux_dropped_must_draw_a_nak(tmp_path):
    copy = Copy.of("scapy_bad_pkey_dropped")
    copy.change(1, pkey=0xFFFF, opcode=0x1B)
    assert passes_with(copy, tmp_path) == {Allowance.UNKNOWN_OPCODE}
    deaf = {"hears": lambda packet: packet.opcode != 0x1B}
    assert (
        "must draw NAK 0x61"
        in copy.check(tmp_path, lambda: nullcontext(Meddler(**deaf))).failures[0]
    )


def test_a_failed_uc_qp_that_linux_took_to_err_must_be_in_sqe(tmp_path):
    copy = Copy.of("uc_write")
    first, second = copy.document["timeline"][:2]
    second["wrs"][0]["lkey"] += 1
    copy.frames[1:] = copy.document["frames"][1:] = []
    copy.document["timeline"] = [first, second]
    sends = [copy.document["completions"]["A"][0], {"wr_id": 2, "status": "LOC_PROT_ERR"}]
    copy.document["completions"] = {"A": sends, "B": []}
    copy.endpoint("A")["final_qp_state"] = "ERR"
    memory = copy.endpoint("B")["memory"]
    final = bytearray(initial_memory(memory["seed"], memory["size"]))
    offset = first["wrs"][0]["remote_addr"] - memory["base"]
    final[offset : offset + 64] = copy.packet(1).payload
    memory.update(final_sha256=sha256(final).hexdigest(), changed=memory["changed"][:1])
    assert passes_with(copy, tmp_path) == {Allowance.NO_SQE}


def test_a_receive_that_linux_failed_may_be_flushed_with_an_event(tmp_path):
    copy = Copy.of("scapy_short_first_packet")
    copy.change(1, opcode=Opcode.SEND_FIRST, reth=None)
    copy.document["completions"]["B"][0]["status"] = "REM_INV_REQ_ERR"
    assert passes_with(copy, tmp_path) == {Allowance.RECEIVE_STATUS, Allowance.NO_ERROR_EVENTS}


def test_a_qkey_with_its_top_bit_set_must_be_the_qps_own(tmp_path):
    copy, top_bit = Copy.of("ud_bad_qkey"), 1 << 31
    copy.endpoint("B")["qkey"] |= top_bit
    for number, step in enumerate(copy.document["timeline"][1:], 1):
        step["wrs"][0]["remote_qkey"] |= top_bit
        deth = copy.packet(number).deth
        copy.change(number, deth=deth._replace(qkey=deth.qkey | top_bit))
    assert Allowance.LITERAL_QKEY in passes_with(copy, tmp_path)
    literal = {"sends": packets(lambda packet: True, deth=deth._replace(qkey=top_bit))}
    assert copy.check(tmp_path, lambda: nullcontext(Meddler(**literal))).failures
