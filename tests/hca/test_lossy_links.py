"""Seeded traffic between two models over links that lose, repeat, reorder and corrupt frames."""

from itertools import pairwise
from random import Random

import pytest

from goldwire.fabric import Fabric
from goldwire.verbs import QpType, RecvWR, SendFlags, SendWR, WcStatus, WrOpcode, connect_qps
from tests.hca.rig import FULL_ACCESS, REMOTE_ACCESS

MESSAGES = 40
SLOT_SIZE = 2600
SENDS = (WrOpcode.SEND, WrOpcode.SEND_WITH_IMM)
WRITES = (WrOpcode.RDMA_WRITE, WrOpcode.RDMA_WRITE_WITH_IMM)
ATOMICS = (WrOpcode.ATOMIC_FETCH_AND_ADD, WrOpcode.ATOMIC_CMP_AND_SWP)
TAKES_A_RECEIVE = (*SENDS, WrOpcode.RDMA_WRITE_WITH_IMM)


def linked_hosts(random, seed, **link):
    fabric = Fabric()
    hosts = [fabric.add_host(address) for address in ("192.0.2.1", "192.0.2.2")]
    fabric.link(*hosts, seed=seed, jitter_ns=500, rate_gbps=random.choice([None, 1, 100]), **link)
    return fabric, hosts


def scattered(random, region, offset, length):
    cuts = [0, *sorted(random.randint(0, length) for _ in range(random.randrange(4))), length]
    return [region.sge(end - start, offset + start) for start, end in pairwise(cuts)]


class Stream:
    """Random work from one QP to its peer, beside what it must do if each runs once, in order.

    WRITEs overlap and atomics chain, so a repeat or a swap leaves the wrong bytes.
    """

    def __init__(self, random, qp, peer):
        self._random, self._qp, self._peer = random, qp, peer
        size = MESSAGES * SLOT_SIZE
        self._local = qp.pd.reg_mr(random.randbytes(size), addr=random.randrange(2**40))
        self._inbox = peer.pd.reg_mr(size)
        self._target = peer.pd.reg_mr(2 * SLOT_SIZE, FULL_ACCESS, addr=random.randrange(2**40))
        self._library = peer.pd.reg_mr(random.randbytes(2 * SLOT_SIZE), FULL_ACCESS)
        self._counter = peer.pd.reg_mr(8, FULL_ACCESS)
        self._regions = (self._local, self._inbox, self._target, self._counter)
        self._expected = {region: bytearray(region.read()) for region in self._regions}
        self._receives, self.unposted_receives = [], []
        self._work = [self._make(number) for number in range(MESSAGES)]
        self._work[-1].send_flags |= SendFlags.SIGNALED
        self.unposted = list(self._work)

    def _make(self, number):
        random = self._random
        opcode = random.choice([*SENDS, *WRITES, WrOpcode.RDMA_READ, *ATOMICS])
        length = random.choice([0, 1, 256, 1024, random.randrange(SLOT_SIZE)])
        length = 8 if opcode in ATOMICS else length
        slot, offset = number * SLOT_SIZE, random.randrange(SLOT_SIZE)
        wr = SendWR(opcode=opcode, wr_id=number, imm_data=number, send_flags=random.randrange(8))
        wr.sg_list = scattered(random, self._local, slot, length)
        data = self._local.read(length, slot)
        if opcode in SENDS:
            self._expect(self._inbox, slot, data)
        elif opcode in WRITES:
            wr.remote_addr, wr.rkey = self._target.addr + offset, self._target.rkey
            self._expect(self._target, offset, data)
        elif opcode in ATOMICS:
            self._chain_atomic(wr, slot)
        else:
            wr.remote_addr, wr.rkey = self._library.addr + offset, self._library.rkey
            self._expect(self._local, slot, self._library.read(length, offset))
        if opcode in TAKES_A_RECEIVE:
            sg_list = scattered(random, self._inbox, slot, SLOT_SIZE)
            self.unposted_receives.append(RecvWR(wr_id=number, sg_list=sg_list))
            self._receives.append((number, length, None if opcode == WrOpcode.SEND else number))
        return wr

    def _chain_atomic(self, wr, slot):
        before = bytes(self._expected[self._counter])
        value, step = int.from_bytes(before, "little"), self._random.randrange(1, 1000)
        wr.remote_addr, wr.rkey = self._counter.addr, self._counter.rkey
        is_add = wr.opcode == WrOpcode.ATOMIC_FETCH_AND_ADD
        wr.compare_add, wr.swap = (step, 0) if is_add else (value, value + step)
        self._expect(self._local, slot, before)
        self._expect(self._counter, 0, (value + step).to_bytes(8, "little"))

    def _expect(self, region, offset, data):
        self._expected[region][offset : offset + len(data)] = data

    def post_some(self):
        for queue, post in [
            (self.unposted, self._qp.post_send),
            (self.unposted_receives, self._peer.post_recv),
        ]:
            count = self._random.randrange(6)
            post(queue[:count])
            del queue[:count]

    def check(self):
        signalled = [wr.wr_id for wr in self._work if wr.send_flags & SendFlags.SIGNALED]
        completions = self._qp.send_cq.wait(len(signalled))
        assert [(wc.wr_id, wc.status) for wc in completions] == [(n, 0) for n in signalled]
        receives = self._peer.recv_cq.poll()
        assert [(wc.wr_id, wc.byte_len, wc.imm_data) for wc in receives] == self._receives
        for region in self._regions:
            assert region.read() == self._expected[region]


