"""What shows only while the HCA is busy, so that an `RtlDevice`, which works in no time, cannot."""

from types import SimpleNamespace

import pyuvm

from goldwire.regs.hca import COMPLETION_SIZE
from goldwire.verbs import Access, QpState, QpType, SendFlags
from goldwire_tb.agents import Stalls
from goldwire_tb.envs.hca_test import HcaTest
from tests.hca.packets import (
    ack,
    bind,
    invalidate,
    nak,
    pattern,
    read,
    read_request,
    write,
    write_only,
)
from tests.hca.rig import TICK_NS, Rig

PATIENCE_NS = 2000 * TICK_NS
HUGE = 512 * 256  # 512 packets
OTHER_PSN = 0x70_0000


class _BusyTest(HcaTest):
    under_pressure = False

    def program(self):
        self.env.scoreboard.wire.hostile_peer = True  # every QP has the same peer and first PSN
        self.rig = Rig(self.device)
        self.timeline(self.rig)

    def sent_before(self, tested, psn):
        """Wait for a packet with this PSN, and return those that left before it."""
        packets = []
        for _ in range(PATIENCE_NS // TICK_NS):
            self.rig.wait(TICK_NS)
            packets += tested.sent()
            if psn in (psns := [each.psn for each in packets]):
                return packets[: psns.index(psn)]
        raise AssertionError(f"PSN {psn:#x} never left")


class _Fairness(_BusyTest):
    """A second QP sends, and acknowledges its peer, long before the hog is done."""

    def timeline(self, rig):
        # What the planner has queued, the departures, and a turn.
        lead = {"small": 16 + 16 + 32, "fast": 128 + 16 + 128}[self.settings["config"]]
        hog = rig.create(max_send_wr=1024).bring_up()
        other = rig.connect(sq_psn=OTHER_PSN, rq_psn=2 * OTHER_PSN)
        region = rig.region(HUGE)
        self.start(hog, region)
        other.post(write(1))
        assert len(self.sent_before(other, OTHER_PSN)) <= lead
        other.inject(ack(OTHER_PSN), write_only(2 * OTHER_PSN, region, b""))
        assert len(self.sent_before(other, 2 * OTHER_PSN)) <= lead
        assert [wc.status.name for wc in other.qp.send_cq.wait()] == ["SUCCESS"]
        self.check(hog)

    def check(self, hog):
        """The hog has packets left to send."""
        hog.sent()
        self.rig.wait(4 * TICK_NS)
        assert hog.sent()
        hog.move(QpState.RESET)


@pyuvm.test()
class HugeWriteHoldsUpNoOtherQp(_Fairness):
    def start(self, hog, region):
        hog.post(write(1, *[region.sge()] * 4))
        self.sent_before(hog, 500)


@pyuvm.test()
class HugeReadResponsesHoldUpNoOtherQp(_Fairness):
    def start(self, hog, region):
        hog.inject(*(read_request(100 + 512 * index, region, HUGE) for index in range(4)))
        self.sent_before(hog, 100)


@pyuvm.test()
class StalledQpHoldsUpNoOtherQp(_Fairness):
    def start(self, hog, region):
        hog.post(read(1), *(write(2, region.sge(), send_flags=SendFlags.FENCE) for _ in range(99)))
        self.sent_before(hog, 500)

    def check(self, hog):
        hog.expect_silence()


@pyuvm.test()
class FlushingQpHoldsUpNoOtherQp(_BusyTest):
    def timeline(self, rig):
        flushed = rig.host.create_cq(1024)
        hog, other = rig.create(send_cq=flushed, max_send_wr=1024), rig.connect()
        hog.bring_up().move(QpState.ERR)
        hog.post(*map(write, range(1024)))
        other.post(write(1))
        self.sent_before(other, 500)
        assert 0 < len(flushed.poll()) < 100


@pyuvm.test()
class RetiredBindIsNotFetchedAgain(_BusyTest):
    """A rewound QP waits for its turn at a bind, which completes. The host reuses its place."""

    def timeline(self, rig):
        region, window = rig.region(pattern(32 * 1024)), rig.window()
        rc = rig.create(max_send_wr=2).bring_up(sq_psn=OTHER_PSN)
        cq = rig.host.create_cq(16)
        hogs = [rig.create(QpType.UC, send_cq=cq, recv_cq=cq) for _ in range(12)]
        for hog in hogs:
            hog.bring_up(path_mtu=1024)
        rc.post(write(1, region.sge(300)), bind(2, window.rkey, region, Access.REMOTE_READ))
        self.sent_before(rc, OTHER_PSN + 1)
        for hog in hogs:
            hog.post(write(1, region.sge()))

        rc.inject(nak(0x60, OTHER_PSN + 1))
        self.sent_before(rc, OTHER_PSN + 1)
        rc.inject(ack(OTHER_PSN + 1))
        assert [wc.wr_id for wc in rc.qp.send_cq.wait(2)] == [1, 2]
        rc.post(write(3, region.sge(3)), write(4, region.sge(4)))
        earlier = self.sent_before(rc, OTHER_PSN + 3)
        assert [each.payload for each in earlier if each.psn >= OTHER_PSN] == [pattern(3)]


@pyuvm.test()
class InvalidationWaitsForAcceptedWrites(_BusyTest):
    """Once the host has seen the completion, the window's memory must be its own again."""

    def timeline(self, rig):
        region, window = rig.region(16 * 256), rig.window()
        target, owner = rig.connect(), rig.connect()
        target.post(bind(1, window.rkey, region, Access.REMOTE_WRITE, length=16 * 256))
        target.qp.send_cq.wait()
        through_window = SimpleNamespace(addr=region.addr, rkey=window.rkey)

        self.env.dma.stalls = Stalls(0.9)
        for index in range(16):
            target.inject(write_only(100 + index, through_window, pattern(256), 256 * index))
        rig.wait(4 * TICK_NS)
        owner.post(invalidate(2, window.rkey))
        assert [wc.status.name for wc in owner.qp.send_cq.wait()] == ["SUCCESS"]
        handed_back = region.read()
        assert handed_back.startswith(pattern(256))
        rig.wait(200 * TICK_NS)
        assert region.read() == handed_back


@pyuvm.test()
class LostCompletionsSpareTheNextUser(_BusyTest):
    """Slow memory refuses a flood of completions while their QP is reset and used again."""

    def timeline(self, rig):
        cq = rig.host.create_cq(512)
        rc = rig.create(send_cq=cq, max_send_wr=512).bring_up()
        region = rig.region()
        rc.inject(write_only(100, region, b"data"))
        self.sent_before(rc, 100)
        self.device.memory.add_fault(cq._ring.base, 512 * COMPLETION_SIZE)
        self.env.dma.set_latency(1000, 1000)
        rc.move(QpState.ERR)
        rc.post(*map(write, range(512)))
        rig.wait(8 * TICK_NS)
        rc.move(QpState.RESET)
        rc.bring_up().inject(write_only(100, region, b"data"))
        self.sent_before(rc, 100)
        rig.expect_events("CQ_ERR")
        assert rc.state == "RTS"
        assert rig.counters()["dma_error"] > 16
