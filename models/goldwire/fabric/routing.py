"""Shortest paths between the switches of a fabric, as flow rules and bonds."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace

from goldwire.fabric.nodes import Node
from goldwire.flow import Attr, BondMode, Item, Output, Rule

#: Any rule of the user's in group 0 with a lower number comes first.
ROUTE_PRIORITY = 0xFFFF

Ports = tuple[int, ...]


def ways_to(target: object, nodes: Iterable[Node]) -> dict[Node, Ports]:
    """Return each node's ports that start a shortest path to a node, host or endpoint."""
    distances = {id(target): 0}  # an endpoint need not be hashable
    nodes = list(nodes)
    frontier = deque([target])
    while frontier:
        reached = frontier.popleft()
        for node in nodes:
            if id(node) not in distances and node.leads_to(reached):
                distances[id(node)] = distances[id(reached)] + 1
                frontier.append(node)
    return {
        node: tuple(
            port
            for port, peer in sorted(node.peers.items())
            if distances.get(id(peer)) == distances[id(node)] - 1
        )
        for node in nodes
        if distances.get(id(node))
    }


class RouteTable:
    """The rules and bonds that the fabric has put into one switch."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._pipeline = node.switch.pipeline
        self._rules: list[Rule] = []
        self._bonds: list[int] = []

    def choose_outputs(self, ways: Iterable[Ports]) -> dict[Ports, int]:
        """Return the port that a rule names for each set of ports. Several need a bond."""
        distinct = sorted(set(ways))
        outputs: dict[Ports, int] = {ports: ports[0] for ports in distinct if len(ports) == 1}
        for ports in distinct:
            if ports not in outputs:
                outputs[ports] = self._place_for_bond(ports, set(outputs.values()))
        return outputs

    def install(self, ways: Mapping[bytes, Ports], outputs: Mapping[Ports, int]) -> None:
        """Replace the earlier routes with these, which are by destination MAC address."""
        self._clear()
        for ports, output in outputs.items():
            if len(ports) > 1:
                config = self._pipeline.port_config(output)
                bonded = replace(config, bond=ports, bond_mode=BondMode.LACP)
                self._pipeline.configure_port(output, bonded)
                self._bonds.append(output)
        attr = Attr(transfer=True, priority=ROUTE_PRIORITY)
        for mac, ports in ways.items():
            pattern = [Item.exact("eth", dst=int.from_bytes(mac))]
            rule = Rule(0, attr, pattern, [Output(outputs[ports])], name=f"route to {mac.hex(':')}")
            self._rules.append(self._pipeline.create(rule))

    def _place_for_bond(self, members: Ports, taken: set[int]) -> int:
        for port in (*members, *reversed(self._node.free_ports())):
            is_users_bond = self._pipeline.port_config(port).bond and port not in self._bonds
            if port not in taken and not is_users_bond:
                return port
        raise ValueError(
            f"switch {self._node.switch.node_id} has no port left to stand for the equal paths "
            f"by ports {', '.join(map(str, members))}: give it more ports than links"
        )

    def _clear(self) -> None:
        standing = set(self._pipeline.rules)
        for rule in self._rules:
            if rule in standing:
                self._pipeline.destroy(rule)
        for port in self._bonds:
            self._pipeline.configure_port(port, replace(self._pipeline.port_config(port), bond=()))
        self._rules, self._bonds = [], []
