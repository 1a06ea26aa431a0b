"""Eight hosts write to a ninth at once, and every link has the same rate."""

from random import Random

import pytest

from goldwire.fabric import Fabric
from goldwire.switch import EcnMarking, Pfc, QueueConfig, Switch
from goldwire.verbs import Access, AHAttr, WcStatus, connect_qps
from goldwire.wire import Ecn
from goldwire_tb.rtl_device import RtlDevice
from tests.switch.rig import pause
from tests.verbs.helpers import write

SIZE = 200 * 1024
PATH = AHAttr(traffic_class=26 << 2 | Ecn.ECT0)
FRAME_BYTES = 1098
# Two cable lengths at 100 Gb/s, three frames with their overhead, and the pause frame.
ENOUGH_HEADROOM = 2 * 12_500 + 3 * (FRAME_BYTES + 24) + 84


class Incast:
    def __init__(self, config, *, tiers=1, senders=8, first_device=None):
        self.fabric = fabric = Fabric()
        self.switches = [fabric.add_switch(Switch(n, ports=10)) for n in range(tiers)]
        for switch in self.switches:
            switch.configure_queue(3, config)
        for near, far in zip(self.switches, self.switches[1:], strict=False):
            fabric.link((near, 8), far)
        self.senders = [fabric.add_host("10.0.0.1", device=first_device)]
        self.senders += [fabric.add_host(f"10.0.0.{n + 1}") for n in range(1, senders)]
        self.links = [fabric.link(host, self.switches[0]) for host in self.senders]
        self.receiver = fabric.add_host("10.0.0.99")
        self.last_link = fabric.link(self.receiver, (self.switches[-1], 9))
        fabric.route()
        self.delivered = []
        self.last_link.tap(self._note)

    def _note(self, time_ns, sender, frame):
        if sender is not self.receiver:
            self.delivered.append((time_ns, frame))

    def run(self):
        transfers = []
        for number, host in enumerate(self.senders):
            qp = host.pd.create_qp()
            connect_qps(qp, self.receiver.pd.create_qp(), ah_attr=PATH, timeout=8)
            source = host.pd.reg_mr(Random(number).randbytes(SIZE))
            sink = self.receiver.pd.reg_mr(SIZE, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
            qp.post_send(write(source, sink))
            transfers.append((qp, source, sink))
        for qp, source, sink in transfers:
            assert qp.send_cq.wait()[0].status == WcStatus.SUCCESS
            assert sink.read() == source.read()
        return self

    def frames_sent(self):
        return sum(host.query_counters()["sent_pkts"] for host in self.senders)


def test_without_pfc_frames_are_dropped_and_sent_again():
    incast = Incast(QueueConfig()).run()
    drops = incast.switches[0].drops()
    assert drops.keys() == {"queue_full"}
    assert drops["queue_full"] > 500
    assert incast.frames_sent() == len(incast.delivered) + drops["queue_full"]


@pytest.mark.parametrize("tiers", [1, 2])
def test_with_pfc_nothing_is_lost_and_the_bottleneck_never_idles(tiers):
    pfc = Pfc(xoff_bytes=30_000, xon_bytes=20_000, headroom_bytes=ENOUGH_HEADROOM)
    incast = Incast(QueueConfig(pfc=pfc), tiers=tiers).run()
    assert [switch.drops() for switch in incast.switches] == [{}] * tiers
    assert incast.frames_sent() == len(incast.delivered) == 8 * 200
    assert all(incast.switches[0].counters(port=port)["pauses_sent"] for port in range(8))
    times, frames = zip(*incast.delivered, strict=True)
    busy_ns = sum(len(frame) + 24 for frame in frames[:-1]) * 0.08
    assert times[-1] - times[0] == pytest.approx(busy_ns, abs=2)
    assert not any(host.query_counters()["rx_drop_not_rdma"] for host in incast.senders)


@pytest.mark.rtl
def test_an_rtl_sender_is_paused_like_a_model():
    pfc = Pfc(xoff_bytes=30_000, xon_bytes=20_000, headroom_bytes=ENOUGH_HEADROOM)
    with RtlDevice() as device:
        incast = Incast(QueueConfig(pfc=pfc), senders=4, first_device=device).run()
        assert incast.frames_sent() == len(incast.delivered) == 4 * 200
    assert incast.switches[0].counters(port=0)["pauses_sent"] > 0
    assert incast.switches[0].drops() == {}


def test_too_little_headroom_loses_frames_and_says_so():
    pfc = Pfc(xoff_bytes=30_000, xon_bytes=20_000, headroom_bytes=ENOUGH_HEADROOM // 2)
    assert Incast(QueueConfig(pfc=pfc)).run().switches[0].drops().keys() == {"headroom"}


def test_marks_reach_the_receiver_and_break_no_icrc():
    incast = Incast(QueueConfig(ecn=EcnMarking(), pfc=Pfc())).run()
    marks = [frame[15] & 3 == Ecn.CE for _, frame in incast.delivered]
    assert sum(marks) == incast.switches[0].counters(port=9, priority=3)["ecn_marks"] > 1000
    assert not any(marks[-4:])  # the queue is below Kmin again
    assert incast.receiver.query_counters()["rcvd_pkts"] == len(marks) == 8 * 200


def test_one_sender_draws_neither_marks_nor_pauses():
    counters = (
        Incast(QueueConfig(ecn=EcnMarking(), pfc=Pfc()), senders=1).run().switches[0].counters()
    )
    assert (counters["ecn_marks"], counters["pauses_sent"]) == (0, 0)


def test_a_pause_spreads_from_switch_to_switch_and_loses_nothing():
    incast = Incast(QueueConfig(pfc=Pfc()), tiers=2, senders=2)
    incast.last_link.close()
    incast.fabric.link(incast.receiver, (incast.switches[1], 9), rate_gbps=25)
    first, second = incast.run().switches
    assert second.counters()["pauses_sent"] == first.counters(port=8)["pauses_received"] > 0
    assert (first.drops(), second.drops(), incast.frames_sent()) == ({}, {}, 400)


def test_a_host_whose_release_is_lost_goes_on_when_the_pause_runs_out():
    incast = Incast(QueueConfig(pfc=Pfc(xoff_bytes=9000, xon_bytes=5000)), senders=2)
    lost = incast.links[0].drop(where=lambda frame: frame[12:] == pause({3: 0})[12:])
    incast.run()
    assert (lost.hits, incast.frames_sent()) == (1, 400)
    assert 335_540 < incast.fabric.now_ns < 400_000  # 65,535 quanta, and the rest of the message
