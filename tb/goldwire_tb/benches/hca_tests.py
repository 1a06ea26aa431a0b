"""The cocotb tests behind the HCA's benches."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar

import pyuvm

from goldwire.fabric import Device, Host, Link
from goldwire.regs.hca import COUNTERS, Counter
from goldwire.verbs import Access, SendWR, WcStatus, WrOpcode, connect_qps
from goldwire.wire import Opcode
from goldwire_tb.agents import FrameSequence
from goldwire_tb.envs.hca_test import HcaTest
from goldwire_tb.recordings.loader import load
from goldwire_tb.recordings.side import Side
from goldwire_tb.rtl_device import RtlDevice
from goldwire_tb.scoreboards.hca_oracle import Oracle
from goldwire_tb.sequences.hca_congestion import LASTING_CUT, congested_hop, random_dcqcn
from goldwire_tb.sequences.hca_traffic import RandomTraffic, TrafficPlan
from goldwire_tb.sequences.hca_upsets import HOST_ERRORS, STATE_CHANGES, Upset

_SLOW_MEMORY = (200, 400)  # cycles, so that an ACK which does not wait for its data shows
_LONG_WRITE = 48 * 1024


@pyuvm.test()
class LinuxRequests(HcaTest):
    """Linux's recorded requests, back to back, must leave the memory that they left in Linux."""

    clean_link = True
    under_pressure = False

    def program(self) -> None:
        recording = load(Path(self.settings["path"]))
        responder = Side(self.fabric, self.device, recording, "B")
        requests = FrameSequence(frame.data for frame in recording.frames if frame.sender == "A")
        self.env.dma.set_latency(*_SLOW_MEMORY)
        self.env.bus.block_on(requests.start, self.env.rx.sequencer)
        self.env.bus.block_on(self.env.settle)
        for area, memory in zip(responder.party.areas, responder.outcome().memory, strict=True):
            if (found := sha256(memory).hexdigest()) != area.final_sha256:
                self.report.fail(f"memory has the hash {found}, and Linux's {area.final_sha256}")


@pyuvm.test()
class WriteIntoModel(HcaTest):
    """WRITEs of no, one and several packets, which cross pages at odd addresses."""

    clean_link = True

    def script_faults(self, link: Link) -> None:
        """This link has none."""

    def program(self) -> None:
        rtl = self.fabric.add_host("192.0.2.1", device=self.device)
        model = self.fabric.add_host("192.0.2.2")
        self.script_faults(self.fabric.link(rtl, model))
        lengths = [0, 1, 1023, 1024, 1025, 5000]
        data = self.random.randbytes(sum(lengths))
        source = rtl.pd.reg_mr(data, addr=0x7000_0FFD)
        target = model.pd.reg_mr(len(data), Access.LOCAL_WRITE | Access.REMOTE_WRITE)
        qp = rtl.pd.create_qp()
        connect_qps(
            qp, model.pd.create_qp(), path_mtu=1024, timeout=11, qp_access_flags=Access.REMOTE_WRITE
        )
        for index, length in enumerate(lengths):
            offset = sum(lengths[:index])
            request = SendWR(
                opcode=WrOpcode.RDMA_WRITE,
                wr_id=index,
                sg_list=[source.sge(length, offset)],
                remote_addr=target.addr + offset,
                rkey=target.rkey,
            )
            qp.post_send(request)
        completions = [(wc.wr_id, wc.status) for wc in qp.send_cq.wait(len(lengths))]
        assert completions == [(index, WcStatus.SUCCESS) for index in range(len(lengths))]
        assert target.read() == data


@pyuvm.test()
class LostFrames(WriteIntoModel):
    """A NAK recovers a packet in mid-message, and only the timer can recover the very last."""

    clean_link = False

    def script_faults(self, link: Link) -> None:
        link.drop(psn=7, opcode=Opcode.WRITE_MIDDLE)
        link.drop(psn=10, opcode=Opcode.WRITE_LAST, times=3)


class _RandomTest(HcaTest):
    """Random traffic with a model as the peer. The setting "plan" overrides fields of `plan`."""

    plan = TrafficPlan()
    link_faults: ClassVar[dict[str, Any]] = {}

    def program(self) -> None:
        self.run_against(None)

    def run_against(self, peer: Device | None) -> None:
        hosts = self.fabric.add_host(device=self.device), self.fabric.add_host(device=peer)
        self.join(*hosts)
        plan = replace(self.plan, **self.settings.get("plan", {}))
        oracle = Oracle(self.report.fail)
        self.drive(RandomTraffic(self.fabric, hosts, plan, oracle, self.random))
        assert oracle.messages_delivered > 0
        self.logger.info("the oracle saw %d messages delivered", oracle.messages_delivered)

    def join(self, rtl: Host, peer: Host) -> None:
        self.fabric.link(rtl, peer, seed=self.random.getrandbits(32), **self.link_faults)

    def drive(self, traffic: RandomTraffic) -> None:
        traffic.run()


@pyuvm.test()
class CleanLink(_RandomTest):
    clean_link = True


@pyuvm.test()
class FaultyLink(_RandomTest):
    plan = TrafficPlan(timeouts=(11, 11, 11, 5, 7))
    link_faults: ClassVar = {
        "loss": 0.02,
        "duplication": 0.02,
        "reordering": 0.02,
        "corruption": 0.01,
        "jitter_ns": 20_000,
    }


