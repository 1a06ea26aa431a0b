"""A ring all-reduce over RDMA on a leaf-spine fabric, traced by In-band Path Telemetry.

    python examples/allreduce.py --out out --slow-node 103
    goldwire ipt out/reports.pcap

The spines have the node IDs 101 to 104, and the leaves count from 1. With `--rtl 1 103` those
two switches are the RTL in a simulator, which needs `goldwire_tb`.
"""

import argparse
import sys
from array import array
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from goldwire.errors import InputError
from goldwire.fabric import Fabric, Host, RawPort
from goldwire.switch import EcnMarking, Pfc, QueueConfig, Role, Switch
from goldwire.verbs import QP, Access, AHAttr, RecvWR, SendWR, WcStatus, WrOpcode, connect_qps

if TYPE_CHECKING:
    from goldwire_tb.rtl_device import RtlSwitch

SPINE_IDS = (101, 102, 103, 104)
HOSTS_PER_LEAF = 8
MAX_HOSTS = 256
# The RTL has eight ports.
HOSTS_PER_RTL_LEAF = 3
MAX_RTL_HOSTS = 24
SLOW_LATENCY_NS = 5_500

RDMA_PRIORITY = 3
TRAFFIC_CLASS = 26 << 2 | 0b10  # DSCP 26, which is priority 3, and ECT(0)
# Each pair of neighbours has a connection from each of these ports, which hash to all four spines.
SOURCE_PORTS = range(0xC000, 0xC004)
# A host sends data and ACKs by turns, so an even ratio would see only one of them.
SAMPLE_RATIO = 3

CHUNK_ELEMENTS = 128
CHUNK_BYTES = 8 * CHUNK_ELEMENTS
# Small rings go round several times, so that the collector has enough to judge by.
LEAST_MESSAGES = 2000
LEAST_RTL_MESSAGES = 200


