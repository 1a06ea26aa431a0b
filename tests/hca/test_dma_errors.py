"""What the device does when host memory fails an access. No other QP may notice."""

import pytest

from goldwire.regs.hca import Command, PageArgs
from goldwire.verbs import QpState, QpType
from tests.hca.memories import FallibleHca
from tests.hca.packets import (
    ack,
    add,
    atomic_ack,
    datagram,
    fetch_add,
    nak,
    packet,
    pattern,
    read,
    read_request,
    read_response,
    request,
    write,
    write_only,
)
from tests.hca.registers import command
from tests.hca.rig import Rig, on_both

PAGE = 4096


@pytest.fixture
def model():
    return FallibleHca()


@pytest.fixture
def rig(device):
    """With a bystander, which must still work in both directions after the test."""
    rig = Rig(device)
    bystander, region = rig.connect(), rig.region(b"mine")
    yield rig
    rig.take_frames()
    bystander.post(write(9, region.sge()))
    assert [each.payload for each in bystander.sent()] == [b"mine"]
    bystander.inject(ack(500), write_only(100, region, b"ours"))
    bystander.expect(ack(100, msn=1))
    bystander.expect_completions((9, "SUCCESS"))
    assert region.read() == b"ours"


def fail_page(device, region, index=0):
    device.memory.add_fault(region.buffer.pages[index], PAGE)


def fail_entry(device, ring, index=0):
    device.memory.add_fault(ring.base + index * ring._entry_size, ring._entry_size)


def test_unreadable_send_wqe_is_a_fatal_error(device, rig):
    rc = rig.connect()
    fail_entry(device, rc.qp._send_ring)
    rc.post(write(1), write(2))
    rc.expect_silence()
    rc.expect_completions((1, "FATAL_ERR"), (2, "WR_FLUSH_ERR"))
    assert rig.counters() == {"dma_error": 1, "req_cqe_error": 2}


def test_unreadable_payload_fails_its_wqe_in_mid_message(device, rig):
    rc, region = rig.connect(path_mtu=4096), rig.region(8192)
    fail_page(device, region, 1)
    rc.post(write(1, region.sge()))
    rc.expect_psns(500)
    rc.expect_completions((1, "LOC_PROT_ERR"))
    assert rig.counters() == {"dma_error": 1, "req_cqe_error": 1}


@pytest.mark.parametrize(
    ("work", "response"),
    [(read, read_response(0x10, 501, pattern(8))), (add, atomic_ack(501, 7))],
    ids=["read", "atomic"],
)
def test_unwritable_response_buffer_fails_its_wqe(device, rig, work, response):
    rc, region = rig.connect(), rig.region(8)
    fail_page(device, region)
    rc.post(write(1), work(2, region.sge()), write(3))
    rc.inject(response)
    rc.expect_completions((1, "SUCCESS"), (2, "LOC_PROT_ERR"), (3, "WR_FLUSH_ERR"))
    assert (rc.state, rig.counters()) == ("ERR", {"dma_error": 1, "req_cqe_error": 2})


@pytest.mark.parametrize(
    "operation",
    [lambda region: write_only(100, region, b"data"), lambda region: fetch_add(100, region, 1)],
    ids=["write", "atomic"],
)
def test_failed_access_for_a_peer_is_an_operational_error(device, rig, operation):
    rc, region = rig.connect(), rig.region()
    fail_page(device, region)
    rc.inject(operation(region))
    rc.expect(nak(0x63, 100))
    rig.expect_events("QP_FATAL")
    assert (rc.state, rig.counters()) == ("ERR", {"dma_error": 1, "resp_operation_errors": 1})


def test_nothing_after_a_failed_write_is_acknowledged_or_completes_well(device, rig):
    rc, bad, good = rig.connect(), rig.region(), rig.region()
    rc.post_recv(1, good.sge())
    fail_page(device, bad)
    later = [write_only(101, good, b"next"), request(0x04, 102), read_request(103, good, 4)]
    rc.inject_burst(write_only(100, bad, b"data"), *later)
    rc.expect(nak(0x63, 100))
    [receive] = rc.receives()
    assert receive.status.name in ("WR_FLUSH_ERR", "LOC_PROT_ERR")


def test_read_that_fails_half_way_ends_in_a_nak_and_nothing_follows(device, rig):
    rc, region = rig.connect(path_mtu=4096), rig.region(pattern(8192))
    fail_page(device, region, 1)
    rc.inject_burst(read_request(100, region, 8192), read_request(102, region, 4))
    rc.expect(read_response(0x0D, 100, pattern(4096), msn=1), nak(0x63, 101, msn=1))
    assert rc.state == "ERR"


