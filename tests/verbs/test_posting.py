import pytest

from goldwire.verbs import (
    SGE,
    WC,
    AHAttr,
    BindInfo,
    QpState,
    QpType,
    RecvWR,
    SendFlags,
    SendWR,
    VerbsError,
    WaitTimeout,
    WcFlags,
    WcOpcode,
    WcStatus,
    WrOpcode,
    connect_qps,
)
from tests.verbs.helpers import ALL_ACCESS, write

ENTRY = SGE(0, 0, 0)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (SendWR(opcode=99), "opcode must be a WrOpcode"),
        (SendWR(send_flags=0x40), ": send_flags"),
        (SendWR(remote_addr=1 << 64), ": remote_addr"),
        (SendWR(rkey=-1), ": rkey"),
        (SendWR(imm_data=b"1234"), ": imm_data"),
        (SendWR(opcode=WrOpcode.ATOMIC_CMP_AND_SWP, swap=1 << 64), ": swap"),
        (SendWR(opcode=WrOpcode.BIND_MW), "needs bind_info"),
        (SendWR(sg_list=[ENTRY] * 5), "sg_list has at most 4 entries"),
        (SendWR(sg_list=ENTRY), "sg_list must be a list of SGE"),
        (SendWR(sg_list=[ENTRY, SGE(0, 1 << 32, 0)]), r": sg_list\[1\].length"),
        (SendWR(inline_data=bytes(65)), "at most 64 bytes, not 65"),
        (SendWR(inline_data=b"x", sg_list=[ENTRY]), "exclude each other"),
        (SendWR(opcode=WrOpcode.RDMA_READ, inline_data=b"x"), "RDMA_READ takes no inline"),
        (SendWR(send_flags=SendFlags.INLINE, sg_list=[SGE(0, 1, 0x900)]), "lkey 0x900"),
        (SendWR(inline_data="text"), "inline_data must be bytes"),
        (SendWR(opcode=[]), "opcode must be a WrOpcode"),
        (SendWR(opcode=WrOpcode.BIND_MW, bind_info=BindInfo(7, 0, 0, 0)), "bind_info.mr"),
        (RecvWR(), "must be a SendWR"),
    ],
)
def test_a_list_with_a_bad_request_posts_nothing(pair, bad, message):
    qp, _ = pair.connect()
    with pytest.raises(VerbsError, match=message) as refusal:
        qp.post_send([SendWR(opcode=WrOpcode.RDMA_WRITE), bad])
    assert str(refusal.value).startswith("wrs[1]: ")
    pair.a.wait(100_000)
    assert pair.sent == []


def test_an_opcode_of_another_service_is_refused(pair):
    with pytest.raises(VerbsError, match="RDMA_READ does not exist on a UC QP"):
        pair.connect(QpType.UC)[0].post_send(SendWR(opcode=WrOpcode.RDMA_READ))


def test_a_datagram_needs_an_address(pair):
    qp = pair.a.pd.create_qp(QpType.UD)
    qp.to_rts()
    with pytest.raises(VerbsError, match="needs ah"):
        qp.post_send(SendWR())


def test_a_full_queue_refuses_until_completions_are_polled(pair):
    qp, _ = pair.connect(max_send_wr=4)
    empty = [SendWR(opcode=WrOpcode.RDMA_WRITE, wr_id=number) for number in range(5)]
    qp.post_send(empty[:3])
    with pytest.raises(VerbsError, match="room for 1 work requests, not 2"):
        qp.post_send(empty[3:])
    assert [wc.wr_id for wc in qp.send_cq.wait(3)] == [0, 1, 2]
    qp.post_send(empty[3:])
    assert [wc.wr_id for wc in qp.send_cq.wait(2)] == [3, 4]


def test_a_completion_frees_the_unsignalled_requests_before_it(pair):
    qp, _ = pair.connect(max_send_wr=4)
    quiet = SendWR(opcode=WrOpcode.RDMA_WRITE, send_flags=SendFlags.NONE)
    for lap in range(3):
        qp.post_send([quiet, quiet, quiet, SendWR(opcode=WrOpcode.RDMA_WRITE, wr_id=lap)])
        assert [wc.wr_id for wc in qp.send_cq.wait()] == [lap]
    assert qp.send_cq.poll() == []


def test_sq_sig_all_signals_every_request(pair):
    qp, _ = pair.connect(sq_sig_all=True)
    qp.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE, send_flags=SendFlags.NONE, wr_id=3))
    assert qp.send_cq.wait()[0].wr_id == 3


def test_ring_indices_wrap_at_16_bits(pair):
    qp, _ = pair.connect(QpType.UC, max_send_wr=1024)
    pair.link.close()
    for start in range(0, 67_000, 1000):
        qp.post_send([SendWR(wr_id=start + at) for at in range(1000)])
        assert [wc.wr_id for wc in qp.send_cq.wait(1000)] == list(range(start, start + 1000))


