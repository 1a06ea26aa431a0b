"""READ requests, each of which uses as many PSNs as it has responses."""

from bisect import bisect_right
from dataclasses import dataclass

from goldwire.check.packet import Packet
from goldwire.wire import PATH_MTUS, Reth, packet_count

_MAX_RESENDS_KEPT = 64


def _possible_mtus(path_mtu: int) -> tuple[int, ...]:
    """Return the path MTU if it is known, and otherwise all of them."""
    return (path_mtu,) if path_mtu else PATH_MTUS


@dataclass(slots=True)
class Read:
    """A READ as it was first seen, and the parts of it that were asked for again."""

    position: int
    reth: Reth
    request: Packet
    #: False if this may itself be the rest of a READ that the capture missed.
    is_original: bool
    #: No response lies here or beyond. Exact once the path MTU is known.
    limit: int
    #: The index of the response that each resent request starts at.
    resumed_at: tuple[int, ...] = ()
    #: The byte offset that each resent request stops at.
    stops_at: tuple[int, ...] = ()

    def end(self, path_mtu: int) -> int:
        """Return the position after the last response."""
        return self.position + packet_count(self.reth.length, path_mtu)

    def objection_to_resend(self, position: int, reth: Reth, path_mtu: int) -> str | None:
        """Return why a READ at one of this one's PSNs is not a part of it, if it is not."""
        offset, index = reth.address - self.reth.address, position - self.position
        if not self.reth.length and not reth.length:
            return None  # address and key mean nothing
        if reth.rkey != self.reth.rkey:
            return f"R_Key {reth.rkey:#x} instead of {self.reth.rkey:#x}"
        if offset < 0 or offset + reth.length > self.reth.length:
            return (
                f"{reth.length} bytes at {reth.address:#x}, outside the original "
                f"{self.reth.length} bytes at {self.reth.address:#x}"
            )
        if all(offset != index * size for size in _possible_mtus(path_mtu)):
            return f"an address {offset} bytes into the original, but a PSN {index} packets into it"
        return None

    def note_resend(self, position: int, reth: Reth) -> None:
        index, stop = position - self.position, reth.address + reth.length - self.reth.address
        if index not in self.resumed_at:
            self.resumed_at = (*self.resumed_at[-_MAX_RESENDS_KEPT:], index)
        if stop not in self.stops_at:
            self.stops_at = (*self.stops_at[-_MAX_RESENDS_KEPT:], stop)

    def is_due(self, position: int, response: Packet, path_mtu: int) -> bool:
        """Say whether a response has the very opcode and size that a first reply calls for."""
        index, info = position - self.position, response.info
        if info.starts != (index == 0) or (index and not path_mtu):
            return False
        remaining = self.reth.length - index * path_mtu
        return (
            response.size == remaining if info.ends else 0 < response.size == path_mtu < remaining
        )

    def objection_to_response(self, position: int, response: Packet, path_mtu: int) -> str | None:
        """Return why a response has the wrong size or ends in the wrong place, if it does."""
        index, length = position - self.position, self.reth.length
        if not response.info.ends:
            if (index + 1) * response.size < length or response.size not in PATH_MTUS:
                return None
            return f"leaves nothing for a Last packet of the {length} bytes requested"
        totals = [index * size + response.size for size in _possible_mtus(path_mtu)]
        if any(total == length or total in self.stops_at for total in totals):
            return None
        if index and not path_mtu:
            return f"cannot end a READ of {length} bytes with {response.size}, at any path MTU"
        return f"ends the READ after {totals[0]} bytes, but {length} were requested"


class Reads:
    """The recent READs of one requester, in PSN order."""

    __slots__ = ("_positions", "_reads")

    def __init__(self) -> None:
        self._reads: list[Read] = []
        self._positions: list[int] = []

    def add(self, read: Read) -> None:
        index = bisect_right(self._positions, read.position)
        self._positions.insert(index, read.position)
        self._reads.insert(index, read)

    def covering(self, position: int, path_mtu: int) -> Read | None:
        """Return the READ that has, or may have, a response at this position."""
        index = bisect_right(self._positions, position)
        if not index:
            return None
        read = self._reads[index - 1]
        offset = (position - read.position) * path_mtu
        return read if position < read.limit and (offset < read.reth.length or not offset) else None

    def forget_before(self, position: int) -> None:
        self._reads = [read for read in self._reads if read.limit > position]
        self._positions = [read.position for read in self._reads]