def test_unreadable_receive_wqe_fails_that_receive(device, rig):
    rc = rig.connect()
    rc.post_recv(1)
    fail_entry(device, rc.qp._receive_ring)
    rc.inject(request(0x04, 100))
    rc.expect(nak(0x63, 100))
    rc.expect_receives((1, "LOC_PROT_ERR"))


@pytest.mark.parametrize(
    ("qp_type", "message"),
    [
        (QpType.RC, request(0x04, 100, b"data")),
        (QpType.RC, packet(0x00, 100, pattern(256))),
        (QpType.UC, packet(0x24, 100, b"data")),
        (QpType.UD, datagram(b"data")),
    ],
    ids=["only", "first", "uc", "ud"],
)
def test_unwritable_receive_buffer_fails_that_receive(device, rig, qp_type, message):
    tested, region = rig.connect(qp_type), rig.region()
    tested.post_recv(1, region.sge())
    tested.post_recv(2, region.sge())
    fail_page(device, region)
    tested.inject(message)
    tested.expect(*[nak(0x63, 100)] if qp_type == QpType.RC else [])
    tested.expect_receives((1, "LOC_PROT_ERR"), (2, "WR_FLUSH_ERR"))
    rig.expect_events()
    assert (tested.state, rig.counters()["dma_error"]) == ("ERR", 1)


@on_both
def test_unwritable_completion_breaks_its_queue(device, rig):
    cq = rig.host.create_cq(8)
    first, second = (rig.create(send_cq=cq).bring_up() for _ in range(2))
    fail_entry(device, cq._ring, 1)
    first.post(write(1), write(2))
    first.inject(ack(501))
    rig.expect_events("CQ_ERR", "QP_FATAL")
    first.expect_completions((1, "SUCCESS"))
    assert (first.state, second.state, rig.counters()) == ("ERR", "RTS", {"dma_error": 1})

    device.memory.clear_faults()
    second.post(write(3))
    second.inject(ack(500))
    rig.expect_events("QP_FATAL")
    second.expect_completions()
    assert (second.state, rig.counters()) == ("ERR", {"dma_error": 1, "cq_overflow": 1})


def test_unwritable_receive_completion_fails_its_qp_and_flushes_the_other_queue(device, rig):
    rc = rig.create(send_cq=rig.host.create_cq(8), recv_cq=rig.host.create_cq(8)).bring_up()
    rc.post_recv(1)
    rc.post(write(2))
    fail_entry(device, rc.qp.recv_cq._ring)
    rc.inject(request(0x04, 100))
    events = [(event.event_type.name, event.element) for event in rig.host.get_async_events()]
    assert events == [("CQ_ERR", rc.qp.recv_cq), ("QP_FATAL", rc.qp)]
    rc.expect_completions((2, "WR_FLUSH_ERR"))


@on_both
def test_flood_of_unwritable_completions_breaks_each_queue_once(device, rig):
    victims = [rig.create(send_cq=rig.host.create_cq(64), max_send_wr=64) for _ in range(4)]
    for victim in victims:
        victim.bring_up().post(*map(write, range(64)))
        device.memory.add_fault(victim.qp.send_cq._ring.base, 64 * 32)
    rig.inject_frames(*(victim.frame(ack(563)) for victim in victims))
    events = [event.event_type.name for event in rig.host.get_async_events()]
    assert sorted(events) == ["CQ_ERR"] * 4 + ["QP_FATAL"] * 4
    counters = rig.counters()
    assert counters["dma_error"] + counters["cq_overflow"] == 4 * 64


def test_unwritable_event_is_lost_and_counted_and_the_next_takes_its_place(device, rig):
    rc = rig.connect()
    fail_entry(device, rig.host._events._ring)
    rc.move(QpState.SQD, en_sqd_async_notify=True)
    rig.expect_events()
    assert rig.counters() == {"dma_error": 1}
    device.memory.clear_faults()
    rc.inject(packet(0x15, 100))
    rig.expect_events("QP_REQ_ERR")


@pytest.mark.parametrize("device", ["model"], indirect=True)
def test_unwritable_event_raises_no_interrupt(device, rig):
    rc = rig.connect()
    fail_entry(device, rig.host._events._ring)
    rc.move(QpState.SQD, en_sqd_async_notify=True)
    assert not device.interrupt


@pytest.mark.parametrize("device", ["model"], indirect=True)
def test_page_beyond_the_memory_is_a_dma_error(device, rig):
    rc, region = rig.connect(), rig.region(4)
    assert command(device, Command.SET_PAGE, PageArgs(device.memory.size, index=1)) == "OK"
    rc.inject(write_only(100, region, b"data"))
    rc.expect(nak(0x63, 100))
