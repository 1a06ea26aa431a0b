"""Mistakes that other RDMA implementations have shipped."""

import zlib

import pytest

from goldwire.verbs import SGE, QpState, QpType, SendFlags
from goldwire.wire import Reth
from tests.hca.packets import (
    ack,
    datagram,
    far,
    nak,
    packet,
    pattern,
    read,
    read_request,
    read_response,
    request,
    reth,
    send,
    write,
    write_only,
)

DATA = pattern(600)
FIRST, MIDDLE, LAST = DATA[:256], DATA[256:512], DATA[512:]
FENCED = SendFlags.SIGNALED | SendFlags.FENCE


def icrc_of(frame, masks):
    """The ICRC worked out apart from the codec. `masks` are ORed in from the IP header on."""
    covered = bytearray(frame[14:-4])
    for offset, mask in masks.items():
        covered[offset] |= mask
    return zlib.crc32(b"\xff" * 8 + covered).to_bytes(4, "little")


@pytest.mark.parametrize(("length", "pad"), [(1, 3), (2, 2), (3, 1)])
def test_icrc_covers_the_pad(rig, length, pad):
    masks = dict.fromkeys([1, 8, 10, 11, 26, 27, 32], 0xFF)
    rc, region = rig.connect(), rig.region(4)
    rc.post(write(1, rig.region(pattern(length)).sge()))
    [frame] = rig.take_frames()
    assert (len(frame), frame[43] >> 4 & 3) == (78, pad)
    assert frame[70:] == pattern(length) + bytes(pad) + icrc_of(frame, masks)

    arriving = bytearray(rc.frame(write_only(100, region, pattern(length))))
    arriving[73] = 0xAA
    rig.inject_frames(arriving)
    rc.expect_silence()
    rig.inject_frames(arriving[:-4] + icrc_of(arriving, masks))
    rc.expect(ack(100, msn=1))
    assert region.read() == pattern(length) + bytes(pad)


def test_ipv6_icrc_masks_traffic_class_flow_label_and_hop_limit(rig):
    masks = {0: 0x0F} | dict.fromkeys([1, 2, 3, 7, 46, 47, 52], 0xFF)
    rig.readdress("2001:db8::2", "2001:db8::1")
    rc, region = rig.connect(), rig.region(4)
    rerouted = bytearray(rc.frame(write_only(100, region, b"data")))
    rerouted[14:18], rerouted[21] = bytes.fromhex("6a3bcdef"), 1
    rig.inject_frames(rerouted)
    [answer] = rig.take_frames()
    assert (region.read(), answer[-4:]) == (b"data", icrc_of(answer, masks))


def test_duplicate_read_inside_a_write_leaves_the_write_open(rig):
    rc, source, sink = rig.connect(), rig.region(b"read"), rig.region(600)
    rc.inject(read_request(100, source, 4), packet(0x06, 101, FIRST, reth=reth(sink, 600)))
    rc.inject(read_request(100, source, 4), packet(0x07, 102, MIDDLE), request(0x08, 103, LAST))
    replay = read_response(0x10, 100, b"read", msn=1)
    rc.expect(replay, replay, ack(103, msn=2))
    assert sink.read() == DATA