class Plan(NamedTuple):
    hosts: int
    slow_node: int | None
    rtl_nodes: Sequence[int]

    @property
    def hosts_per_leaf(self) -> int:
        return HOSTS_PER_RTL_LEAF if self.rtl_nodes else HOSTS_PER_LEAF

    @property
    def leaf_ids(self) -> range:
        return range(1, 1 + max(2, -(-self.hosts // self.hosts_per_leaf)))


class Rank:
    """One member of the ring. It writes into its right neighbour's inbox."""

    def __init__(self, host: Host, ranks: int) -> None:
        self.host = host
        self.vector = host.pd.reg_mr(ranks * CHUNK_BYTES)
        self.inbox = host.pd.reg_mr(CHUNK_BYTES, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
        self.cq = host.create_cq()
        self.to_right: list[QP] = []
        self.from_left: list[QP] = []

    def connect(self, right: "Rank") -> None:
        for port in SOURCE_PORTS:
            ours = self.host.pd.create_qp(send_cq=self.cq, recv_cq=self.cq)
            theirs = right.host.pd.create_qp(send_cq=right.cq, recv_cq=right.cq)
            connect_qps(ours, theirs, ah_attr=AHAttr(traffic_class=TRAFFIC_CLASS, udp_sport=port))
            self.to_right.append(ours)
            right.from_left.append(theirs)

    def send(self, chunk: int, right: "Rank", channel: int) -> None:
        right.from_left[channel].post_recv(RecvWR())
        write = SendWR(
            opcode=WrOpcode.RDMA_WRITE_WITH_IMM,
            sg_list=[self.vector.sge(CHUNK_BYTES, chunk * CHUNK_BYTES)],
            remote_addr=right.inbox.addr,
            rkey=right.inbox.rkey,
            imm_data=chunk,
        )
        self.to_right[channel].post_send(write)

    def finish_step(self, *, add: bool) -> None:
        """Wait for this rank's write and its left neighbour's, and take in the chunk that came."""
        for completion in self.cq.wait(2):
            if completion.status != WcStatus.SUCCESS:
                sys.exit(f"a transfer failed: {completion}")
            if completion.imm_data is not None:
                offset = completion.imm_data * CHUNK_BYTES
                chunk = self.inbox.read()
                if add:
                    chunk = sum_of([chunk, self.vector.read(CHUNK_BYTES, offset)])
                self.vector.write(chunk, offset)


def sum_of(vectors: Sequence[bytes]) -> bytes:
    columns = zip(*(array("q", vector) for vector in vectors), strict=True)
    return array("q", map(sum, columns)).tobytes()


def all_reduce(ranks: Sequence[Rank]) -> None:
    """Each chunk goes round once to collect its sum, and once more to hand it out."""
    size = len(ranks)
    for step in range(2 * (size - 1)):
        for number, rank in enumerate(ranks):
            channel = (number + step) % len(SOURCE_PORTS)
            rank.send((number - step) % size, ranks[(number + 1) % size], channel)
        for rank in ranks:
            rank.finish_step(add=step < size - 1)


def make_switch(node_id: int, ports: int, plan: Plan, stack: ExitStack) -> "Switch | RtlSwitch":
    if node_id not in plan.rtl_nodes:
        return Switch(node_id, ports=ports)
    from goldwire_tb.rtl_device import RtlSwitch

    return stack.enter_context(RtlSwitch(node_id, ports=ports))


def build(fabric: Fabric, plan: Plan, capture: Path, stack: ExitStack) -> list[Host]:
    leaf_ports = plan.hosts_per_leaf + len(SPINE_IDS) + 1  # the last is for the collector
    leaves = [make_switch(node_id, leaf_ports, plan, stack) for node_id in plan.leaf_ids]
    spines = [make_switch(node_id, len(leaves), plan, stack) for node_id in SPINE_IDS]
    for switch in leaves + spines:
        fabric.add_switch(switch)
        switch.configure_queue(RDMA_PRIORITY, QueueConfig(ecn=EcnMarking(), pfc=Pfc()))
        if switch.node_id == plan.slow_node:
            switch.latency_ns = SLOW_LATENCY_NS
    for leaf in leaves:
        for number, spine in enumerate(spines):
            fabric.link((leaf, plan.hosts_per_leaf + number), spine)

    hosts = []
    for number in range(plan.hosts):
        # Neighbours in the ring sit on different leaves, so that their traffic crosses a spine.
        port, leaf_number = divmod(number, len(leaves))
        leaf = leaves[leaf_number]
        hosts.append(fabric.add_host(f"10.1.{leaf.node_id}.{port + 1}"))
        fabric.link(hosts[-1], (leaf, port))
        leaf.set_role(Role.INGRESS, port=port, ratio=SAMPLE_RATIO)

    collector = RawPort()
    fabric.link(collector, (leaves[0], leaf_ports - 1), pcap=capture)
    fabric.monitor(collector, "10.2.0.1")
    return hosts


def run(plan: Plan, capture: Path) -> None:
    random, host_count = Random(0), plan.hosts
    messages = LEAST_RTL_MESSAGES if plan.rtl_nodes else LEAST_MESSAGES
    rounds = -(-messages // (2 * (host_count - 1) * host_count))
    with ExitStack() as stack, Fabric() as fabric:
        ranks = [Rank(host, host_count) for host in build(fabric, plan, capture, stack)]
        for number, rank in enumerate(ranks):
            rank.connect(ranks[(number + 1) % host_count])
        for _ in range(rounds):
            for rank in ranks:
                elements = [random.getrandbits(32) for _ in range(host_count * CHUNK_ELEMENTS)]
                rank.vector.write(array("q", elements).tobytes())
            expected = sum_of([rank.vector.read() for rank in ranks])
            all_reduce(ranks)
            if wrong := sum(rank.vector.read() != expected for rank in ranks):
                sys.exit(f"the sums are wrong on {wrong} of {host_count} hosts")
        took_us = fabric.now_ns / rounds / 1000
        fabric.run(100_000)  # the last reports are still on their way
    print(f"the sums are right on all {host_count} hosts; an all-reduce took {took_us:.0f} us")
    print(f"the reports are in {capture}")


def main() -> None:
    parser = argparse.ArgumentParser(description="A ring all-reduce on a leaf-spine fabric.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for reports.pcap")
    parser.add_argument("--slow-node", type=int, metavar="ID", help="a switch that takes 5 us more")
    parser.add_argument("--hosts", type=int, metavar="N", help="64 by default, 4 with --rtl")
    parser.add_argument("--rtl", type=int, nargs="+", default=[], metavar="ID", help="RTL switches")
    options = parser.parse_args()
    usual, most = (4, MAX_RTL_HOSTS) if options.rtl else (64, MAX_HOSTS)
    plan = Plan(usual if options.hosts is None else options.hosts, options.slow_node, options.rtl)
    if not 2 <= plan.hosts <= most:
        parser.error(f"--hosts must be from 2 to {most}, not {plan.hosts}")
    for flag, node_id in [("--slow-node", plan.slow_node), *(("--rtl", n) for n in options.rtl)]:
        if node_id not in (None, *plan.leaf_ids, *SPINE_IDS):
            known = f"the leaves are 1 to {plan.leaf_ids[-1]}, and the spines 101 to 104"
            parser.error(f"{flag} {node_id} is no switch: {known}")
    if options.rtl and not find_spec("cocotb"):
        parser.error("--rtl needs the testbench: install goldwire[sim]")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        run(plan, options.out / "reports.pcap")
    except (OSError, InputError) as error:
        parser.error(f"--out: {error}")


if __name__ == "__main__":
    main()
