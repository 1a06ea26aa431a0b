"""How work requests become packets, and what a faulty one does."""

import pytest

from goldwire.regs.hca import SendHeader
from goldwire.verbs import SGE, WC, Access, Feature, SendFlags, WcOpcode, WcStatus, WrOpcode
from goldwire.wire import AtomicEth
from tests.hca.packets import (
    FAR_ADDRESS,
    FAR_KEY,
    ack,
    add,
    atomic_ack,
    far,
    nak,
    packet,
    pattern,
    read,
    read_response,
    request,
    send,
    work,
    write,
)

DATA = pattern(600)
FIRST, MIDDLE, LAST = DATA[:256], DATA[256:512], DATA[512:]
SOLICITED = SendFlags.SIGNALED | SendFlags.SOLICITED


@pytest.mark.parametrize(
    ("verb", "opcodes", "ending"),
    [
        (WrOpcode.SEND, (0x00, 0x01, 0x02, 0x04), {"solicited": True}),
        (WrOpcode.SEND_WITH_IMM, (0x00, 0x01, 0x03, 0x05), {"solicited": True, "immediate": 7}),
        (WrOpcode.SEND_WITH_INV, (0, 1, 0x16, 0x17), {"solicited": True, "invalidate_key": 9}),
        (WrOpcode.RDMA_WRITE, (0x06, 0x07, 0x08, 0x0A), {}),
        (WrOpcode.RDMA_WRITE_WITH_IMM, (6, 7, 0x09, 0x0B), {"solicited": True, "immediate": 7}),
    ],
    ids=["send", "send-imm", "send-inv", "write", "write-imm"],
)
def test_each_kind_of_message_has_its_opcodes_and_headers(rig, verb, opcodes, ending):
    rc, region = rig.connect(), rig.region(DATA)
    fields = {"imm_data": 7, "invalidate_rkey": 9, "send_flags": SOLICITED}
    rc.post(work(verb, 1, region.sge(), **fields), work(verb, 2, region.sge(256), **fields))
    first, middle, last, only = opcodes
    is_write = first == 0x06
    rc.expect(
        packet(first, 500, FIRST, reth=far(600) if is_write else None),
        packet(middle, 501, MIDDLE),
        request(last, 502, LAST, **ending),
        request(only, 503, FIRST, reth=far(256) if is_write else None, **ending),
    )
    rc.expect_completions()
    rc.inject(ack(503))
    kind = WcOpcode.RDMA_WRITE if is_write else WcOpcode.SEND
    assert rc.completions() == [
        WC(1, WcStatus.SUCCESS, 0x11, kind, 600),
        WC(2, WcStatus.SUCCESS, 0x11, kind, 256),
    ]


@pytest.mark.parametrize("mtu", [256, 512, 1024, 2048, 4096])
def test_message_splits_at_the_path_mtu_across_pages_and_the_psn_wrap(rig, mtu):
    rc, data = rig.connect(path_mtu=mtu, sq_psn=0xFF_FFFE), pattern(2 * mtu + 1)
    rc.post(write(1, rig.region(data, addr=0x1234_5FFD).sge()))
    rc.expect(
        packet(0x06, 0xFF_FFFE, data[:mtu], reth=far(len(data))),
        request(0x07, 0xFF_FFFF, data[mtu:-1]),
        request(0x08, 0, data[-1:]),
    )
    rc.inject(ack(0))
    rc.expect_completions((1, "SUCCESS"))


def test_long_message_asks_for_an_ack_every_sixteen_packets(rig):
    rc = rig.connect()
    rc.post(write(1, rig.region(40 * 256).sge()))
    assert [each.psn for each in rc.sent() if each.ack_request] == [511, 527, 539]


def test_inline_data_needs_no_region(rig):
    rig.needs(Feature.INLINE)
    rc = rig.connect()
    rc.post(write(1, inline_data=pattern(64)), write(2, inline_data=b"x"))
    rc.expect(request(0x0A, 500, pattern(64), reth=far(64)), request(0x0A, 501, b"x", reth=far(1)))


def test_unsignalled_work_completes_silently(rig):
    rc = rig.connect()
    rc.post(write(1, send_flags=SendFlags.NONE), write(2), write(3, send_flags=SendFlags.NONE))
    rc.inject(ack(502))
    rc.expect_completions((2, "SUCCESS"))


def test_rings_are_reused_lap_after_lap(rig):
    rc = rig.create(max_send_wr=2).bring_up()
    for wr_id in range(7):
        rc.post(write(wr_id, remote_addr=wr_id))
        assert [each.reth.address for each in rc.sent()] == [wr_id]
        rc.inject(ack(500 + wr_id))
        rc.expect_completions((wr_id, "SUCCESS"))


def test_read_takes_a_psn_for_each_response_and_scatters_them(rig):
    rc, region = rig.connect(), rig.region(600)
    rc.post(read(1, region.sge(300, 300), region.sge(300)), write(2))
    rc.expect(request(0x0C, 500, reth=far(600)), request(0x0A, 503, reth=far(0)))
    rc.inject(read_response(0x0D, 500, FIRST), read_response(0x0E, 501, MIDDLE))
    rc.expect_completions()
    rc.inject(read_response(0x0F, 502, LAST))
    assert rc.completions() == [WC(1, WcStatus.SUCCESS, 0x11, WcOpcode.RDMA_READ, 600)]
    assert region.read() == DATA[300:] + DATA[:300]