def test_ack_of_a_duplicate_write_does_not_carry_a_later_reads_psn(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject(write_only(100, region, b"data"), read_request(101, region, 4))
    rc.expect_psns(100, 101)
    rc.inject(write_only(100, region, b"data"))
    rc.expect(ack(100, msn=2))


def test_read_retried_several_times_asks_only_for_the_rest(rig):
    rc, region = rig.connect(timeout=4), rig.region(600)
    rc.post(read(1, region.sge()))
    rc.expect(request(0x0C, 500, reth=far(600)))
    rc.inject(read_response(0x0D, 500, FIRST))
    for _ in range(2):
        rig.expect_after(65_536)
        rc.expect(request(0x0C, 501, reth=far(344, offset=256)))
    rc.inject(read_response(0x0D, 501, MIDDLE))
    rig.expect_after(65_536)
    rc.expect(request(0x0C, 502, reth=far(88, offset=512)))
    rc.inject(read_response(0x10, 502, LAST))
    rc.expect_completions((1, "SUCCESS"))
    assert region.read() == DATA


def test_last_ack_alone_completes_the_first_write_and_retries_from_the_read(rig):
    rc = rig.connect()
    rc.post(write(1), read(2, rig.region(4).sge()), write(3))
    rc.expect_psns(500, 501, 502)
    rc.inject(ack(502))
    rc.expect_completions((1, "SUCCESS"))
    rc.expect(request(0x0C, 501, reth=far(4)), request(0x0A, 502, reth=far(0)))


def test_ack_timer_does_not_cut_an_rnr_wait_short(rig):
    rc = rig.connect(timeout=2, retry_cnt=0)
    rc.post(send(1))
    rc.expect_psns(500)
    rc.inject(nak(0x2C, 500))
    rig.expect_after(640_000)
    rc.expect_psns(500)
    assert rig.counters() == {"rcvd_rnr_err": 1}


def test_rnr_retry_seven_retries_without_limit(rig):
    rc = rig.connect(rnr_retry=7)
    rc.post(send(1, rig.region(DATA).sge()))
    for _ in range(20):
        rc.expect_psns(500, 501, 502)
        rc.inject(nak(0x21, 500))
        rig.expect_after(10_000)
    rc.inject(ack(502))
    rc.expect_completions((1, "SUCCESS"))


def test_second_rnr_nak_for_a_later_message_does_not_deadlock(rig):
    rc = rig.connect(rnr_retry=1)
    rc.post(send(1), send(2))
    rc.expect_psns(500, 501)
    for psn, resent in [(500, [500, 501]), (501, [501])]:
        rc.inject(nak(0x21, psn))
        rig.expect_after(10_000)
        rc.expect_psns(*resent)
    rc.inject(ack(501))
    rc.expect_completions((1, "SUCCESS"), (2, "SUCCESS"))


def test_msn_advances_once_for_a_write_of_many_packets(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject(request(0x06, 100, FIRST, reth=reth(region, 600)))
    rc.inject(request(0x07, 101, MIDDLE), request(0x08, 102, LAST))
    rc.expect(ack(100, msn=0), ack(101, msn=0), ack(102, msn=1))


def test_fence_waits_only_for_earlier_reads_and_atomics(rig):
    rc = rig.connect()
    rc.post(write(1), write(2, send_flags=FENCED))
    rc.expect_psns(500, 501)
    rc.post(read(3, rig.region(260).sge()), write(4), write(5, send_flags=FENCED))
    rc.inject(read_response(0x0D, 502, FIRST))
    rc.expect_psns(502, 504)
    rc.inject(read_response(0x0F, 503, b"last"))
    rc.expect_psns(505)


@pytest.mark.parametrize("opcode", [0x0A, 0x0C])
def test_address_plus_length_beyond_64_bits_is_an_access_error(rig, opcode):
    rc, region = rig.connect(), rig.region(64, addr=0)
    payload = pattern(32) if opcode == 0x0A else b""
    rc.inject(request(opcode, 100, payload, reth=Reth(2**64 - 16, region.rkey, 32)))
    rc.expect(nak(0x62, 100))
    assert region.read() == bytes(64)


def test_datagram_too_long_for_its_buffer_is_dropped_and_the_qp_stays_usable(rig):
    ud, region = rig.connect(QpType.UD), rig.region(44)
    ud.post_recv(1, region.sge())
    ud.inject(datagram(b"large"))
    ud.expect_receives()
    assert region.read() == bytes(44)
    ud.inject(datagram(b"fits"))
    ud.expect_receives((1, "SUCCESS"))
    assert region.read(4, 40) == b"fits"


def test_zero_length_read_needs_no_key_at_either_end(rig):
    rc = rig.connect()
    rc.inject(request(0x0C, 100, reth=Reth(0xDEAD, 0xBEEF, 0)))
    rc.expect(read_response(0x10, 100, b"", msn=1))
    rc.post(read(1, SGE(0xDEAD, 0, 0xBEEF)))
    rc.inject(read_response(0x10, 500, b""))
    rc.expect_completions((1, "SUCCESS"))


def test_zero_length_message_uses_one_psn(rig):
    rc = rig.connect()
    rc.post(write(1), write(2))
    rc.expect(request(0x0A, 500, reth=far(0)), request(0x0A, 501, reth=far(0)))


def test_entries_of_unequal_size_add_up_to_their_true_sum(rig):
    rc, region = rig.connect(), rig.region(DATA)
    rc.post(write(1, region.sge(1, 599), region.sge(300), SGE(0, 0, 0), region.sge(7, 400)))
    gathered = DATA[599:] + DATA[:300] + DATA[400:407]
    rc.expect(packet(0x06, 500, gathered[:256], reth=far(308)), request(0x08, 501, gathered[256:]))


def test_polling_past_the_last_completion_loses_nothing(rig):
    rc = rig.create(send_cq=rig.host.create_cq(2)).bring_up()
    for wr_id in range(5):
        rc.post(write(wr_id))
        rc.inject(ack(500 + wr_id))
        rc.expect_completions((wr_id, "SUCCESS"))
        assert rc.completions() == rc.completions() == []
    assert rig.counters() == {}


def test_write_of_whole_mtus_ends_without_an_empty_packet(rig):
    rc = rig.connect()
    rc.post(write(1, rig.region(DATA).sge(512)))
    rc.expect(packet(0x06, 500, FIRST, reth=far(512)), request(0x08, 501, MIDDLE))


def test_work_posted_while_data_streams_keeps_every_packet_whole(rig):
    rc, region = rig.connect(), rig.region(pattern(4099))
    rc.qp.post_send(write(1, region.sge()))
    rc.qp.post_send(write(2, region.sge(5)))
    sent = rc.sent()
    assert [len(each.payload) for each in sent] == [256] * 16 + [3, 5]
    assert b"".join(each.payload for each in sent) == pattern(4099) + pattern(5)


def test_payloads_narrower_than_a_beat_keep_two_qps_moving(rig):
    one, other, region = rig.connect(), rig.connect(sq_psn=900), rig.region(DATA)
    for tested in (one, other):
        tested.qp.post_send([write(size, region.sge(size)) for size in (1, 2, 3)])
    sent = sorted((each.psn, len(each.payload)) for each in one.sent())
    assert sent == [(500, 1), (501, 2), (502, 3), (900, 1), (901, 2), (902, 3)]


@pytest.mark.parametrize(
    "destination", [{"dst": bytes([192, 0, 2, 9])}, {"dst_mac": bytes.fromhex("020000000009")}]
)
def test_flooded_datagram_for_another_host_is_dropped(rig, destination):
    ud = rig.connect(QpType.UD)
    ud.post_recv(1, rig.region().sge())
    ud.inject(datagram(b"not ours"), **destination)
    ud.expect_receives()
    assert rig.counters() == {"rx_drop_address": 1}


@pytest.mark.parametrize("ending", ["reset", "destroy"])
def test_timer_of_a_reset_or_destroyed_qp_spares_its_next_user(rig, ending):
    rc = rig.connect(timeout=4, retry_cnt=0)
    rc.post(write(1))
    if ending == "reset":
        rc.move(QpState.RESET)
    else:
        rc.qp.close()
        rc = rig.create(qp_num=0x11)
    rc.bring_up(timeout=10, sq_psn=900).post(write(2))
    rig.wait(1_000_000)
    rc.expect_psns(500, 900)
    rc.expect_completions()
    assert (rc.state, rig.counters()) == ("RTS", {})
