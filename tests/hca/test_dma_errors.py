"""What the model does when host memory fails an access."""

import pytest

from goldwire.hca import Hca
from goldwire.regs.hca import Command, PageArgs
from goldwire.verbs import QpState
from tests.hca.memories import FailingMemory
from tests.hca.packets import (
    ack,
    fetch_add,
    nak,
    pattern,
    read,
    read_request,
    read_response,
    request,
    write,
    write_only,
)
from tests.hca.registers import command


@pytest.fixture
def device():
    return Hca(FailingMemory())


def fail_page(device, page):
    device.memory.fails = lambda kind, address, length: page <= address < page + 4096


def fail_records(device, failing_kind, size):
    device.memory.fails = lambda kind, address, length: (kind, length) == (failing_kind, size)


def test_unreadable_send_wqe_is_a_fatal_error(device, rig):
    rc = rig.connect()
    fail_records(device, "read", 128)
    rc.post(write(1), write(2))
    rc.expect_completions((1, "FATAL_ERR"), (2, "WR_FLUSH_ERR"))
    assert rig.counters() == {"dma_error": 1, "req_cqe_error": 2}


def test_unreadable_payload_fails_its_wqe_in_mid_message(device, rig):
    rc, region = rig.connect(path_mtu=4096), rig.region(8192)
    fail_page(device, region.buffer.pages[1])
    rc.post(write(1, region.sge()))
    rc.expect_psns(500)
    rc.expect_completions((1, "LOC_PROT_ERR"))


def test_unwritable_read_buffer_fails_its_wqe(device, rig):
    rc, region = rig.connect(), rig.region(4)
    fail_page(device, region.buffer.pages[0])
    rc.post(read(1, region.sge()))
    rc.inject(read_response(0x10, 500, b"data"))
    rc.expect_completions((1, "LOC_PROT_ERR"))


@pytest.mark.parametrize(
    "operation",
    [lambda region: write_only(100, region, b"data"), lambda region: fetch_add(100, region, 1)],
    ids=["write", "atomic"],
)
def test_failed_access_for_a_peer_is_an_operational_error(device, rig, operation):
    rc, region = rig.connect(), rig.region()
    fail_page(device, region.buffer.pages[0])
    rc.inject(operation(region))
    rc.expect(nak(0x63, 100))
    rig.expect_events("QP_FATAL")
    assert (rc.state, rig.counters()) == ("ERR", {"dma_error": 1, "resp_operation_errors": 1})


def test_read_that_fails_half_way_ends_in_a_nak_and_nothing_follows(device, rig):
    rc, region = rig.connect(path_mtu=4096), rig.region(pattern(8192))
    fail_page(device, region.buffer.pages[1])
    rc.inject_burst(read_request(100, region, 8192), read_request(102, region, 4))
    rc.expect(read_response(0x0D, 100, pattern(4096), msn=1), nak(0x63, 101, msn=1))
    assert rc.state == "ERR"


def test_unreadable_receive_wqe_fails_that_receive(device, rig):
    rc = rig.connect()
    rc.post_recv(1)
    fail_records(device, "read", 64)
    rc.inject(request(0x04, 100))
    rc.expect(nak(0x63, 100))
    rc.expect_receives((1, "LOC_PROT_ERR"))


def test_unwritable_completion_breaks_its_queue(device, rig):
    rc = rig.connect()
    rc.post(write(1))
    fail_records(device, "write", 32)
    rc.inject(ack(500))
    rig.expect_events("CQ_ERR", "QP_FATAL")
    assert (rc.state, rig.counters()) == ("ERR", {"dma_error": 1})


def test_unwritable_event_is_lost_and_counted(device, rig):
    rc = rig.connect()
    fail_records(device, "write", 8)
    rc.move(QpState.SQD, en_sqd_async_notify=True)
    rig.expect_events()
    assert (device.interrupt, rig.counters()) == (False, {"dma_error": 1})


def test_page_beyond_the_memory_is_a_dma_error(device, rig):
    rc, region = rig.connect(), rig.region(4)
    assert command(device, Command.SET_PAGE, PageArgs(device.memory.size, index=0)) == "OK"
    rc.inject(write_only(100, region, b"data"))
    rc.expect(nak(0x63, 100))