def test_inline_data_is_copied_when_it_is_posted(pair):
    qp, _ = pair.connect()
    source, sink = pair.a.pd.reg_mr(b"before"), pair.b.pd.reg_mr(6, ALL_ACCESS)
    entries = [source.sge(2, 4), source.sge(4)]
    qp.post_send(
        write(None, sink, sg_list=entries, send_flags=SendFlags.INLINE | SendFlags.SIGNALED)
    )
    source.write(b"after!")
    assert qp.send_cq.wait()[0].byte_len == 6
    assert sink.read() == b"rebefo"


def test_a_datagram_completion_names_its_sender(pair):
    ours, theirs = (host.pd.create_qp(QpType.UD) for host in (pair.a, pair.b))
    ours.to_rts()
    theirs.to_rts(qkey=0x77)
    theirs.post_recv(RecvWR(wr_id=8, sg_list=[pair.b.pd.reg_mr(64).sge()]))
    datagram = SendWR(
        opcode=WrOpcode.SEND_WITH_IMM,
        inline_data=b"hi",
        imm_data=0x01020304,
        ah=AHAttr(dgid="192.0.2.2"),
        remote_qpn=theirs.qp_num,
        remote_qkey=0x77,
    )
    ours.post_send(datagram)
    assert theirs.recv_cq.wait() == [
        WC(
            wr_id=8,
            status=WcStatus.SUCCESS,
            qp_num=theirs.qp_num,
            opcode=WcOpcode.RECV,
            byte_len=42,
            wc_flags=WcFlags.GRH | WcFlags.WITH_IMM,
            imm_data=0x01020304,
            src_qp=ours.qp_num,
            smac=bytes.fromhex("020000000001"),
        )
    ]


def test_a_wait_that_times_out_loses_no_completion(pair):
    qp, _ = pair.connect()
    qp.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE, wr_id=4))
    with pytest.raises(WaitTimeout, match="1 of 2 completions after 50000 ns"):
        qp.send_cq.wait(2, timeout_ns=50_000)
    assert pair.fabric.now_ns == 50_000
    assert [wc.wr_id for wc in qp.send_cq.poll()] == [4]


def test_completions_outlive_a_reset_of_their_qp(pair):
    ours, theirs = pair.connect()
    ours.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE, wr_id=1))
    pair.a.wait(10_000)
    for qp in (ours, theirs):
        qp.modify(qp_state=QpState.RESET)
    connect_qps(ours, theirs)
    ours.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE, wr_id=2))
    assert [wc.wr_id for wc in ours.send_cq.wait(2)] == [1, 2]


def test_a_shared_queue_gets_back_the_request_of_a_destroyed_qp(pair):
    srq, cq = pair.b.pd.create_srq(max_wr=1), pair.b.create_cq()
    ours, theirs = (
        pair.a.pd.create_qp(QpType.UC),
        pair.b.pd.create_qp(QpType.UC, srq=srq, recv_cq=cq),
    )
    connect_qps(ours, theirs)
    inbox = RecvWR(wr_id=6, sg_list=[pair.b.pd.reg_mr(2000).sge()])
    srq.post_recv(inbox)
    pair.link.drop(psn=1)
    ours.post_send(SendWR(sg_list=[pair.a.pd.reg_mr(2000).sge()]))
    pair.a.wait(10_000)
    theirs.close()
    assert [(wc.wr_id, wc.status) for wc in cq.poll()] == [(6, WcStatus.WR_FLUSH_ERR)]
    srq.post_recv(inbox)


def test_a_notification_is_kept_apart_from_asynchronous_events(pair):
    qp, _ = pair.connect()
    qp.send_cq.req_notify()
    qp.post_send(SendWR(opcode=WrOpcode.RDMA_WRITE))
    pair.a.wait(10_000)
    assert pair.a.get_async_events() == []
    assert pair.a.get_cq_events() == [qp.send_cq]
    assert pair.a.get_cq_events() == []


def test_what_is_posted_in_sqe_is_flushed_even_if_the_qp_leaves_it_at_once(pair):
    qp, _ = pair.connect(QpType.UC)
    qp.post_send(SendWR(sg_list=[SGE(0, 8, 0x999)]))
    assert qp.send_cq.wait()[0].status == WcStatus.LOC_PROT_ERR
    qp.post_send(SendWR(wr_id=1))
    qp.modify(qp_state=QpState.RTS)
    qp.post_send(SendWR(wr_id=2))
    outcomes = [(each.wr_id, each.status) for each in qp.send_cq.wait(2)]
    assert outcomes == [(1, WcStatus.WR_FLUSH_ERR), (2, WcStatus.SUCCESS)]
    assert len(pair.sent) == 1
