"""GIDs, MAC addresses and the paths that are made of them."""

import re
from collections import UserDict
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from goldwire.driver.hca.errors import VerbsError, check_bits
from goldwire.regs.hca import GidType
from goldwire.wire import address_to_gid, default_flow_label, gid_to_address, udp_source_port

Gid = str | bytes | IPv4Address | IPv6Address
Mac = str | bytes

GID_BYTES = 16
MAC_BYTES = 6

_MAC_TEXT = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", re.IGNORECASE)
_LINK_LOCAL = bytes.fromhex("fe80000000000000")
_AH_WIDTHS = {
    "sgid_index": 8,
    "hop_limit": 8,
    "traffic_class": 8,
    "flow_label": 20,
    "sl": 4,
    "dlid": 16,
}


@dataclass(frozen=True, kw_only=True)
class AHAttr:
    """The way to a peer: `ibv_ah_attr` with its GRH. It also serves as a UD address handle.

    Without `dmac` the context's neighbour table supplies it. On native InfiniBand `dlid` is the
    address, and a GRH is sent if there is a `dgid`.
    """

    dgid: Gid | None = None
    dmac: Mac | None = None
    sgid_index: int = 0
    hop_limit: int = 64
    traffic_class: int = 0
    flow_label: int = 0
    sl: int = 0
    dlid: int = 0
    udp_sport: int | None = None

    def __post_init__(self) -> None:
        for name, width in _AH_WIDTHS.items():
            check_bits(name, getattr(self, name), width)
        if self.udp_sport is not None:
            check_bits("udp_sport", self.udp_sport, 16)


@dataclass(frozen=True, kw_only=True)
class GidEntry:
    """One entry of a port's GID table."""

    gid: IPv6Address
    gid_type: GidType
    vlan: int | None


class Neighbours(UserDict[Gid, Mac]):
    """The MAC address of each peer, as ARP would find it. A key is an IP address or a GID."""

    def __setitem__(self, address: Gid, mac: Mac) -> None:
        self.data[gid_bytes(address, "a neighbour's address")] = mac_bytes(mac, "a neighbour's MAC")

    def __getitem__(self, address: Gid) -> Mac:
        return self.data[gid_bytes(address, "a neighbour's address")]

    def __delitem__(self, address: Gid) -> None:
        del self.data[gid_bytes(address, "a neighbour's address")]

    def __contains__(self, address: object) -> bool:
        return isinstance(address, Gid) and gid_bytes(address, "a neighbour's address") in self.data


def gid_bytes(gid: Gid, name: str) -> bytes:
    """Return a GID's 16 bytes. An IPv4 address stands for its IPv4-mapped GID."""
    try:
        if isinstance(gid, Gid):
            return _parsed(gid)
    except ValueError:
        pass
    raise VerbsError(f"{name} must be an IP address or a 16-byte GID, not {gid!r}")


@lru_cache(maxsize=1024)  # every UD send names its destination anew
def _parsed(gid: Gid) -> bytes:
    return address_to_gid(ip_address(gid).packed)


def mac_bytes(mac: Mac, name: str) -> bytes:
    if isinstance(mac, bytes) and len(mac) == MAC_BYTES:
        return mac
    if isinstance(mac, str) and _MAC_TEXT.fullmatch(mac):
        return bytes.fromhex(re.sub("[:-]", "", mac))
    raise VerbsError(f"{name} must be 6 bytes, or text like 02:00:00:00:00:01, not {mac!r}")


def is_ipv4(gid: bytes) -> bool:
    return gid_to_address(gid) != gid


def gid_address(gid: bytes) -> IPv4Address | IPv6Address:
    """Return the IP address that a GID stands for."""
    return ip_address(gid_to_address(gid))


def implied_mac(gid: bytes) -> bytes | None:
    """Return the MAC address of a multicast group, or the one inside a link-local GID."""
    if gid_address(gid).is_multicast:
        if is_ipv4(gid):
            return b"\x01\x00\x5e" + bytes([gid[-3] & 0x7F]) + gid[-2:]
        return b"\x33\x33" + gid[-4:]
    if gid.startswith(_LINK_LOCAL) and gid[11:13] == b"\xff\xfe":
        return bytes([gid[8] ^ 0x02]) + gid[9:11] + gid[13:]
    return None


def source_port(flow_label: int, local_qpn: int, remote_qpn: int) -> int:
    """Return the UDP source port that Linux derives from a flow label, or else from the QPNs."""
    return udp_source_port(flow_label or default_flow_label(local_qpn, remote_qpn))
