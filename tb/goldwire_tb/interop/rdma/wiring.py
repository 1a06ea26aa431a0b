"""Puts the model or the RTL on the bridge: directly, or behind the pipeline's VXLAN."""

from contextlib import ExitStack

from goldwire.bridge import Bridge, BridgePort
from goldwire.fabric import Host, Link
from goldwire.flow import Console
from goldwire.switch import Switch
from goldwire_tb.interop.guest.agent import PATIENCE_S
from goldwire_tb.interop.rdma import linux
from goldwire_tb.interop.rdma.linux import IPV4, VXLAN, Network
from goldwire_tb.rtl_device import RtlDevice, RtlSwitch

_UPLINK, _HCA = 0, 1
_PATIENCE_NS = PATIENCE_S * 10**9


def join(
    stack: ExitStack, bridge: Bridge, port: BridgePort, network: Network, *, rtl: bool
) -> tuple[Host, Link]:
    """Return our host, and the link that ends at the port."""
    device = stack.enter_context(RtlDevice()) if rtl else None
    host = bridge.add_host(network.ours, mac=linux.OUR_MAC, device=device)
    if network != VXLAN:
        port.resolve(network.linux, timeout_ns=_PATIENCE_NS)
        return host, bridge.link(host, port)
    port.answer_for(IPV4.ours, linux.OUR_TUNNEL_MAC)
    far_end = port.resolve(IPV4.linux, timeout_ns=_PATIENCE_NS)
    host.neighbours[network.linux] = linux.LINUX_INNER_MAC
    # A switch is how a pipeline goes on a fabric.
    switch = stack.enter_context(RtlSwitch(1, config="small")) if rtl else Switch(1)
    bridge.add_switch(switch)
    Console(switch.pipeline).run(_tunnel_rules(far_end))
    bridge.link(host, (switch, _HCA))
    return host, bridge.link((switch, _UPLINK), port)


def _tunnel_rules(far_end: bytes) -> str:
    return f"""
        set vxlan ip-version ipv4 vni {linux.VNI} ip-src {IPV4.ours} ip-dst {IPV4.linux} \\
            eth-src {linux.OUR_TUNNEL_MAC} eth-dst {far_end.hex(":")}
        flow create {_HCA} ingress pattern eth / end \\
            actions vxlan_encap / represented_port ethdev_port_id {_UPLINK} / end
        flow create {_UPLINK} ingress \\
            pattern eth / ipv4 dst is {IPV4.ours} / udp / vxlan vni is {linux.VNI} / end \\
            actions vxlan_decap / represented_port ethdev_port_id {_HCA} / end
    """
