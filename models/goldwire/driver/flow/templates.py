"""Builds the tunnel headers that the RTL puts in front of a frame."""

import struct
from dataclasses import replace
from typing import NamedTuple

from goldwire.driver.flow.limits import unsupported
from goldwire.flow import (
    Action,
    Encap,
    ErrorType,
    Field,
    PopVlan,
    PushVlan,
    SetField,
    Tunnel,
    TunnelType,
)
from goldwire.flow.actions import STANDARD_PORTS
from goldwire.flow.rule import geneve_option_types
from goldwire.regs.flow import Step, TunnelKind
from goldwire.wire import IPV4_SIZE, IpProtocol, Ipv4, Ipv6, Udp, Vxlan, internet_checksum

TEMPLATE_BYTES = 128

_IPV4, _IPV6, _CUSTOMER_TAG, _SERVICE_TAG, _INSTANCE_TAG = 0x0800, 0x86DD, 0x8100, 0x88A8, 0x88E7
_BRIDGED_ETHERNET = 0x6558
_GRE_KEY_ONLY = 0x2000
_CRITICAL_TYPE, _HAS_CRITICAL = 0x80, 0x40
_VID_MASK, _PCP_SHIFT = 0x0FFF, 13
_FIVE_WORDS_ACK_PSH = 0x5018


class Template(NamedTuple):
    """A header whose lengths, checksums, ECN and entropy are 0, for the RTL to fill in."""

    header: bytes
    tunnel: Tunnel
    ip_sum: int

    def attached_to(self, step: Step, index: int) -> Step:
        tunnel = self.tunnel
        return step._replace(
            tunnel=TunnelKind[tunnel.type.name],
            tunnel_index=index,
            tunnel_words=len(self.header) // 2,
            tunnel_ip_sum=self.ip_sum,
            tunnel_tagged=tunnel.vlan_tci is not None,
            tunnel_ipv6=tunnel.ipv6,
            tunnel_entropy=_wants_entropy(tunnel),
        )


def word_sum(data: bytes) -> int:
    """Return the ones' complement sum of 16-bit words, which is 0 only if they all are."""
    return internet_checksum(data) ^ 0xFFFF if any(data) else 0


def template_of(action: Encap) -> Template:
    tunnel = action.tunnel
    if tunnel.type is TunnelType.PBB:
        header = _ethernet(tunnel, _INSTANCE_TAG) + tunnel.id.to_bytes(4)
        return Template(header, tunnel, 0)
    protocol, transport = _transport(tunnel)
    ip = _ip(tunnel, protocol)
    header = _ethernet(tunnel, _IPV6 if tunnel.ipv6 else _IPV4) + ip + transport
    if len(header) > TEMPLATE_BYTES:
        message = f"the tunnel's headers take {len(header)} bytes, and {TEMPLATE_BYTES} fit"
        raise unsupported(ErrorType.ACTION_CONF, message, action)
    return Template(header, tunnel, word_sum(ip[:IPV4_SIZE]))


def edited_tunnel(tunnel: Tunnel, action: Action) -> Tunnel | None:
    """Return the tunnel that is this one followed by an edit of its Ethernet header, if one is."""
    tci = tunnel.vlan_tci
    match action:
        case SetField(Field.MAC_SRC, mac):
            return replace(tunnel, eth_src=mac)
        case SetField(Field.MAC_DST, mac):
            return replace(tunnel, eth_dst=mac)
        case PushVlan(tpid) if tci is None and tpid == _tpid(tunnel):
            return replace(tunnel, vlan_tci=0)
        case PopVlan():
            return replace(tunnel, vlan_tci=None)
        case SetField(Field.VLAN_VID, vid) if tci is not None:
            return replace(tunnel, vlan_tci=tci & ~_VID_MASK | vid)
        case SetField(Field.VLAN_PCP, pcp) if tci is not None:
            return replace(tunnel, vlan_tci=tci % (1 << _PCP_SHIFT) | pcp << _PCP_SHIFT)
    return None


def _tpid(tunnel: Tunnel) -> int:
    return _SERVICE_TAG if tunnel.type is TunnelType.PBB else _CUSTOMER_TAG


def _wants_entropy(tunnel: Tunnel) -> bool:
    if tunnel.type is TunnelType.NVGRE:
        return tunnel.flow_id is None
    return tunnel.type is not TunnelType.PBB and tunnel.src_port == 0


def _ethernet(tunnel: Tunnel, ethertype: int) -> bytes:
    tag = b"" if tunnel.vlan_tci is None else struct.pack("!HH", _tpid(tunnel), tunnel.vlan_tci)
    return tunnel.eth_dst.to_bytes(6) + tunnel.eth_src.to_bytes(6) + tag + ethertype.to_bytes(2)


def _ip(tunnel: Tunnel, protocol: int) -> bytes:
    size, tos = 16 if tunnel.ipv6 else 4, tunnel.dscp << 2
    src, dst = tunnel.ip_src.to_bytes(size), tunnel.ip_dst.to_bytes(size)
    if tunnel.ipv6:
        return Ipv6(src, dst, protocol, 0, traffic_class=tos, hop_limit=tunnel.ttl).pack()
    return Ipv4(src, dst, protocol, 0, tos=tos, ttl=tunnel.ttl).pack()


def _transport(tunnel: Tunnel) -> tuple[int, bytes]:
    if tunnel.type is TunnelType.NVGRE:
        key = tunnel.id << 8 | (tunnel.flow_id or 0)
        return IpProtocol.GRE, struct.pack("!HHI", _GRE_KEY_ONLY, _BRIDGED_ETHERNET, key)
    port = STANDARD_PORTS[tunnel.type] if tunnel.dst_port is None else tunnel.dst_port
    if tunnel.type is TunnelType.STT:
        tcp = struct.pack("!HH8xH6x", tunnel.src_port, port, _FIVE_WORDS_ACK_PSH)
        return IpProtocol.TCP, tcp + struct.pack("!8xQ2x", tunnel.id)
    inside = Vxlan(tunnel.id).pack() if tunnel.type is TunnelType.VXLAN else _geneve(tunnel)
    return IpProtocol.UDP, Udp(tunnel.src_port, port, 0).pack() + inside


def _geneve(tunnel: Tunnel) -> bytes:
    is_critical = any(kind & _CRITICAL_TYPE for kind in geneve_option_types(tunnel.options) or [])
    flags = _HAS_CRITICAL if is_critical else 0
    fixed = struct.pack("!BBHI", len(tunnel.options) // 4, flags, _BRIDGED_ETHERNET, tunnel.id << 8)
    return fixed + tunnel.options
