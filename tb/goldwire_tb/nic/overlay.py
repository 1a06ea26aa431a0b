"""Two NICs joined by VXLAN, each of them model or RTL, and the guests that talk through them."""

from collections import defaultdict
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from goldwire.driver.virtio import GuestDriver, HostDriver
from goldwire.driver.virtio.layout import RandomLayout
from goldwire.fabric import Fabric
from goldwire.flow import Console, Pipeline, Rule
from goldwire.regs.nic import NicPort, NicQueue
from goldwire.switch import Domain, Role
from goldwire.switch.controls import Controls
from goldwire.telemetry import Report, ReportRoute, parse_report

RDMA_VNI = 100
_FIRST_VNIC_VNI = 200
_VNICS, _PAIRS, _FLOWS = 2, 2, 8
_COLLECTOR_VNIC, _RSS_VNIC = 0, 1
_LONGEST_PAYLOAD = 1472
_PAUSE_NS = 20_000


class Site(NamedTuple):
    """One NIC. Its number is its node ID and the last byte of its addresses."""

    number: int
    switch: Controls
    create_rule: Callable[[Rule], object]
    virtio: HostDriver
    mac_port: int = NicPort.MAC

    def vnic_mac(self, vnic: int) -> str:
        return f"02:00:00:00:{vnic + 1:02x}:{self.number:02x}"


def build_tunnels(site: Site, peer: Site) -> None:
    """The HCA and each vNIC get a VNI. One vNIC is reached by its port, and the other by RSS."""
    first_queue = NicQueue.FIRST_VNIC + NicQueue.PER_VNIC * _RSS_VNIC
    fates = {
        NicPort.HCA: (RDMA_VNI, f"port_id id {NicPort.HCA}"),
        NicPort.FIRST_VNIC: (_FIRST_VNIC_VNI, f"port_id id {NicPort.FIRST_VNIC}"),
        NicPort.FIRST_VNIC + _RSS_VNIC: (
            _FIRST_VNIC_VNI + _RSS_VNIC,
            f"rss queues {first_queue} {first_queue + 1} end",
        ),
    }
    parsed = Pipeline()
    for port, (vni, fate) in fates.items():
        Console(parsed).run(f"""
            set vxlan ip-version ipv4 vni {vni} udp-src 0 udp-dst 4789 \\
                ip-src 203.0.113.{site.number} ip-dst 203.0.113.{peer.number} \\
                eth-src 02:00:00:00:aa:0{site.number} eth-dst 02:00:00:00:aa:0{peer.number}
            flow create {port} ingress pattern end
                actions vxlan_encap / port_id id {site.mac_port} / end
            flow create {site.mac_port} ingress
                pattern eth / ipv4 dst is 203.0.113.{site.number} / udp / vxlan vni is {vni} / end
                actions vxlan_decap / {fate} / end
        """)
    for rule in parsed.rules:
        site.create_rule(rule)


def trace_rdma(site: Site, *, ratio: int, inline: bool) -> None:
    """Trace the HCA's frames, and report the traces that end here to the first vNIC."""
    switch = site.switch
    switch.set_domain(Domain(payload_bytes=160))
    switch.set_role(Role.TRANSIT, port=site.mac_port)
    switch.set_role(Role.INGRESS, port=NicPort.HCA, ratio=ratio, inline=inline)
    route = ReportRoute(
        src_mac=f"02:00:00:00:aa:0{site.number}",
        dst_mac=site.vnic_mac(_COLLECTOR_VNIC),
        src_ip=f"203.0.113.{site.number}",
        dst_ip="203.0.113.99",
    )
    switch.set_collector(route, port=NicPort.FIRST_VNIC + _COLLECTOR_VNIC)


class Guests:
    """Two guests at each site. Each sends random UDP flows to its like at the other."""

    def __init__(self, fabric: Fabric, sites: tuple[Site, Site], random: Random) -> None:
        self._fabric = fabric
        self._random = random
        self._peers = {sites[0]: sites[1], sites[1]: sites[0]}
        self._drivers: dict[tuple[Site, int], GuestDriver] = {}
        self._on_the_way: dict[bytes, tuple[Site, int, int]] = {}
        self._is_chatting = False
        self.delivered = 0
        #: The reports that each site's collector got, by the site's number.
        self.reports: defaultdict[int, list[Report]] = defaultdict(list)
        #: The pairs on which each flow arrived, by site number, vNIC and flow.
        self.pairs: defaultdict[tuple[int, int, int], set[int]] = defaultdict(set)
        for site in sites:
            for number in range(_VNICS):
                vnic = site.virtio.add_vnic(site.vnic_mac(number), pairs=_PAIRS, number=number)
                self._drivers[site, number] = GuestDriver(
                    vnic.registers, vnic.memory, pairs=_PAIRS, layout=RandomLayout(random)
                )

    def exchange(self) -> None:
        """Take what has come, and send one frame from each guest."""
        self.collect()
        for (site, vnic), driver in self._drivers.items():
            peer, flow = self._peers[site], self._random.randrange(_FLOWS)
            payload = self._random.randbytes(self._random.randint(18, _LONGEST_PAYLOAD))
            ethernet = Ether(src=site.vnic_mac(vnic), dst=peer.vnic_mac(vnic))
            ip = IP(src=f"10.0.{vnic}.{site.number}", dst=f"10.0.{vnic}.{peer.number}")
            frame = bytes(ethernet / ip / UDP(sport=5000 + flow, dport=9) / payload)
            if driver.send(frame, pair=flow % _PAIRS):
                self._on_the_way[frame] = peer, vnic, flow

    def chat(self, *, on: bool) -> None:
        """Exchange frames now and then, whenever the fabric's time passes."""
        self._is_chatting = on
        self._chat()

    def collect(self) -> bool:
        """Fail on a frame that is changed, repeated or misdelivered. Tell whether all have come."""
        for (site, vnic), driver in self._drivers.items():
            for frame, pair, checksum_valid in driver.receive():
                if report := parse_report(frame):
                    self.reports[site.number].append(report)
                    continue
                assert frame in self._on_the_way, f"vNIC {vnic} of NIC {site.number} got a stranger"
                *addressee, flow = self._on_the_way.pop(frame)
                assert addressee == [site, vnic] and checksum_valid
                self.pairs[site.number, vnic, flow].add(pair)
                self.delivered += 1
        return not self._on_the_way

    def _chat(self) -> None:
        if self._is_chatting:
            self.exchange()
            pause_ns = self._random.randrange(1, 2 * _PAUSE_NS)
            self._fabric.call_at(self._fabric.now_ns + pause_ns, self._chat)
