"""The collector on reports from model switches, whose queues fill and pause one another."""

import pytest

from goldwire.capture import CaptureReader
from goldwire.fabric import Fabric, RawPort
from goldwire.switch import Pfc, QueueConfig, Role, Switch
from goldwire.verbs import Access, AHAttr, SendWR, WcStatus, WrOpcode, connect_qps
from tests.telemetry.fabrics import collect

HOSTS_PER_LEAF = 3
SPINES = (101, 102, 103)
PRIORITY = 3
#: Each host of leaves 1 and 2 writes to the first host of leaf 3, and one also to its neighbour.
INCAST = [*((sender, 6) for sender in range(6)), (0, 7)]


def reports(folder, *, pairs=INCAST, size=100_000, slow=None, gbps=None, ratio=3, port=0xC000):
    with Fabric() as fabric:
        leaves = [Switch(node, ports=HOSTS_PER_LEAF + len(SPINES) + 1) for node in (1, 2, 3)]
        spines = [Switch(node, ports=len(leaves)) for node in SPINES]
        for switch in leaves + spines:
            fabric.add_switch(switch)
            pfc = Pfc(xoff_bytes=30_000, xon_bytes=20_000)
            switch.configure_queue(PRIORITY, QueueConfig(pfc=pfc))
            switch.latency_ns += 5000 * (switch.node_id == slow)
        hosts = []
        for leaf in leaves:
            for number, spine in enumerate(spines):
                rate = (gbps or {}).get((leaf.node_id, spine.node_id), 100)
                fabric.link((leaf, HOSTS_PER_LEAF + number), spine, rate_gbps=rate)
            for number in range(HOSTS_PER_LEAF):
                hosts.append(fabric.add_host(f"10.1.{leaf.node_id}.{number + 1}"))
                fabric.link(hosts[-1], (leaf, number), rate_gbps=100)
                leaf.set_role(Role.INGRESS, port=number, ratio=ratio)
        collector = RawPort()
        fabric.link(collector, (leaves[0], HOSTS_PER_LEAF + len(SPINES)), pcap=folder / "tap.pcap")
        fabric.monitor(collector, "10.2.0.1")
        queues = [
            write(hosts[src], hosts[dst], size, port + channel)
            for src, dst in pairs
            for channel in range(2)
        ]
        assert all(cq.wait(1)[0].status == WcStatus.SUCCESS for cq in queues)
        fabric.run(100_000)
    return [(record.time_ns, record.data) for record in CaptureReader(folder / "tap.pcap")]


def write(sender, receiver, size, port):
    cq, their_cq = sender.create_cq(), receiver.create_cq()
    qp = sender.pd.create_qp(send_cq=cq, recv_cq=cq)
    theirs = receiver.pd.create_qp(send_cq=their_cq, recv_cq=their_cq)
    connect_qps(qp, theirs, ah_attr=AHAttr(traffic_class=PRIORITY << 5, udp_sport=port))
    target = receiver.pd.reg_mr(size, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
    source = [sender.pd.reg_mr(size).sge(size)]
    qp.post_send(
        SendWR(
            opcode=WrOpcode.RDMA_WRITE, sg_list=source, remote_addr=target.addr, rkey=target.rkey
        )
    )
    return cq


def test_hops_that_an_incast_pauses_are_not_slow(tmp_path):
    result = collect(tmp_path, reports(tmp_path))
    spines = [hop for hop in result["hops"] if hop["node"] in SPINES]
    # At 100 Gb/s, a byte takes 0.08 ns. A spine's queue waited longer than that, so it was paused.
    assert any(hop["latency_ns"]["max"] > 500 + 0.16 * hop["queue_bytes"]["max"] for hop in spines)
    assert result["departures"] == []


@pytest.mark.parametrize("node", [102, 2])
def test_slow_switch_is_found_in_an_incast(tmp_path, node):
    result = collect(tmp_path, reports(tmp_path, slow=node))
    assert {departure["node"] for departure in result["departures"]} == {node}


def test_slow_link_is_blamed_and_not_the_hops_that_it_pauses(tmp_path):
    pairs = [(0, 6), (1, 7), (3, 8), (4, 6)]
    result = collect(tmp_path, reports(tmp_path, pairs=pairs, gbps={(3, 102): 10}))
    assert result["suspect"] == {"node": 102, "port": 2, "queue": PRIORITY}
