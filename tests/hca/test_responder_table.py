"""Each row of the responder's table of checks, on a reliable connection."""

from dataclasses import replace

import pytest

from goldwire.verbs import SGE, Access, Feature, QpState, QpType
from goldwire.wire import AtomicEth, Reth, Vlan, icrc
from tests.hca.packets import (
    ack,
    atomic_ack,
    datagram,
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
from tests.hca.rig import FULL_ACCESS, REMOTE_ACCESS

FULL = pattern(256)


def expect_fatal(rig, rc, syndrome, psn, event, msn=0):
    rc.expect(nak(syndrome, psn, msn))
    assert rc.state == "ERR"
    rig.expect_events(event)


def expect_untouched(rig, rc, region, counter):
    """The packet left no trace but a count, and the QP still expects PSN 100."""
    rc.expect_silence()
    assert region.read() == bytes(1024)
    assert rig.counters() == {counter: 1}
    rc.inject(write_only(100, region, b"good"))
    rc.expect(ack(100, msn=1))


@pytest.mark.parametrize(
    ("fields", "route", "counter"),
    [
        ({}, {"dst_mac": bytes.fromhex("020000000099")}, "rx_drop_address"),
        ({}, {"dst": bytes([192, 0, 2, 99])}, "rx_drop_address"),
        ({}, {"vlans": (Vlan(5),)}, "rx_drop_address"),
        ({"dest_qp": 0x12}, {}, "rx_drop_unknown_qp"),
        ({"dest_qp": 0x10_0011}, {}, "rx_drop_unknown_qp"),
        ({"opcode": 0x2A}, {}, "rx_drop_qp_state"),
        ({}, {"src": bytes([192, 0, 2, 99])}, "rx_drop_source"),
        ({"pkey": 0xFFFE}, {}, "bad_pkey_cntr"),
    ],
    ids=["mac", "ip", "vlan", "qpn", "qpn-in-same-slot", "service", "source", "pkey"],
)
def test_misdirected_request_is_dropped_silently(rig, fields, route, counter):
    rc, region = rig.connect(), rig.region()
    rc.inject(replace(write_only(100, region, b"evil"), **fields), **route)
    expect_untouched(rig, rc, region, counter)


def test_bad_icrc_is_dropped_silently(rig):
    rc, region = rig.connect(), rig.region()
    frame = rc.frame(write_only(100, region, b"evil"))
    rig.inject_frames(frame[:-1] + bytes([frame[-1] ^ 1]))
    expect_untouched(rig, rc, region, "rx_icrc_encapsulated")


def test_bad_transport_version_is_dropped_silently(rig):
    rc, region = rig.connect(), rig.region()
    frame = bytearray(rc.frame(write_only(100, region, b"evil"))[:-4])
    frame[43] |= 1
    rig.inject_frames(frame + icrc(rig.route.framing, bytes(frame[14:])))
    expect_untouched(rig, rc, region, "rx_drop_malformed")


def test_connected_qp_ignores_the_ports_other_addresses(rig):
    rc, region = rig.connect(), rig.region()
    rig.host.add_gid("192.0.2.3")
    rc.inject(write_only(100, region, b"evil"), dst=bytes([192, 0, 2, 3]))
    expect_untouched(rig, rc, region, "rx_drop_address")


@pytest.mark.parametrize(
    ("own", "sent", "matches"),
    [
        (0x8123, 0x8123, True),
        (0x8123, 0x0123, True),
        (0x0123, 0x8123, True),
        (0x0123, 0x0123, False),
        (0x8123, 0xFFFF, False),
        (0x8000, 0x8000, False),
    ],
)
def test_pkeys_need_one_partition_and_a_full_member(rig, own, sent, matches):
    rig.host.set_pkey(1, own)
    rc, region = rig.connect(pkey_index=1), rig.region()
    rc.inject(replace(write_only(100, region, b"data"), pkey=sent))
    rc.expect(*[replace(ack(100, msn=1), pkey=own)] if matches else [])
    assert rig.counters() == {"rx_write_requests" if matches else "bad_pkey_cntr": 1}


def test_bad_qkey_is_dropped_silently(rig):
    ud, region = rig.connect(QpType.UD), rig.region()
    ud.post_recv(1, region.sge())
    ud.inject(datagram(b"evil", qkey=0x1111_2223))
    ud.expect_receives()
    assert rig.counters() == {"qkey_viol_cntr": 1}


def test_gap_across_the_psn_wrap_draws_one_nak(rig):
    rc, region = rig.connect(rq_psn=0xFF_FFFF), rig.region(4)
    rc.inject(write_only(0, region, b"late"))
    rc.expect(nak(0x60, 0xFF_FFFF))
    rc.inject(write_only(1, region, b"more"))
    rc.expect_silence()
    assert region.read() == bytes(4)
    rc.inject(write_only(0xFF_FFFF, region, b"good"))
    rc.expect(ack(0xFF_FFFF, msn=1))
    assert region.read() == b"good"
    rc.inject(write_only(1, region, b"more"))
    rc.expect(nak(0x60, 0, msn=1))
    assert rig.counters() == {"out_of_sequence": 3, "rx_write_requests": 1}


@pytest.mark.parametrize(
    ("psn", "answer"), [(100 + 0x7F_FFFF, nak(0x60, 100)), (100 + 0x80_0000, ack(99))]
)
def test_half_the_psn_space_is_ahead_and_half_behind(rig, psn, answer):
    rc, region = rig.connect(), rig.region(4)
    rc.inject(write_only(psn, region, b"evil"))
    rc.expect(answer)
    assert (region.read(), rc.state) == (bytes(4), "RTS")


@pytest.mark.parametrize("opcode", [0x01, 0x02, 0x07, 0x08])
def test_middle_or_last_without_first_is_an_invalid_request(rig, opcode):
    rc = rig.connect()
    rc.inject(packet(opcode, 100, FULL))
    expect_fatal(rig, rc, 0x61, 100, "QP_REQ_ERR")
    assert rig.counters() == {"resp_invalid_request_errors": 1}


@pytest.mark.parametrize(
    "intruder",
    [
        lambda region: packet(0x06, 101, FULL, reth=reth(region, 512)),
        lambda region: write_only(101, region, b"only"),
        lambda region: packet(0x01, 101, FULL),
        lambda region: packet(0x04, 101, b"send"),
        lambda region: read_request(101, region, 4),
        lambda region: fetch_add(101, region, 1),
    ],
    ids=["first", "only", "send-middle", "send-only", "read", "atomic"],
)
def test_interrupting_an_open_write_is_an_invalid_request(rig, intruder):
    rc, region = rig.connect(), rig.region()
    rc.inject(packet(0x06, 100, FULL, reth=reth(region, 512)), intruder(region))
    expect_fatal(rig, rc, 0x61, 101, "QP_REQ_ERR")
    assert region.read() == FULL + bytes(768)


def test_interrupting_an_open_send_flushes_its_receive(rig):
    rc, region = rig.connect(), rig.region()
    rc.post_recv(1, region.sge())
    rc.post_recv(2, region.sge())
    rc.inject(packet(0x00, 100, FULL), packet(0x08, 101, b"last"))
    expect_fatal(rig, rc, 0x61, 101, "QP_REQ_ERR")
    rc.expect_receives((1, "WR_FLUSH_ERR"), (2, "WR_FLUSH_ERR"))


@pytest.mark.parametrize("opcode", [0x15, 0x18, 0x1F])
def test_unknown_opcode_is_an_invalid_request(rig, opcode):
    rc = rig.connect()
    rc.inject(packet(opcode, 100))
    expect_fatal(rig, rc, 0x61, 100, "QP_REQ_ERR")


OPERATIONS = pytest.mark.parametrize(
    ("access", "operation"),
    [
        (Access.REMOTE_WRITE, lambda at, key: request(0x0A, 100, bytes(8), reth=Reth(at, key, 8))),
        (Access.REMOTE_READ, lambda at, key: request(0x0C, 100, reth=Reth(at, key, 8))),
        (
            Access.REMOTE_ATOMIC,
            lambda at, key: request(0x14, 100, atomic_eth=AtomicEth(at, key, 1)),
        ),
    ],
    ids=["write", "read", "atomic"],
)


@OPERATIONS
def test_operation_that_the_qp_does_not_allow_is_an_invalid_request(rig, access, operation):
    rc, region = rig.connect(qp_access_flags=REMOTE_ACCESS & ~access), rig.region(FULL)
    rc.inject(operation(region.addr, region.rkey))
    expect_fatal(rig, rc, 0x61, 100, "QP_REQ_ERR")
    assert region.read() == FULL


def test_read_or_atomic_without_responder_resources_is_an_invalid_request(rig):
    rc = rig.connect(max_dest_rd_atomic=0)
    rc.inject(read_request(100, rig.region(), 4))
    expect_fatal(rig, rc, 0x61, 100, "QP_REQ_ERR")


def test_read_beyond_the_depth_is_refused_after_those_within_it(rig):
    rig.needs(Feature.RC_READ)
    rc, region = rig.connect(max_dest_rd_atomic=1), rig.region(16384)
    rc.inject_burst(read_request(100, region, 16384), read_request(164, region, 4))
    *responses, refusal = rc.sent()
    assert [response.psn for response in responses] == list(range(100, 164))
    assert (refusal.psn, refusal.aeth, rc.state) == (164, (0x61, 1), "ERR")


def test_answered_reads_and_atomics_free_their_depth(rig):
    rig.needs(Feature.RC_READ)
    rc, region = rig.connect(max_dest_rd_atomic=1), rig.region()
    rc.inject(read_request(100, region, 4), fetch_add(101, region, 1), read_request(102, region, 1))
    rc.expect(
        read_response(0x10, 100, bytes(4), msn=1),
        atomic_ack(101, 0, msn=2),
        read_response(0x10, 102, b"\x01", msn=3),
    )


def test_send_without_a_receive_draws_one_rnr_nak(rig):
    rc, region = rig.connect(min_rnr_timer=14), rig.region()
    rc.inject(packet(0x00, 100, FULL), request(0x02, 101, b"end"))
    rc.expect(nak(0x2E, 100))
    assert rig.counters() == {"out_of_buffer": 1, "out_of_sequence": 1}
    rc.post_recv(1, region.sge())
    rc.inject(packet(0x00, 100, FULL), request(0x02, 101, b"end"))
    rc.expect(ack(101, msn=1))
    rc.expect_receives((1, "SUCCESS"))


def test_write_with_immediate_needs_its_receive_only_for_the_last_packet(rig):
    rc, region = rig.connect(), rig.region(260)
    last = request(0x09, 101, b"last", immediate=7)
    rc.inject(packet(0x06, 100, FULL, reth=reth(region, 260)), last)
    rc.expect(nak(0x2C, 101))
    assert region.read() == FULL + bytes(4)
    rc.post_recv(1)
    rc.inject(last)
    rc.expect(ack(101, msn=1))
    assert region.read() == FULL + b"last"


@pytest.mark.parametrize(
    ("dma_length", "packets"),
    [
        (8, [(0x0A, 4)]),
        (4, [(0x0A, 8)]),
        (0, [(0x0A, 4)]),
        (260, [(0x0A, 260)]),
        (512, [(0x06, 252)]),
        (512, [(0x06, 260)]),
        (256, [(0x06, 256)]),
        (0x8000_0001, [(0x06, 256)]),
        (768, [(0x06, 256), (0x07, 252)]),
        (512, [(0x06, 256), (0x07, 256)]),
        (300, [(0x06, 256), (0x08, 40)]),
        (300, [(0x06, 256), (0x08, 48)]),
        (516, [(0x06, 256), (0x08, 260)]),
    ],
    ids=str,
)
def test_write_of_the_wrong_length_is_an_invalid_request(rig, dma_length, packets):
    rc, region = rig.connect(), rig.region()
    for psn, (opcode, size) in enumerate(packets, 100):
        target = reth(region, dma_length) if psn == 100 else None
        rc.inject(packet(opcode, psn, pattern(size), reth=target))
    expect_fatal(rig, rc, 0x61, 99 + len(packets), "QP_REQ_ERR")
    assert region.read() == (FULL * (len(packets) - 1)).ljust(1024, b"\0")


@pytest.mark.parametrize(
    "packets",
    [
        [(0x04, 260)],
        [(0x00, 252)],
        [(0x00, 256), (0x01, 252)],
        [(0x00, 256), (0x02, 0)],
        [(0x00, 256), (0x02, 260)],
    ],
    ids=str,
)
def test_send_packet_of_the_wrong_length_is_an_invalid_request(rig, packets):
    rc = rig.connect()
    rc.post_recv(1, rig.region().sge())
    for psn, (opcode, size) in enumerate(packets, 100):
        rc.inject(packet(opcode, psn, pattern(size)))
    expect_fatal(rig, rc, 0x61, 99 + len(packets), "QP_REQ_ERR")
    rc.expect_receives((1, "WR_FLUSH_ERR"))


@pytest.mark.parametrize(
    "malformed",
    [
        lambda region: replace(read_request(100, region, 4), payload=b"data"),
        lambda region: read_request(100, region, 0x8000_0001),
        lambda region: replace(fetch_add(100, region, 1), payload=b"data"),
        lambda region: fetch_add(100, region, 1, offset=4),
    ],
    ids=["read-with-payload", "read-too-long", "atomic-with-payload", "misaligned-atomic"],
)
def test_malformed_read_or_atomic_is_an_invalid_request(rig, malformed):
    rc, region = rig.connect(), rig.region()
    rc.inject(malformed(region))
    expect_fatal(rig, rc, 0x61, 100, "QP_REQ_ERR")
    assert region.read() == bytes(1024)


@OPERATIONS
@pytest.mark.parametrize(
    "flaw", ["tag", "index", "high-index", "pd", "permission", "below", "above", "deregistered"]
)
def test_bad_rkey_is_an_access_error(rig, access, operation, flaw):
    rc, buffer = rig.connect(), rig.host.alloc_buffer(256)
    buffer.write(FULL)
    pd = rig.host.alloc_pd() if flaw == "pd" else rig.host.pd
    allowed = FULL_ACCESS & ~access if flaw == "permission" else FULL_ACCESS
    region = pd.reg_mr(buffer, allowed, offset=64, length=63)
    key = region.rkey ^ {"tag": 1, "index": 0x200, "high-index": 1 << 30}.get(flaw, 0)
    address = region.addr + {"below": -8, "above": 56}.get(flaw, 0)
    if flaw == "deregistered":
        region.close()
    rc.inject(operation(address, key))
    expect_fatal(rig, rc, 0x62, 100, "QP_ACCESS_ERR")
    assert buffer.read() == FULL
    assert rig.counters() == {"resp_remote_access_errors": 1}


def test_write_that_would_end_outside_its_region_writes_nothing(rig):
    rc, region = rig.connect(), rig.region(511)
    rc.inject(packet(0x06, 100, FULL, reth=reth(region, 512)))
    expect_fatal(rig, rc, 0x62, 100, "QP_ACCESS_ERR")
    assert region.read() == bytes(511)


def test_region_deregistered_inside_a_write_takes_no_more(rig):
    rc, buffer = rig.connect(), rig.host.alloc_buffer(512)
    region = rig.region(buffer)
    rc.inject(packet(0x06, 100, FULL, reth=reth(region, 512)))
    region.close()
    rc.inject(request(0x08, 101, FULL))
    expect_fatal(rig, rc, 0x62, 101, "QP_ACCESS_ERR")
    assert buffer.read() == FULL + bytes(256)


def test_send_that_overflows_its_buffer_fails_that_receive(rig):
    rc, region = rig.connect(), rig.region()
    rc.post_recv(1, region.sge(259))
    rc.post_recv(2, region.sge())
    rc.inject(packet(0x00, 100, FULL), request(0x02, 101, b"over"))
    rc.expect(nak(0x61, 101))
    rc.expect_receives((1, "LOC_LEN_ERR"), (2, "WR_FLUSH_ERR"))
    assert (rc.state, region.read()) == ("ERR", FULL + bytes(768))
    rig.expect_events()


@pytest.mark.parametrize("flaw", ["key", "range", "pd", "permission"])
def test_receive_with_a_bad_lkey_is_an_operational_error(rig, flaw):
    rc, good = rig.connect(), rig.region(4)
    pd = rig.host.alloc_pd() if flaw == "pd" else rig.host.pd
    bad = pd.reg_mr(4, Access.NONE if flaw == "permission" else Access.LOCAL_WRITE)
    rc.post_recv(1, good.sge(), SGE(bad.addr + (flaw == "range"), 4, bad.lkey ^ (flaw == "key")))
    rc.inject(request(0x04, 100, b"too much"))
    rc.expect(nak(0x63, 100))
    rc.expect_receives((1, "LOC_PROT_ERR"))
    assert (rc.state, good.read(), bad.read()) == ("ERR", bytes(4), bytes(4))
    assert rig.counters() == {"resp_operation_errors": 1, "resp_cqe_error": 1}


@pytest.mark.parametrize(
    ("change", "counter"),
    [
        (lambda rig, rc: rig.host.set_pkey(0, 0x8123), "bad_pkey_cntr"),
        (lambda rig, rc: rig.host.del_gid(0), "rx_drop_address"),
        (lambda rig, rc: rc.move(QpState.ERR), "rx_drop_qp_state"),
    ],
    ids=["pkey", "gid", "state"],
)
def test_peer_that_was_admitted_is_checked_again_after_a_change(rig, change, counter):
    rc, region = rig.connect(), rig.region(4)
    rc.inject(write_only(100, region, b"good"))
    change(rig, rc)
    rc.inject(write_only(101, region, b"late"))
    assert (region.read(), rig.counters()) == (b"good", {"rx_write_requests": 1, counter: 1})
