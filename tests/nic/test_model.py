"""The NIC's model. `make sim` runs the same scenarios with the RTL as the first NIC."""

from random import Random

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from goldwire.driver import HostMemory
from goldwire.driver.nic import NicDriver
from goldwire.driver.virtio import GuestDriver
from goldwire.errors import GoldwireError
from goldwire.fabric import Fabric
from goldwire.flow import Console
from goldwire.nic import Nic
from goldwire.switch import Domain, Role
from goldwire.telemetry import ReportRoute, parse_report
from goldwire.virtio import Virtio
from goldwire_tb.nic.scenarios import NicPair, model_site


@pytest.mark.parametrize("seed", [1, 2])
def test_guests_and_traced_rdma_pass_through_vxlan(seed):
    nic = Nic(1)
    pair = NicPair(Fabric(), nic, model_site(nic), Random(seed), pytest.fail)
    pair.guests_talk()
    pair.rdma_is_traced(inline=False)
    pair.rdma_is_traced(inline=True)
    assert nic.switch.drops() == {}


def test_without_rules_a_frame_goes_to_software():
    nic, frame = Nic(1), bytes(range(60))
    nic.receive(frame)
    assert [upcall.data for upcall in nic.take_upcalls()] == [frame]
    assert nic.run() == []


def test_the_driver_refuses_another_device():
    memory = HostMemory()
    with pytest.raises(GoldwireError, match="no NIC answers"):
        NicDriver(Virtio(memory), memory, node_id=1)


@pytest.mark.parametrize("last_port", [0, 3])
def test_a_report_reaches_a_vnic_wherever_its_trace_ends(last_port):
    nic = Nic(1)
    vnics = [nic.virtio.add_vnic(f"02:00:00:00:00:0{number}") for number in (1, 2)]
    collector, sender = (GuestDriver(vnic.registers, vnic.memory) for vnic in vnics)
    first_port = 3 - last_port
    rule = f"flow create {first_port} ingress pattern end actions port_id id {last_port} / end"
    Console(nic.switch.pipeline).run(rule)
    nic.switch.set_domain(Domain())
    nic.switch.set_role(Role.INGRESS, port=first_port)
    macs = {"src_mac": "02:00:00:00:00:09", "dst_mac": "02:00:00:00:00:01"}
    nic.switch.set_collector(ReportRoute(**macs, src_ip="10.0.0.1", dst_ip="10.0.0.2"), port=2)
    frame = bytes(Ether(src=macs["src_mac"], dst="02:00:00:00:00:02") / IP() / UDP() / bytes(40))
    if first_port == 0:
        nic.receive(frame)
    else:
        sender.send(frame)
        assert nic.run() == [frame]
    (received,) = collector.receive()
    assert parse_report(received.frame).block.hops[0].egress_port == last_port
