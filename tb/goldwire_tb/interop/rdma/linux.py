"""The guest with Soft-RoCE, whose one cable is a UNIX socket."""

import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from goldwire.verbs.address import gid_bytes
from goldwire_tb.interop.guest import Guest, boot
from goldwire_tb.interop.rdma.turns import Monitor

OUR_MAC, LINUX_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
OUR_TUNNEL_MAC, LINUX_INNER_MAC = "02:00:00:00:01:01", "02:00:00:00:01:02"
VNI = 5001


class Network(NamedTuple):
    ours: str
    linux: str
    rdma_device: str
    path_mtu: int


IPV4 = Network("192.0.2.1", "192.0.2.2", "rxe0", 1024)
IPV6 = Network("2001:db8::1", "2001:db8::2", "rxe0", 4096)
#: Inside a tunnel between the addresses of IPV4.
VXLAN = Network("198.51.100.1", "198.51.100.2", "rxe1", 1024)

# The tunnel names no lower device, since that one's RDMA device would claim its address too.
_SET_UP = f"""
echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
echo 0 >/proc/sys/net/ipv6/conf/eth0/router_solicitations
echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
echo 60 >/proc/sys/net/ipv4/neigh/eth0/mcast_solicit
echo 60 >/proc/sys/net/ipv6/neigh/eth0/mcast_solicit
ip link set eth0 mtu 4400 up
ip address add {IPV4.linux}/24 dev eth0
ip address add {IPV6.linux}/64 dev eth0
rdma link add {IPV4.rdma_device} type rxe netdev eth0
/usr/bin/ip link add vxlan0 address {LINUX_INNER_MAC} mtu 4200 up \\
    type vxlan id {VNI} local {IPV4.linux} remote {IPV4.ours} dstport 4789
ip address add {VXLAN.linux}/24 dev vxlan0
/usr/bin/ip neighbour add {VXLAN.ours} lladdr {OUR_MAC} dev vxlan0
rdma link add {VXLAN.rdma_device} type rxe netdev vxlan0
"""


class Linux(NamedTuple):
    guest: Guest
    socket: Path
    monitor: Monitor

    def gid_index(self, network: Network) -> int:
        gid = ip_address(gid_bytes(network.linux, "address")).packed.hex(":", 2)
        folder = f"/sys/class/infiniband/{network.rdma_device}/ports/1/gids"
        # The kernel fills the table in the background.
        found = self.guest.run(f"cd {folder}; until grep -sl {gid} [0-9]; do usleep 99999; done")
        return int(found.split()[0])


@contextmanager
def soft_roce(logs: Path) -> Iterator[Linux]:
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as control:
        cable, monitor = Path(folder) / "eth0", Path(folder) / "monitor"
        arguments = [
            *("-netdev", f"stream,id=cable,server=on,addr.type=unix,addr.path={cable}"),
            *("-device", f"virtio-net-pci,netdev=cable,mac={LINUX_MAC},romfile="),
            *("-qmp", f"unix:{monitor},server=on,wait=off"),
        ]
        with boot(logs / "soft-roce", arguments) as guest:
            guest.run(_SET_UP)
            control.connect(str(monitor))
            yield Linux(guest, cable, Monitor(control))
