"""The switches of a fabric: their cables, routes and telemetry."""

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from goldwire.fabric.nodes import Node
from goldwire.fabric.routing import Ports, RouteTable, ways_to
from goldwire.fabric.scheduler import Scheduler
from goldwire.switch import Domain, Role
from goldwire.switch.config import check_integer
from goldwire.switch.controls import AnySwitch
from goldwire.switch.datapath import switch_mac
from goldwire.telemetry import ReportRoute

_IPV4_SOURCES = IPv4Address("10.0.0.0")
_IPV4_SOURCE_COUNT = 1 << 24
_IPV6_SOURCES = IPv6Address("fd00::")


class Socket(NamedTuple):
    """One port of a switch."""

    node: Node
    port: int


class Collector(NamedTuple):
    """Where all switches send their reports."""

    target: object
    mac: bytes
    address: str
    dscp: int
    domain: Domain

    def route_from(self, node_id: int) -> ReportRoute:
        if ip_address(self.address).version == 4:
            source = str(_IPV4_SOURCES + node_id % _IPV4_SOURCE_COUNT)
        else:
            source = str(_IPV6_SOURCES + node_id)
        return ReportRoute(
            src_mac=switch_mac(node_id).hex(":"),
            dst_mac=self.mac.hex(":"),
            src_ip=source,
            dst_ip=self.address,
            dscp=self.dscp,
        )


class Topology:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._nodes: dict[AnySwitch, Node] = {}
        self._tables: dict[Node, RouteTable] = {}

    def add(self, switch: AnySwitch) -> None:
        if not isinstance(switch, AnySwitch):
            raise TypeError(f"switch must be of type Switch, not {switch!r}")
        if switch.on_wake is not None:
            raise ValueError(f"switch {switch.node_id} is already on a fabric")
        if any(other.node_id == switch.node_id for other in self._nodes):
            raise ValueError(f"this fabric already has a switch with node ID {switch.node_id}")
        node = self._nodes[switch] = Node(self._scheduler, switch)
        self._tables[node] = RouteTable(node)

    def node_of(self, switch: AnySwitch) -> Node:
        if switch not in self._nodes:
            raise ValueError(f"{switch!r} is not on this fabric: call add_switch first")
        return self._nodes[switch]

    def socket(
        self, end: AnySwitch | tuple[AnySwitch, int], *, besides: Socket | None = None
    ) -> Socket:
        """Return the free port that an end names, or else the switch's lowest."""
        switch, port = end if isinstance(end, tuple) else (end, None)
        node = self.node_of(switch)
        free = [number for number in node.free_ports() if (node, number) != besides]
        if port is None:
            if not free:
                raise ValueError(f"switch {switch.node_id} has no free port")
            return Socket(node, free[0])
        check_integer("port", port, most=switch.pipeline.settings.ports - 1)
        if port not in free:
            raise ValueError(f"port {port} of switch {switch.node_id} already has a link")
        return Socket(node, port)

    def is_linked(self, target: object) -> bool:
        return any(node.leads_to(target) for node in self._tables)

    def route(self, targets: Mapping[bytes, object], collector: Collector | None) -> None:
        """Lead each MAC address to its node, host or endpoint."""
        if collector:
            targets = {**targets, collector.mac: collector.target}
        ways: dict[Node, dict[bytes, Ports]] = {node: {} for node in self._tables}
        for mac, target in targets.items():
            for node, ports in ways_to(target, self._tables).items():
                ways[node][mac] = ports
        # This may fail, so it comes before any change.
        outputs = {n: table.choose_outputs(ways[n].values()) for n, table in self._tables.items()}
        for node, table in self._tables.items():
            table.install(ways[node], outputs[node])
            if collector:
                way = ways[node].get(collector.mac)
                _join(node, collector, outputs[node][way] if way else None)


def _join(node: Node, collector: Collector, report_port: int | None) -> None:
    switch = node.switch
    switch.set_domain(collector.domain)
    if report_port is None:
        switch.set_collector(None)
    else:
        switch.set_collector(collector.route_from(switch.node_id), port=report_port)
    for port, peer in node.peers.items():
        if isinstance(peer, Node):
            switch.set_role(Role.TRANSIT, port=port)
