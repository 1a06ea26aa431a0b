"""What a reliable responder does with good requests, and with their duplicates."""

from dataclasses import replace

import pytest

from goldwire.verbs import SGE, WC, Access, Feature, QpState, WcFlags, WcOpcode, WcStatus
from goldwire.wire import AtomicEth, Reth, cnp
from tests.hca.packets import (
    ack,
    atomic_ack,
    fetch_add,
    nak,
    packet,
    pattern,
    read_request,
    read_response,
    request,
    reth,
    write_only,
)

DATA = pattern(600)
FIRST, MIDDLE, LAST = DATA[:256], DATA[256:512], DATA[512:]


@pytest.mark.parametrize("mtu", [256, 512, 1024, 2048, 4096])
def test_write_and_read_cross_scattered_pages_at_every_mtu(rig, mtu):
    rc, data = rig.connect(path_mtu=mtu), pattern(2 * mtu + 1)
    region = rig.region(len(data), addr=0x1234_5FFD)
    first, middle, last = data[:mtu], data[mtu:-1], data[-1:]
    rc.inject(packet(0x06, 100, first, reth=reth(region, len(data))), packet(0x07, 101, middle))
    rc.inject(request(0x08, 102, last))
    rc.expect(ack(102, msn=1))
    assert region.read() == data
    rc.inject(read_request(103, region, len(data)))
    rc.expect(
        read_response(0x0D, 103, first, msn=2),
        read_response(0x0E, 104, middle),
        read_response(0x0F, 105, last, msn=2),
    )


