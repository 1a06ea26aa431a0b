"""The model with one fault each, which must fail the test of that rule with a telling message."""

from dataclasses import replace

import pytest

from goldwire.errors import InputError
from goldwire.verbs import WC, Access, SendFlags, WcStatus
from goldwire.wire import Aeth, Malformed, Opcode, decode, encode, psn_add
from goldwire_tb.conformance.failure import Nonconformance
from tests.conformance.model_core import BY_NAME, ModelCore, PacketCore, failures, run_case

ALL_RIGHTS = Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC


def core(base=ModelCore, **members):
    return type("FaultyCore", (base,), members)


def set_up_with(**changes):
    return core(connect=lambda self, given: ModelCore.connect(self, replace(given, **changes)))


def posting_with(**changes):
    return core(
        post_send=lambda self, qp, wr: ModelCore.post_send(self, qp, replace(wr, **changes))
    )


def changing(method, where, changes):
    def change(self, packet):
        if not where(packet):
            return [packet]
        new = {name: new(packet) if callable(new) else new for name, new in changes.items()}
        return [replace(packet, **new)] if changes else []

    return core(PacketCore, **{method: change})


def sending(where=bool, **changes):
    """With no changes, the packets are lost."""
    return changing("on_transmit", where, changes)


def hearing(where=bool, **changes):
    return changing("on_receive", where, changes)


def completing(change):
    async def poll(self):
        return change(await ModelCore.poll(self))

    return core(poll=poll)


def syndrome(value):
    return lambda packet: packet.aeth and packet.aeth.syndrome == value


def is_rnr_nak(packet):
    return packet.aeth and packet.aeth.kind == 0x20


def opcode(value):
    return lambda packet: packet.opcode == value


def with_syndrome(value):
    return lambda packet: Aeth(value, packet.aeth.msn)


def routed(**changes):
    def outward(self, frame):
        route, packet, _ = decode(frame)
        new = {name: new(packet) for name, new in changes.items()}
        return [encode(route._replace(**new), packet)]

    return core(outward=outward)


class TrustsAnyIcrc(ModelCore):
    def inward(self, frame):
        repaired = frame[:-1] + bytes([frame[-1] ^ 0x10])
        try:
            decode(repaired)
        except Malformed:
            return [frame]
        return [repaired]


class IgnoresRegionRights(ModelCore):
    async def register(self, length, access):
        return await super().register(length, access | ALL_RIGHTS)


class ScribblesOnMemory(ModelCore):
    async def send_frame(self, frame):
        self.mr.write(bytes(16), self.mr.length - 16)
        await super().send_frame(frame)


class CompletesWhenPosted(ModelCore):
    async def post_send(self, qp_num, wr):
        self.early = [WC(wr.wr_id, WcStatus.SUCCESS, qp_num)]
        await super().post_send(qp_num, wr)

    async def poll(self):
        return self.early


class CompletesBeforeData(ModelCore):
    async def read_memory(self, region, offset, length):
        is_late = self.time_ns < 10_000
        return bytes(length) if is_late else await super().read_memory(region, offset, length)


class Babbles(ModelCore):
    def outward(self, frame):
        return [frame] * 10_000


