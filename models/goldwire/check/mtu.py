"""Infers the path MTU of one sender from its packets, and holds the packets to it."""

from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Packet
from goldwire.wire import PATH_MTUS

_SMALLEST, _LARGEST = min(PATH_MTUS), max(PATH_MTUS)


class PathMtu:
    """A First or Middle packet shows the path MTU, but may itself be the faulty one.

    So the size is settled only once two packets agree, or by connection management, and the blame
    for a disagreement waits until then.
    """

    __slots__ = ("_agreed", "_findings", "_largest", "_witnesses", "settled", "size")

    def __init__(self, findings: list[Finding], agreed: int = 0) -> None:
        self._findings = findings
        self._agreed = agreed
        #: The best guess, or 0 while there is none.
        self.size = agreed
        #: The size once it is beyond doubt, and 0 before.
        self.settled = agreed
        #: The first full packet of each size, until the size is settled; then that of this size.
        self._witnesses: dict[int, Packet] = {}
        #: The longest Last or Only packet before the size is settled.
        self._largest: Packet | None = None

    def observe(self, packet: Packet) -> None:
        """Learn from a packet that has a payload, or judge it."""
        size = packet.size
        if self.settled:
            if size > self.size or (size < self.size and not packet.info.ends):
                self._blame(packet)
        elif packet.info.ends:
            if _SMALLEST < size <= _LARGEST and (not self._largest or size > self._largest.size):
                self._largest = packet
        elif size in self._witnesses:
            self._settle(size)
        elif size in PATH_MTUS:
            self._witnesses[size] = packet
            self.size = size if len(self._witnesses) == 1 else 0

    def conclude(self) -> None:
        """Settle on what has been seen. A short packet is a likelier fault than a long one."""
        if self._witnesses and not self.settled:
            self._settle(max(self._witnesses))

    def start_afresh(self) -> None:
        """Forget an inferred size, since what follows may be another connection."""
        if not self._agreed:
            self.conclude()
            self.size, self.settled, self._witnesses, self._largest = 0, 0, {}, None

    def conflict_with(self, peer: "PathMtu") -> Finding | None:
        """Return what contradicts the other end's size, once both are concluded."""
        if not peer.size or self.size == peer.size:
            return None
        if not self.size:
            packet = self._largest if self._largest and self._largest.size > peer.size else None
        else:
            packet, theirs = self._witnesses.get(self.size), peer._witnesses.get(peer.size)
            if packet and theirs and packet.frame < theirs.frame:
                packet = None  # the later of the two gets the blame
        if packet is None:
            return None
        message = f"{packet.name} carries {packet.size} bytes, but the other end's path MTU"
        return packet.finding(Rule.PATH_MTU, f"{message} is {peer.size}")

    def _settle(self, size: int) -> None:
        self.size = self.settled = size
        witness = self._witnesses.pop(size)
        for packet in self._witnesses.values():
            self._blame(packet)
        if self._largest and self._largest.size > size:
            self._blame(self._largest)
        self._witnesses, self._largest = {size: witness}, None

    def _blame(self, packet: Packet) -> None:
        if packet.size > _LARGEST or not (packet.info.ends or packet.size in PATH_MTUS):
            return  # wrong for any path MTU, and reported as such
        origin = "the CM request sets" if self._agreed else "other packets show"
        message = f"{packet.name} carries {packet.size} bytes, but {origin} a path MTU"
        packet.report(self._findings, Rule.PATH_MTU, f"{message} of {self.size}")
