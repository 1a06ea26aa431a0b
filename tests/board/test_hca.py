"""The HCA's board, at its pins, against a model at the far end of the cable."""

import pytest

from goldwire.board import Board, rping
from goldwire.verbs import AHAttr, SendWR, WcStatus
from goldwire_tb.board.peer import PEER_ADDRESS, PEER_MAC, ModelPeer
from tests.board.command import (
    BOARD_ADDRESS,
    BOARD_MAC,
    PATIENCE_S,
    counters_in,
    finish,
    run,
    start,
)

pytestmark = pytest.mark.rtl
CORE = "hca"

PATIENCE_NS = PATIENCE_S * 10**9


def see_out(peer, process):
    peer.run_until(lambda: process.poll() is not None, PATIENCE_NS)
    return finish(process)


def test_the_board_writes_and_reads_a_peers_memory(simulated):
    peer = ModelPeer(simulated)
    peer.context.neighbours[BOARD_ADDRESS] = BOARD_MAC
    process = start("connect", "--listen", port=simulated.port)
    assert any("listening" in line for line in process.stdout)
    # The client compares what the WRITE brought with what the READ took.
    client = rping.run_client(
        peer.context, BOARD_ADDRESS, rping.DEFAULT_PORT, rounds=1, size=5001, timeout_ns=PATIENCE_NS
    )
    assert len(list(client)) == 3
    assert "READ 5,001 bytes from the host, and a WRITE took them back" in see_out(peer, process)

    served = peer.context.query_counters()
    assert (served["rx_read_requests"], served["rx_write_requests"]) == (1, 1)
    assert served["duplicate_request"] == served["out_of_sequence"] == 0


def test_a_peer_reads_and_writes_the_boards_memory(simulated):
    peer = ModelPeer(simulated)
    server = rping.run_server(peer.context, rping.DEFAULT_PORT, timeout_ns=PATIENCE_NS)
    next(server)
    process = start("connect", PEER_ADDRESS, "--count", 1, "--size", 99, port=simulated.port)
    assert list(server)[-1] == "disconnected"
    assert "the host READ 99 bytes, and a WRITE brought them back" in see_out(peer, process)

    counts = counters_in(run("status", port=simulated.port))
    assert (counts["rx_read_requests"], counts["rx_write_requests"]) == (1, 1)
    assert counts["from_core"] == counts["sent_pkts"]
    assert counts["tx_frames"] + counts["rx_frames"] == len(peer.frames)


def test_selftest_ends_with_rdma_between_two_qps(simulated):
    options = ["--loop", "internal", "--count", 5, "--size", 70]
    assert "WRITE and READ move 66 bytes" in run("selftest", *options, port=simulated.port)


def test_a_page_outside_the_memory_is_a_dma_error(simulated):
    with Board(simulated.port, timeout_s=PATIENCE_S) as board:
        context = board.open_hca()
        qp = context.pd.create_qp(max_send_wr=2, max_recv_wr=0)
        path = AHAttr(dgid=PEER_ADDRESS, dmac=PEER_MAC)
        qp.to_rts(ah_attr=path, dest_qp_num=5)
        buffer = context.alloc_buffer(8)
        buffer.pages = (board.memory.size,)
        qp.post_send(SendWR(sg_list=[context.pd.reg_mr(buffer).sge()]))
        assert qp.send_cq.wait()[0].status == WcStatus.LOC_PROT_ERR
        assert board.counters()["memory_errors"] >= 1
    assert simulated.take() == []