SEQUENCE_NAK, ACK = syndrome(0x60), syndrome(0x1F)
FAULTS = [
    ("responder_one_packet_write", ScribblesOnMemory, "the memory at"),
    ("responder_one_packet_write", Babbles, "never stops sending"),
    ("responder_one_packet_send", CompletesBeforeData, "the memory at"),
    ("responder_one_packet_send_imm", hearing(immediate=7), "imm_data is 7"),
    ("responder_one_packet_send", completing(lambda wcs: wcs * 2), "completed twice"),
    ("responder_psn_wraps", sending(ACK, psn=lambda p: psn_add(p.psn, 1)), "expected an ACK"),
    ("responder_acks_inside_message", hearing(ack_request=False), "waited 160 us for an ACK"),
    ("responder_gap_draws_nak", sending(SEQUENCE_NAK), "for NAK 0x60"),
    ("responder_gap_draws_nak", sending(SEQUENCE_NAK, psn=lambda p: p.psn ^ 1), "expected NAK"),
    ("responder_rnr_nak_send", set_up_with(min_rnr_timer=1), "syndrome 0x21"),
    ("responder_qp_forbids_write", set_up_with(qp_access_flags=ALL_RIGHTS), "expected NAK 0x61"),
    ("responder_region_forbids_read", IgnoresRegionRights, "expected NAK 0x62"),
    ("responder_bad_rkey_write", sending(aeth=with_syndrome(0x61)), "expected NAK 0x62"),
    ("responder_drops_corrupt_icrc", TrustsAnyIcrc, "should have been silent"),
    ("responder_drops_wrong_pkey", hearing(pkey=0xFFFF), "should have been silent"),
    ("responder_accepts_any_migreq", hearing(lambda p: p.mig_req), "the core has sent nothing"),
    ("responder_fetch_add", sending(atomic_ack=0), "the original value"),
    ("responder_duplicate_fetch_add", set_up_with(max_rd_atomic=1), "for ATOMIC_ACKNOWLEDGE"),
    ("responder_read_pads", sending(payload=lambda p: bytes(len(p.payload))), "the payload"),
    ("requester_one_packet_write", sending(dest_qp=5), "unknown QP 0x5"),
    ("requester_one_packet_write", routed(dst_mac=lambda p: bytes(6)), "destination MAC"),
    ("requester_one_packet_write", core(outward=lambda _, f: [f[:-4] + f[:-5:-1]]), "byte"),
    ("requester_one_packet_send_imm", posting_with(imm_data=1), "the immediate"),
    ("requester_path_mtu_512", set_up_with(path_mtu=256), "expected RC_WRITE_ONLY"),
    ("requester_keeps_udp_source_port", routed(src_port=lambda p: p.psn % 999), "source ports"),
    ("requester_sends_its_pkey", sending(pkey=0xFFFF), "the P_Key"),
    ("requester_solicited_send", sending(solicited=True), "SE bits"),
    ("requester_atomic_compare_swap", posting_with(swap=0), "the atomic_eth"),
    ("requester_read", hearing(payload=lambda p: p.payload[::-1]), "the memory at"),
    ("requester_keeps_read_depth", set_up_with(max_rd_atomic=2), "should have been silent"),
    ("requester_fence_waits_for_read", posting_with(send_flags=SendFlags.SIGNALED), "silent"),
    ("requester_unsignaled", posting_with(send_flags=SendFlags.SIGNALED), "the wr_id"),
    ("requester_completes_only_when_acked", CompletesWhenPosted, "should not have"),
    ("requester_ack_covers_earlier_psns", completing(lambda wcs: wcs[::-1]), "the wr_id"),
    ("requester_drops_corrupt_ack", TrustsAnyIcrc, "should not have"),
    ("requester_accepts_any_credit_code", hearing(syndrome(0)), "for the completion"),
    ("requester_fatal_nak_remote_access", hearing(aeth=with_syndrome(0x63)), "with REM_OP_ERR"),
    ("requester_nak_resends", hearing(SEQUENCE_NAK), "waited 160 us for RC_WRITE_ONLY"),
    ("requester_nak_spends_retry", set_up_with(retry_cnt=3), "for the completion"),
    ("requester_timeout_write", core(slowness=0.9), "should have waited 262.14 us"),
    ("requester_timeout_write", core(slowness=4.2), "for a timeout"),
    ("requester_timeout_zero", set_up_with(timeout=1), "should have been silent"),
    ("requester_retry_count_2", set_up_with(retry_cnt=3), "should have been silent"),
    ("requester_retry_count_2", set_up_with(retry_cnt=1), "for a timeout"),
    ("requester_rnr_waits", hearing(is_rnr_nak, aeth=with_syndrome(0x21)), "the RNR NAK"),
    ("requester_rnr_outlasts_ack_timer", hearing(is_rnr_nak), "the RNR NAK"),
    ("requester_rnr_retry_count", set_up_with(rnr_retry=7), "should have been silent"),
    ("requester_rnr_retry_forever", set_up_with(rnr_retry=6), "waited"),
    ("requester_ack_past_read_is_nak", hearing(ACK), "for RC_READ_REQUEST"),
    ("ud_requester_uses_own_qkey", set_up_with(qkey=1), "the deth"),
    ("core_to_model_rc", core(outward=lambda _, frame: [frame, frame]), "on a clean link"),
    ("core_to_model_with_lost_response", set_up_with(timeout=0), "for the completion"),
    ("model_to_core_with_lost_response", sending(opcode(Opcode.ACKNOWLEDGE)), "RETRY_EXC_ERR"),
]


@pytest.mark.parametrize(("name", "adapter", "message"), FAULTS, ids=[row[0] for row in FAULTS])
def test_a_fault_fails_its_test(tmp_path, name, adapter, message):
    with pytest.raises(Nonconformance, match=message):
        run_case(name, tmp_path, adapter=adapter)


def test_a_dead_core_passes_no_test(tmp_path):
    async def nothing(self, *arguments):
        return []

    dead = core(send_frame=nothing, take_frames=nothing, poll=nothing)
    messages = failures(tmp_path, adapter=dead)
    assert list(messages) == list(BY_NAME)
    assert all(message.endswith("the core has sent nothing") for message in messages.values())


def returning(method, value):
    async def wrong(self, *arguments):
        return value

    wrong.__name__ = method
    return core(**{method: wrong})


@pytest.mark.parametrize(
    ("method", "value", "message"),
    [
        ("register", 0x1000, "register must return a Region, not 4096"),
        ("connect", None, "connect must return a QP number, not None"),
        ("read_memory", b"", "read_memory must return 64 bytes"),
        ("take_frames", b"one frame", "take_frames must return a list of bytes"),
        ("take_frames", None, "take_frames must return a list of bytes, not None"),
        ("poll", [1], r"poll must return a list of WC, not \[1\]"),
        ("poll", None, "poll must return a list of WC, not None"),
        ("wait", None, "wait did not move its now_ns"),
    ],
)
def test_a_wrong_return_value_names_the_method(tmp_path, method, value, message):
    with pytest.raises(InputError, match=message):
        run_case("responder_one_packet_send", tmp_path, adapter=returning(method, value))
