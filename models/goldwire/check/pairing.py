"""Finds the requests that a response may answer, by hosts and PSN."""

from itertools import islice

from goldwire.check.exchange import Exchange
from goldwire.check.packet import Hosts, Packet, reverse

#: PSNs are listed in blocks of 2 to this power.
BLOCK_BITS = 8

_BLOCKS_KEPT = 32
#: Bounds the work for one response where very many connections use the same PSNs.
_MAX_CANDIDATES = 256


class PsnIndex:
    """Lists each exchange under the blocks of PSNs that it has used lately."""

    def __init__(self) -> None:
        self._exchanges: dict[tuple[Hosts, int], dict[Exchange, None]] = {}
        self._blocks: dict[Exchange, list[int]] = {}

    def add(self, exchange: Exchange, psn: int) -> None:
        block = exchange.block = psn >> BLOCK_BITS
        blocks = self._blocks.setdefault(exchange, [])
        if block in blocks:
            return
        blocks.append(block)
        self._exchanges.setdefault((exchange.traffic.hosts, block), {})[exchange] = None
        if len(blocks) > _BLOCKS_KEPT:
            self._unlist(exchange, blocks.pop(0))

    def remove(self, exchange: Exchange) -> None:
        for block in self._blocks.pop(exchange, ()):
            self._unlist(exchange, block)

    def near(self, response: Packet) -> list[Exchange]:
        """Return the exchanges that may have a request at the response's PSN, latest first."""
        listed = self._exchanges.get((reverse(response.hosts), response.psn >> BLOCK_BITS), {})
        return list(islice(reversed(listed), _MAX_CANDIDATES))

    def _unlist(self, exchange: Exchange, block: int) -> None:
        key = exchange.traffic.hosts, block
        del self._exchanges[key][exchange]
        if not self._exchanges[key]:
            del self._exchanges[key]


def contenders(
    near: list[Exchange], candidates: list[Exchange], same_port: Exchange | None, psn: int
) -> list[Exchange]:
    """Return the exchanges whose pairing a response puts in doubt, by fitting more than one.

    The candidates are the unpaired exchanges that await the response, and `same_port` is what
    `shares_source_port` found.
    """
    paired = [one for one in near if one.responses]
    if not candidates:
        return [one for one in paired if one.is_on_probation and one.covers(psn)]
    since = min(one.traffic.first_frame for one in candidates)
    rivals = [
        one
        for one in paired
        if one.awaits(psn)
        or (one.is_on_probation and (one is same_port or one.latest_frame > since))
    ]
    return [*candidates, *rivals] if rivals or len(candidates) > 1 else []


def shares_source_port(near: list[Exchange], response: Packet) -> Exchange | None:
    """Return the one exchange, out of several, that sends from the same UDP port as a response.

    Linux and ConnectX derive the port from both QPNs, so the two directions have the same.
    """
    sharing = [one for one in near if one.requests.latest.src_port == response.src_port]
    return sharing[0] if len(sharing) == 1 and len(near) > 1 else None


def likeliest(candidates: list[Exchange], response: Packet) -> Exchange:
    """Guess among several exchanges that all await a response at this PSN."""

    def merit(exchange: Exchange) -> tuple[bool, bool, bool, int]:
        traffic = exchange.traffic
        return (
            exchange.suits(response),
            exchange.requests.latest.src_port == response.src_port,
            traffic.responder_qp == response.qp,
            -traffic.first_frame,
        )

    return max(candidates, key=merit)
