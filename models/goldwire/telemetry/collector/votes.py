"""The typical value of a figure among a hop's peers."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median_high, median_low

from goldwire.telemetry.collector.hops import HopHistory, Tier
from goldwire.telemetry.collector.tracks import Egress


class Votes:
    """A figure for each hop, and the typical one in which every node has one vote."""

    def __init__(self, figures: Iterable[tuple[HopHistory, float | None]]) -> None:
        self._by_tier: defaultdict[Tier, defaultdict[int, dict[Egress, float]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        for history, figure in figures:
            if figure is not None:
                self._by_tier[history.tier][history.egress.node][history.egress] = figure
        self._votes = {
            tier: {node: median_low(hops.values()) for node, hops in nodes.items()}
            for tier, nodes in self._by_tier.items()
        }

    def of_peers(self, history: HopHistory) -> float | None:
        """Ask the tier's other nodes, or else the node's own other hops in the tier."""
        egress, tier = history.egress, history.tier
        votes = [vote for node, vote in self._votes.get(tier, {}).items() if node != egress.node]
        if votes:
            return median_low(votes)
        siblings = self._by_tier[tier][egress.node]
        others = [figure for other, figure in siblings.items() if other != egress]
        return median_low(others) if others else None

    def has_other_node(self, history: HopHistory) -> bool:
        return bool(self._votes.get(history.tier, {}).keys() - {history.egress.node})

    def of_other_nodes(self, history: HopHistory) -> float | None:
        votes = [
            vote
            for nodes in self._votes.values()
            for node, vote in nodes.items()
            if node != history.egress.node
        ]
        return median_high(votes) if votes else None