@pytest.mark.parametrize("seed", range(60))
def test_reliable_work_runs_exactly_once_and_in_order(seed):
    random = Random(seed)
    faults = {"loss": 0.04, "duplication": 0.03, "reordering": 0.03, "corruption": 0.01}
    fabric, hosts = linked_hosts(random, seed, **faults)
    streams = []
    for _ in range(2):
        one, other = (host.pd.create_qp() for host in hosts)
        connect_qps(
            one,
            other,
            qp_access_flags=REMOTE_ACCESS,
            path_mtu=random.choice([256, 512, 1024]),
            sq_psn=0xFF_FFFF - random.randrange(60),
            rq_psn=random.randrange(2**24),
            max_rd_atomic=random.choice([1, 2, 16]),
            min_rnr_timer=18,
            timeout=10,
        )
        streams += [Stream(random, one, other), Stream(random, other, one)]
    while any(stream.unposted or stream.unposted_receives for stream in streams):
        random.choice(streams).post_some()
        fabric.run(random.randrange(20_000))
    for stream in streams:
        stream.check()
    assert all(host.query_counters()["out_of_sequence"] for host in hosts)


@pytest.mark.parametrize("seed", range(10))
def test_unreliable_connection_delivers_whole_messages_in_order_or_not_at_all(seed):
    random = Random(seed)
    fabric, hosts = linked_hosts(random, seed, loss=0.05, corruption=0.02)
    sender, receiver = (host.pd.create_qp(QpType.UC) for host in hosts)
    connect_qps(sender, receiver, path_mtu=256)
    source = sender.pd.reg_mr(random.randbytes(MESSAGES * SLOT_SIZE))
    inbox = receiver.pd.reg_mr(MESSAGES * SLOT_SIZE)
    lengths = [random.randrange(SLOT_SIZE) for _ in range(MESSAGES)]
    for number, length in enumerate(lengths):
        receiver.post_recv(RecvWR(wr_id=number, sg_list=[inbox.sge(SLOT_SIZE, number * SLOT_SIZE)]))
        sg_list = [source.sge(length, number * SLOT_SIZE)]
        sender.post_send(SendWR(opcode=WrOpcode.SEND_WITH_IMM, imm_data=number, sg_list=sg_list))
    fabric.run(10_000_000)
    received = receiver.recv_cq.poll()
    numbers = [wc.imm_data for wc in received]
    assert numbers == sorted(set(numbers))
    assert 0 < len(numbers) < MESSAGES
    for slot, wc in enumerate(received):
        assert (wc.wr_id, wc.status, wc.byte_len) == (slot, WcStatus.SUCCESS, lengths[wc.imm_data])
        sent = source.read(wc.byte_len, wc.imm_data * SLOT_SIZE)
        assert inbox.read(wc.byte_len, slot * SLOT_SIZE) == sent