def test_only_ack_request_draws_an_ack(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject(packet(0x0A, 100, b"data", reth=reth(region, 4)))
    rc.expect_silence()
    rc.inject(request(0x06, 101, FIRST, reth=reth(region, 600)))
    rc.expect(ack(101, msn=1))


def test_burst_of_requests_is_acknowledged_in_order_through_its_last(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject_burst(*(write_only(100 + i, region, b"data", offset=4 * i) for i in range(8)))
    acks = [(each.psn, each.aeth.syndrome, each.aeth.msn) for each in rc.sent()]
    assert acks == sorted(set(acks))
    assert acks[-1] == (107, 0x1F, 8)
    assert all(msn == psn - 99 for psn, _, msn in acks)


def test_read_and_atomic_responses_are_never_coalesced_away(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject_burst(
        read_request(100, region, 4, offset=16),
        write_only(101, region, b"data", offset=32),
        fetch_add(102, region, 1),
        write_only(103, region, b"data", offset=32),
    )
    sent = [(each.opcode, each.psn) for each in rc.sent() if each.psn != 101]
    assert sent == [(0x10, 100), (0x12, 102), (0x11, 103)]


def test_send_fills_unequal_entries_and_skips_empty_ones(rig):
    rc, region = rig.connect(), rig.region()
    rc.post_recv(1, region.sge(3, 1000), SGE(0, 0, 0), region.sge(300, 500), region.sge(400))
    rc.inject(packet(0x00, 100, FIRST), packet(0x01, 101, MIDDLE), request(0x02, 102, LAST))
    rc.expect(ack(102, msn=1))
    assert rc.receives() == [WC(1, WcStatus.SUCCESS, 0x11, WcOpcode.RECV, 600)]
    assert region.read() == DATA[303:] + bytes(203) + DATA[3:303] + bytes(200) + DATA[:3] + bytes(
        21
    )


@pytest.mark.parametrize("immediate", [0, 0x0102_0304])
def test_immediate_data_reaches_the_completion(rig, immediate):
    rc, region, unused = rig.connect(), rig.region(), rig.region(4)
    rc.post_recv(1, region.sge())
    rc.post_recv(2, unused.sge())
    rc.inject(request(0x05, 100, b"send", immediate=immediate))
    rc.inject(packet(0x06, 101, FIRST, reth=reth(region, 260, offset=4)))
    rc.inject(request(0x09, 102, b"last", immediate=immediate))
    flags = WcFlags.WITH_IMM
    assert rc.receives() == [
        WC(1, WcStatus.SUCCESS, 0x11, WcOpcode.RECV, 4, flags, immediate),
        WC(2, WcStatus.SUCCESS, 0x11, WcOpcode.RECV_RDMA_WITH_IMM, 260, flags, immediate),
    ]
    assert (region.read(264), unused.read()) == (b"send" + FIRST + b"last", bytes(4))


def test_zero_length_messages_need_no_key_and_use_one_psn(rig):
    rc, nowhere = rig.connect(), Reth(0, 0, 0)
    rc.post_recv(1)
    rc.inject(request(0x0A, 100, reth=nowhere), request(0x0C, 101, reth=nowhere), request(4, 102))
    rc.expect(ack(100, msn=1), read_response(0x10, 101, b"", msn=2), ack(102, msn=3))
    assert rc.receives() == [WC(1, WcStatus.SUCCESS, 0x11, WcOpcode.RECV, 0)]


@pytest.mark.parametrize("opcode", [0x0A, 0x0C])
def test_zero_length_messages_still_need_the_qps_permission(rig, opcode):
    rc = rig.connect(qp_access_flags=Access.NONE)
    rc.inject(request(opcode, 100, reth=Reth(0, 0, 0)))
    rc.expect(nak(0x61, 100))


def test_read_responses_take_psns_across_the_wrap(rig):
    rc, region = rig.connect(rq_psn=0xFF_FFFF), rig.region(DATA)
    rc.inject(read_request(0xFF_FFFF, region, 600), write_only(2, region, b"next"))
    rc.expect_psns(0xFF_FFFF, 0, 1, 2)


def test_fetch_add_wraps_on_a_little_endian_word(rig):
    rc, region = rig.connect(), rig.region(bytes.fromhex("feffffffffffffff"))
    rc.inject(request(0x14, 100, atomic_eth=AtomicEth(region.addr, region.rkey, 0x0105, compare=9)))
    rc.expect(atomic_ack(100, 0xFFFF_FFFF_FFFF_FFFE, msn=1))
    assert region.read().hex() == "0301000000000000"


@pytest.mark.parametrize(("compare", "after"), [(5, "0807060504030201"), (6, "0500000000000000")])
def test_compare_and_swap_swaps_only_on_a_match(rig, compare, after):
    rc, region = rig.connect(), rig.region(bytes.fromhex("0500000000000000"))
    operands = AtomicEth(region.addr, region.rkey, 0x0102_0304_0506_0708, compare)
    rc.inject(request(0x13, 100, atomic_eth=operands))
    rc.expect(atomic_ack(100, 5, msn=1))
    assert region.read().hex() == after


def test_duplicate_write_is_acknowledged_but_not_executed(rig):
    rc, region = rig.connect(), rig.region(4)
    rc.inject(write_only(100, region, b"old!"), write_only(101, region, b"new!"))
    rc.expect(ack(100, msn=1), ack(101, msn=2))
    rc.inject(write_only(100, region, b"old!"))
    rc.expect(ack(101, msn=2))
    rc.inject(replace(write_only(100, region, b"old!"), ack_request=False))
    rc.expect_silence()
    assert region.read() == b"new!"
    assert rig.counters() == {"rx_write_requests": 2, "duplicate_request": 2}


def test_duplicate_send_takes_no_receive(rig):
    rc, region = rig.connect(), rig.region()
    rc.post_recv(1, region.sge())
    rc.post_recv(2, region.sge())
    rc.inject(request(0x04, 100, b"once"), request(0x04, 100, b"once"))
    rc.expect(ack(100, msn=1), ack(100, msn=1))
    rc.expect_receives((1, "SUCCESS"))


def test_duplicates_are_answered_while_a_gap_is_open(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject(*(write_only(psn, region, b"data") for psn in (100, 102, 100, 103)))
    rc.expect(ack(100, msn=1), nak(0x60, 101, msn=1), ack(100, msn=1))


def test_duplicate_read_reads_memory_again_from_any_psn(rig):
    rc, region = rig.connect(), rig.region(600)
    rc.inject(read_request(100, region, 600))
    rc.expect_psns(100, 101, 102)
    region.write(DATA)
    rc.inject(read_request(101, region, 344, offset=256))
    rc.expect(read_response(0x0D, 101, MIDDLE, msn=1), read_response(0x0F, 102, LAST, msn=1))
    rc.inject(read_request(101, region, 256, offset=256))
    rc.expect(read_response(0x10, 101, MIDDLE, msn=1))
    assert rig.counters() == {"rx_read_requests": 1, "duplicate_request": 2}


def test_duplicate_read_of_a_deregistered_region_is_an_access_error(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject(read_request(100, region, 4))
    rc.expect_psns(100)
    region.close()
    rc.inject(read_request(100, region, 4))
    rc.expect(nak(0x62, 100, msn=1))
    assert rc.state == "ERR"


def test_duplicate_atomic_returns_the_saved_result_while_it_is_remembered(rig):
    rig.needs(Feature.ATOMICS)
    rc, region = rig.connect(max_dest_rd_atomic=2), rig.region(8)
    rc.inject(*(fetch_add(psn, region, 10) for psn in (100, 101, 102)))
    rc.expect(atomic_ack(100, 0, msn=1), atomic_ack(101, 10, msn=2), atomic_ack(102, 20, msn=3))
    rc.inject(*(fetch_add(psn, region, 10) for psn in (100, 101, 102)))
    rc.expect(atomic_ack(101, 10, msn=3), atomic_ack(102, 20, msn=3))
    assert region.read()[0] == 30


def test_duplicate_that_matches_no_read_or_atomic_is_dropped(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject(write_only(100, region, b"data"), read_request(101, region, 4))
    rc.inject(fetch_add(102, region, 1, offset=8))
    rc.expect_psns(100, 101, 102)
    rc.inject(read_request(100, region, 4), read_request(101, region, 257))
    rc.inject(fetch_add(101, region, 1), read_request(102, region, 4), packet(0x15, 100))
    rc.expect_silence()
    assert rc.state == "RTS"


def test_congestion_notification_is_counted_and_changes_nothing(rig):
    rc = rig.connect()
    rc.inject(cnp(0x11))
    rc.expect_silence()
    assert (rig.counters(), rc.state) == ({"rp_cnp_ignored": 1}, "RTS")


def test_duplicate_read_is_dropped_once_the_qp_no_longer_allows_reads(rig):
    rc, region = rig.connect(), rig.region()
    rc.inject(read_request(100, region, 4))
    rc.expect_psns(100)
    rc.move(QpState.RTS, qp_access_flags=Access.NONE)
    rc.inject(read_request(100, region, 4))
    rc.expect_silence()