def test_atomics_send_their_operands_and_store_the_result_little_endian(rig):
    rc, region = rig.connect(), rig.region(16)
    swap = work(WrOpcode.ATOMIC_CMP_AND_SWP, 1, region.sge(8), compare_add=3, swap=4)
    rc.post(swap, add(2, region.sge(8, 8), compare_add=5))
    rc.expect(
        request(0x13, 500, atomic_eth=AtomicEth(FAR_ADDRESS, FAR_KEY, swap_or_add=4, compare=3)),
        request(0x14, 501, atomic_eth=AtomicEth(FAR_ADDRESS, FAR_KEY, swap_or_add=5)),
    )
    rc.inject(atomic_ack(500, 0x0102_0304_0506_0708), atomic_ack(501, 9))
    assert rc.completions() == [
        WC(1, WcStatus.SUCCESS, 0x11, WcOpcode.COMP_SWAP, 8),
        WC(2, WcStatus.SUCCESS, 0x11, WcOpcode.FETCH_ADD, 8),
    ]
    assert region.read().hex() == "08070605040302010900000000000000"


def test_full_read_depth_stalls_the_whole_queue(rig):
    rig.needs(Feature.RC_READ)
    rc, region = rig.connect(max_rd_atomic=2), rig.region()
    rc.post(read(1, region.sge(4)), read(2, region.sge(4)), read(3, region.sge(4)), write(4))
    rc.expect_psns(500, 501)
    rc.inject(read_response(0x10, 500, b"data"))
    rc.expect_psns(502, 503)


def test_stalled_qp_does_not_hold_up_another(rig):
    stalled, other = rig.connect(), rig.connect(sq_psn=900)
    stalled.post(read(1), write(2, send_flags=SendFlags.FENCE))
    other.post(write(3))
    other.expect_psns(500, 900)


@pytest.mark.parametrize("flaw", ["key", "below", "above", "pd", "wraps"])
def test_bad_lkey_fails_its_wqe_after_earlier_ones_finish(rig, flaw):
    rc, good = rig.connect(), rig.region(DATA)
    bad = (rig.host.alloc_pd() if flaw == "pd" else rig.host.pd).reg_mr(4)
    address = {"below": bad.addr - 1, "above": bad.addr + 1, "wraps": 2**64 - 2}.get(flaw, bad.addr)
    entry = SGE(address, 4, bad.lkey ^ (flaw == "key"))
    rc.post(write(1), write(2, good.sge(), entry, send_flags=SendFlags.NONE), write(3))
    rc.expect_psns(500)
    rc.inject(nak(0x60, 500))
    rc.expect_psns(500)
    rc.expect_completions()
    assert rc.state == "RTS"
    rc.inject(ack(500))
    rc.expect_completions((1, "SUCCESS"), (2, "LOC_PROT_ERR"), (3, "WR_FLUSH_ERR"))
    rc.expect_silence()
    assert rc.state == "ERR"


def test_region_deregistered_before_a_retry_fails_its_wqe(rig):
    rc, region = rig.connect(), rig.region(DATA)
    rc.post(write(1, region.sge()))
    rc.expect_psns(500, 501, 502)
    region.close()
    rc.inject(nak(0x60, 501))
    rc.expect_silence()
    rc.expect_completions((1, "LOC_PROT_ERR"))


@pytest.mark.parametrize("verb", [read, add])
def test_result_needs_a_region_with_local_write(rig, verb):
    rc = rig.connect()
    rc.post(verb(1, rig.region(8, Access.NONE).sge()))
    rc.expect_silence()
    rc.expect_completions((1, "LOC_PROT_ERR"))


def test_read_whose_buffer_is_deregistered_writes_nothing(rig):
    rc, buffer = rig.connect(), rig.host.alloc_buffer(4)
    region = rig.region(buffer)
    rc.post(read(1, region.sge()))
    region.close()
    rc.inject(read_response(0x10, 500, b"data"))
    rc.expect_completions((1, "LOC_PROT_ERR"))
    assert (buffer.read(), rc.state) == (bytes(4), "ERR")


@pytest.mark.parametrize("length", [0, 4, 16])
def test_atomic_needs_eight_bytes(rig, length):
    rc = rig.connect()
    rc.post(add(1, rig.region().sge(length)))
    rc.expect_completions((1, "LOC_LEN_ERR"))


def test_message_over_two_gibibytes_is_a_length_error(rig):
    rc = rig.connect()
    rc.post(write(1, SGE(0, 2**31, 0), SGE(0, 1, 0)))
    rc.expect_completions((1, "LOC_LEN_ERR"))


def test_read_without_initiator_depth_is_an_operation_error(rig):
    rc = rig.connect(max_rd_atomic=0)
    rc.post(read(1))
    rc.expect_completions((1, "LOC_QP_OP_ERR"))


def test_work_on_a_deleted_source_gid_is_an_operation_error(rig):
    rc = rig.connect()
    rig.host.del_gid(0)
    rc.post(send(1))
    rc.expect_silence()
    rc.expect_completions((1, "LOC_QP_OP_ERR"))


@pytest.mark.parametrize(
    "header",
    [
        SendHeader(opcode=10),
        SendHeader(opcode=0xFF),
        SendHeader(num_sge=5),
        SendHeader(is_inline=1, inline_length=65),
        SendHeader(opcode=WrOpcode.RDMA_READ, is_inline=1, inline_length=4),
    ],
    ids=["opcode-10", "opcode-255", "five-entries", "inline-65", "inline-read"],
)
def test_malformed_wqe_is_an_operation_error(rig, header):
    rc = rig.connect()
    rc.qp.post_raw_wqe(header.pack(), wr_id=1)
    rc.expect_completions((1, "LOC_QP_OP_ERR"))
    rc.expect_silence()
    assert (rc.state, rig.counters()) == ("ERR", {"req_cqe_error": 1})