@pyuvm.test()
class RtlPeer(_RandomTest):
    """The peer is a second RTL, in a simulator and with a scoreboard of its own."""

    plan = TrafficPlan(timeouts=(11,), rounds=2)
    link_faults: ClassVar = {"loss": 0.01}

    def program(self) -> None:
        with RtlDevice(config=self.settings["config"]) as peer:
            self.run_against(peer)


@pyuvm.test()
class Soak(_RandomTest):
    """Short messages over a faulty link, until the setting "frames" have passed the HCA's pins."""

    plan = TrafficPlan(
        timeouts=(9,),
        patient_timeout=9,
        messages_per_round=1000,
        longest_message=300,
        pause_chance=0.1,
    )
    link_faults: ClassVar = {"loss": 0.003, "duplication": 0.003, "reordering": 0.003}
    long_stall_share = 0.05

    def drive(self, traffic: RandomTraffic) -> None:
        frames = 0
        while frames < self.settings["frames"]:
            traffic.run_round()
            frames = self.env.rx.frames_seen + self.env.tx.frames_seen
            self.logger.info("%d frames have passed every check", frames)


@pyuvm.test()
class StateChanges(_RandomTest):
    plan = TrafficPlan(timeouts=(11,), rounds=6, messages_per_round=40, upsets=STATE_CHANGES)


@pyuvm.test()
class HostErrors(_RandomTest):
    plan = TrafficPlan(timeouts=(11,), rounds=8, messages_per_round=30, upsets=HOST_ERRORS)


@pyuvm.test()
class BusErrors(_RandomTest):
    """Failed reads come first, because the first failed write ends the lockstep."""

    plan = TrafficPlan(timeouts=(11,), messages_per_round=20)

    def drive(self, traffic: RandomTraffic) -> None:
        self.provoke(traffic, Upset.UNREADABLE_PAGE, errors=3)
        assert self.env.scoreboard.in_lockstep
        self.env.bus.block_on(self.env.compare_counters)
        self.provoke(traffic, Upset.UNWRITABLE_PAGE, errors=3)
        self.provoke(traffic, Upset.UNWRITABLE_CQ, errors=1)
        traffic.run_round()

    def provoke(self, traffic: RandomTraffic, upset: Upset, *, errors: int) -> None:
        counter = COUNTERS.at(Counter.DMA_ERROR)
        goal = self.device.read32(counter) + errors
        while self.device.read32(counter) < goal:
            traffic.run_round((upset,))


@pyuvm.test()
class Congestion(_RandomTest):
    """Random marks, forged CNPs and a few losses. Each round has parameters of its own, and meets
    the rates that the last one left. Long WRITEs at a low rate come last."""

    plan = TrafficPlan(connections=4, timeouts=(9,), patient_timeout=9, messages_per_round=50)

    def join(self, rtl: Host, peer: Host) -> None:
        self.hosts = rtl, peer
        near, far = congested_hop(self.random)
        self.fabric.link(rtl, near)
        self.fabric.link(far, peer, seed=self.random.getrandbits(32), loss=0.01)

    def drive(self, traffic: RandomTraffic) -> None:
        for switches in ({}, {"react": False}, {}, {"notify": False}):
            self.env.bus.block_on(self.env.settle)
            for host in self.hosts:
                host.set_dcqcn(replace(random_dcqcn(self.random), **switches))
            traffic.run_round()
            for qp in traffic.qps(self.hosts[0]):
                qp.query_rate_gbps()  # which the scoreboard compares
        counters = self.hosts[0].query_counters()
        assert counters["np_cnp_sent"] > 0 < counters["rp_cnp_handled"]
        self.write_while_limited()

    def write_while_limited(self) -> None:
        """The random messages are too short to overdraw the credit by more than planning may."""
        rtl, peer = self.hosts
        self.env.bus.block_on(self.env.settle)
        for host in self.hosts:
            host.set_dcqcn(LASTING_CUT)
        source = rtl.pd.reg_mr(self.random.randbytes(_LONG_WRITE))
        target = peer.pd.reg_mr(_LONG_WRITE, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
        qp = rtl.pd.create_qp()
        connect_qps(
            qp, peer.pd.create_qp(), path_mtu=1024, timeout=9, qp_access_flags=Access.REMOTE_WRITE
        )
        write = SendWR(opcode=WrOpcode.RDMA_WRITE, sg_list=[source.sge()])
        write.remote_addr, write.rkey = target.addr, target.rkey
        was_limited = False
        while not was_limited:
            self.env.bus.block_on(self.env.settle)
            was_limited = qp.query_rate_gbps() < 0.9 * LASTING_CUT.line_rate_gbps
            qp.post_send(write)
            assert [wc.status for wc in qp.send_cq.wait()] == [WcStatus.SUCCESS]
        assert target.read() == source.read()


@pyuvm.test()
class IllegalPackets(HcaTest):
    def program(self) -> None:
        # Here, because importing scapy takes longer than some of the other tests do.
        from goldwire_tb.sequences.hca_hostile import HostileTraffic

        self.env.scoreboard.wire.hostile_peer = True
        traffic = HostileTraffic(self.fabric, self.fabric.add_host(device=self.device), self.random)
        for _ in range(self.settings.get("steps", 200)):
            traffic.step()
