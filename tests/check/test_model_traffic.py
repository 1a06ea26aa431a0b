"""The checker on long runs of the golden model, which recovers in other ways than Linux."""

import random

import pytest

from goldwire.check import checker, connections
from goldwire.fabric import Fabric
from goldwire.verbs import Access, RecvWR, SendWR, WrOpcode, connect_qps
from tests.check.traces import Sent, check, violations

SIZE = 8192
MESSAGES = 25
ALL_ACCESS = Access.LOCAL_WRITE | Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC
SENDING = [WrOpcode.SEND, WrOpcode.RDMA_WRITE, WrOpcode.RDMA_WRITE_WITH_IMM]
FETCHING = [WrOpcode.RDMA_READ, WrOpcode.ATOMIC_FETCH_AND_ADD]


def post_work(rng, qp, peer):
    source = qp.pd.reg_mr(rng.randbytes(SIZE))
    sink = qp.pd.reg_mr(SIZE, ALL_ACCESS)
    target = peer.pd.reg_mr(SIZE, ALL_ACCESS)
    for _ in range(MESSAGES):
        opcode = rng.choice(SENDING + FETCHING)
        size = 8 if opcode is FETCHING[1] else rng.choice([1, 1024, rng.randrange(1, SIZE)])
        local = (source if opcode in SENDING else sink).sge(size)
        peer.post_recv(RecvWR(sg_list=[target.sge()]))
        remote = {"remote_addr": target.addr, "rkey": target.rkey, "compare_add": 1}
        qp.post_send(SendWR(opcode=opcode, sg_list=[local], **remote))


def run(seed, *, same_psns, **faults):
    """Return what three connections send when both ends post random work."""
    rng, trace = random.Random(seed), []
    with Fabric() as fabric:
        a, b = fabric.add_host("192.0.2.1"), fabric.add_host("192.0.2.2")
        link = fabric.link(a, b, rate_gbps=25, seed=seed, **faults)
        link.tap(lambda time_ns, _, frame: trace.append(Sent(time_ns, frame)))
        pairs = [(a.pd.create_qp(), b.pd.create_qp()) for _ in range(3)]
        for first, second in pairs:
            psns = {name: 0 if same_psns else rng.getrandbits(24) for name in ("sq_psn", "rq_psn")}
            connect_qps(first, second, timeout=8, **psns)
            post_work(rng, first, second)
            post_work(rng, second, first)
        for pair in pairs:
            for qp in pair:
                qp.send_cq.wait(MESSAGES)
    return trace


@pytest.mark.parametrize("same_psns", [False, True])
def test_a_clean_link_gives_no_finding(same_psns):
    assert not check(run(1, same_psns=same_psns))


@pytest.mark.parametrize("same_psns", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_recovery_gives_no_violation_in_any_view(seed, same_psns, monkeypatch):
    trace = run(seed, same_psns=same_psns, loss=0.03, duplication=0.02, reordering=0.02)
    assert "retransmission" in {finding.rule for finding in check(trace)}
    rng = random.Random(seed)
    assert not violations(trace)
    assert not violations([sent for sent in trace if sent.is_from_a])
    for _ in range(3):
        assert not violations(trace[rng.randrange(len(trace)) :])
        assert not violations([sent for sent in trace if rng.random() > 0.02])

    monkeypatch.setattr(checker, "_FRAMES_PER_TIDYING", 50)
    monkeypatch.setattr(connections, "_HISTORY_BUDGET", 0)
    assert not violations(trace)
