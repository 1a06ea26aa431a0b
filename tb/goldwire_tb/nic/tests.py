"""The cocotb tests behind the NIC's benches."""

import pyuvm
from scapy.layers.l2 import ARP, Ether

from goldwire.flow import Attr, Item, Output, Queue, Rule
from goldwire.regs.nic import IDENTITY, NicPort, NicQueue, NicWindow
from goldwire.verbs import Access, SendWR, WcStatus, WrOpcode, connect_qps
from goldwire_tb.agents import Frame, Stalls
from goldwire_tb.envs.hca_test import HcaTest
from goldwire_tb.nic.env import NicEnv
from goldwire_tb.nic.overlay import Site
from goldwire_tb.nic.scenarios import NicPair

_LACP = bytes.fromhex("0180c2000002 020000000009 8809 01").ljust(124, b"\0")
_OWN, _PEER = "02:00:00:00:00:01", "02:00:00:00:00:09"
_LONG_WRITE_BYTES = 300_000


class _NicTest(HcaTest):
    env_class = NicEnv
    env: NicEnv


@pyuvm.test()
class Overlay(_NicTest):
    """Guests and RDMA inside VXLAN, with the RDMA traced by probes and then inline."""

    long_stall_share = 0.3

    def program(self) -> None:
        nic = self.env.attach(self.device, node_id=1)
        site = Site(1, nic.switch, nic.switch.pipeline.create, nic.virtio, self.env.mac_port)
        pair = NicPair(self.fabric, self.device, site, self.random, self.report.fail)
        pair.guests_talk()
        pair.rdma_is_traced(inline=False)
        pair.rdma_is_traced(inline=True)
        assert self.env.bus.block_on(self.env.check_interrupts)["vnics"] == 0b11


@pyuvm.test()
class SlowMac(_NicTest):
    """A MAC that is much slower than the HCA holds it back, and no frame is lost."""

    clean_link = True
    under_pressure = False

    def program(self) -> None:
        nic, mac_port = self.env.attach(self.device, node_id=1), self.env.mac_port
        for port, other in ((mac_port, NicPort.HCA), (NicPort.HCA, mac_port)):
            nic.switch.pipeline.create(Rule(port, Attr(ingress=True), [], [Output(other)]))
        nic.switch.configure_link(NicPort.HCA, rate_gbps=25)  # which must leave it held back
        rtl = self.fabric.add_host("192.0.2.1", device=self.device)
        model = self.fabric.add_host("192.0.2.2")
        self.fabric.link(rtl, model)
        qp = rtl.pd.create_qp()
        connect_qps(qp, model.pd.create_qp(), path_mtu=4096, qp_access_flags=Access.REMOTE_WRITE)
        data = self.random.randbytes(min(_LONG_WRITE_BYTES, 2 * nic.switch.buffer_bytes))
        target = model.pd.reg_mr(len(data), Access.LOCAL_WRITE | Access.REMOTE_WRITE)
        write = SendWR(opcode=WrOpcode.RDMA_WRITE, sg_list=[rtl.pd.reg_mr(data).sge()])
        write.remote_addr, write.rkey = target.addr, target.rkey
        self.env.tx.stalls = Stalls(0.6)
        qp.post_send(write)
        assert [completion.status for completion in qp.send_cq.wait()] == [WcStatus.SUCCESS]
        assert target.read() == data
        queue = nic.switch.counters(port=mac_port, priority=0)
        assert queue["dropped_frames"] == 0
        assert 4096 < queue["peak_bytes"] < len(data) // 2


@pyuvm.test()
class Software(_NicTest):
    """Misses, LACP and the queues on either side of the vNICs' reach the pins."""

    def program(self) -> None:
        env = self.env
        nic = env.attach(self.device, node_id=1)
        upcalls: list[Frame] = []
        env.on_software = upcalls.append
        beyond = NicQueue.FIRST_VNIC + NicQueue.PER_VNIC * env.vnics
        queues = [0, NicQueue.FIRST_VNIC - 1, NicQueue.FIRST_VNIC, beyond - 1, beyond]
        for queue in queues:
            pattern = [Item.exact("eth", type=0x9000 + queue)]
            nic.switch.pipeline.create(
                Rule(env.mac_port, Attr(ingress=True), pattern, [Queue(queue)])
            )
        queued = [
            bytes(Ether(type=0x9000 + queue, src=_PEER, dst=_OWN) / bytes(90)) for queue in queues
        ]
        miss = bytes(Ether(src=_PEER, dst=_OWN) / ARP(hwsrc=_PEER, psrc="192.0.2.9"))
        env.bus.block_on(env.settle)  # the writes of the rules are posted
        for frame in (*queued, miss, _LACP):
            env.rx.send(frame)
        env.bus.block_on(env.settle)
        assert [frame.data for frame in upcalls] == [queued[0], queued[1], queued[4], miss]
        assert env.lacp.frames_seen == 1

        assert env.bus.read32(NicWindow.NIC + IDENTITY.offset) == IDENTITY.reset
        env.bus.write32(NicWindow.VIRTIO - 4, 1)
        assert env.bus.read32(NicWindow.VIRTIO - 4) == 0
