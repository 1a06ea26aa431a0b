"""Recognises a packet that was captured twice, on two interfaces or on both sides of a router."""

from goldwire.capture import Record
from goldwire.check.packet import Packet

#: The interface, where the IP header starts, and the first bytes of the link-layer header.
_Vantage = tuple[int, int, bytes]

#: These bytes hold the MAC addresses, or Linux's note of the interface and direction.
_LINK_BYTES = 12
#: One frame passes two capture points of a host or a switch within this time.
_WINDOW_NS = 200_000
_MAX_REMEMBERED = 8192


class Copies:
    """A repeat at another capture point is a copy. One at the same point is a retransmission."""

    def __init__(self) -> None:
        #: Whether traffic between two hosts has been seen at more than one capture point.
        self.are_possible = False
        self._vantages: dict[tuple[bytes, bytes], _Vantage] = {}
        self._sightings: dict[tuple[object, ...], tuple[_Vantage, int]] = {}

    def is_copy(self, packet: Packet, record: Record, start: int) -> bool:
        """Take a fully dissected packet, and say whether it has just been seen elsewhere."""
        if len(self._sightings) == _MAX_REMEMBERED:
            self._sightings.clear()
            self._vantages.clear()
        ends, now = packet.hosts[:2], packet.time_ns or 0
        vantage = record.interface, start, record.data[: min(start, _LINK_BYTES)]
        if self._vantages.setdefault(ends, vantage) != vantage:
            self.are_possible = True
        identity = ends, packet.info.opcode, packet.qp, packet.psn, packet.headers, packet.digest
        where, then = self._sightings.get(identity, (vantage, now))
        if where != vantage and abs(now - then) <= _WINDOW_NS:
            return True
        self._sightings[identity] = vantage, now
        return False
