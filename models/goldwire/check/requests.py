"""The requests that one QP receives: their order, their lengths and their resends.

A position is a PSN that does not wrap: it goes on counting past 2**24.
"""

from itertools import islice

from goldwire.check.cm import Terms
from goldwire.check.findings import Finding, Rule
from goldwire.check.mtu import PathMtu
from goldwire.check.packet import Packet, Write
from goldwire.check.reads import Read, Reads
from goldwire.check.resends import difference, same_partition
from goldwire.check.retries import Retries
from goldwire.check.rnr import RnrWaits
from goldwire.check.timing import SHORTEST_PAUSE_NS
from goldwire.check.traffic import Traffic
from goldwire.check.writes import continue_write, open_write
from goldwire.wire import PATH_MTUS, PSN_MASK, Operation, packet_count, psn_distance

#: PSNs further apart than this belong to different connections, unless a READ spans them.
FAR = 1 << 16

#: An ACK may be lost after it was captured, so answered requests can still be resent.
_ANSWERED_KEPT = 512

_READ, _WRITE = Operation.READ, Operation.WRITE


class Requests:
    """One requester's side of an RC or UC connection."""

    def __init__(self, first: Packet, terms: Terms | None, findings: list[Finding]) -> None:
        self._findings = findings
        self.traffic = Traffic(first.info.service, first.hosts, first.frame, None, first.qp)
        self.mtu = PathMtu(findings, terms.path_mtu if terms else 0)
        #: The path MTU that the responses show.
        self.responder_mtu = 0
        self.retries = Retries(terms.timeout_ns if terms else None)
        #: What was first seen at each recent position.
        self.history: dict[int, Packet] = {}
        self.reads = Reads()
        self.latest = first
        #: Findings that hold only if the right responses were paired with these requests.
        self.pending: list[Finding] = []
        self.rnr_waits = RnrWaits(self.pending, self.retries)

        self.first, self._starts_at_first = first.psn, False
        if terms and 0 <= psn_distance(first.psn, terms.first_psn) < FAR:
            self.first, self._starts_at_first = terms.first_psn, True
        self.traffic.first_psn = self.first
        #: Where the next new request is due: the earliest such place, after an `_open_read`.
        self.next = self.first
        #: Positions below this may have been seen, but are no longer remembered.
        self.forgotten = self.first
        #: The position of the latest packet, and the highest that was resent.
        self.cursor = self.resent = self.first - 1
        #: The last position that a response covers, and the same but set back by each resend.
        self.acknowledged = self.answered = self.first - 1
        #: A READ that ends the stream so far, and whose span waits for the path MTU.
        self._open_read: Read | None = None
        #: Whether the capture cut a READ's length off, so that PSNs cannot be followed past it.
        self.has_unknown_spans = False
        self._write: Write | None = None

    @property
    def path_mtu(self) -> int:
        """The path MTU as far as either direction shows it, or 0."""
        return self.mtu.size or self.responder_mtu

    def learn_responder_mtu(self, size: int) -> None:
        """Take the path MTU that the responses show, which settles the span of an open READ."""
        self.responder_mtu = size
        if size and (read := self._open_read):
            self.next = read.limit = read.end(size)
            self._open_read = None

    def position_of(self, psn: int) -> int:
        return self.next + psn_distance(psn, self.next)

    def request_at(self, position: int) -> Packet | None:
        """Return the request that uses a position, which for a READ may begin earlier."""
        if packet := self.history.get(position):
            return packet
        read = self.reads.covering(position, self.path_mtu)
        return read.request if read else None

    def is_surely_used(self, position: int) -> bool:
        """Say whether `request_at` is right about a position whatever the path MTU proves to be."""
        largest_mtu = self.path_mtu or max(PATH_MTUS)
        return position in self.history or self.reads.covering(position, largest_mtu) is not None

    def follows_read(self, position: int) -> bool:
        """Say whether the READ that was sent last may end just before a position."""
        if read := self._open_read:
            return any(read.end(size) == position for size in PATH_MTUS)
        last = self.history.get(self.next - 1)
        if last is None or last.info.operation is not _READ:
            return False
        return last.reth is None and position >= self.next

    def append(self, packet: Packet) -> bool:
        """Take a packet if it plainly follows the ones before, and say whether it does."""
        if packet.psn != self.next & PSN_MASK or self._open_read:
            return False
        if (packet.time_ns or 0) - (self.latest.time_ns or 0) > SHORTEST_PAUSE_NS:
            return False  # it may open a new connection
        self._add_new(self.next, packet, contiguous=True, exact=True)
        return True

    def observe(self, packet: Packet) -> None:
        """Take any request."""
        position = self.position_of(packet.psn)
        if position < self.next or self._resumes_open_read(position, packet):
            self._resend(position, packet)
            return
        exact = position == self.next and not self._open_read
        contiguous = exact or self.follows_read(position)
        if not contiguous:
            message = f"{packet.name} skips ahead, so requests are missing before it"
            due = "" if self._open_read else f" (PSN {self.next & PSN_MASK} was due)"
            self._report(packet, Rule.LOSS, message + due)
        if self._open_read:
            self._open_read.limit = min(self._open_read.limit, position)
            self._open_read = None
        self._add_new(position, packet, contiguous=contiguous, exact=exact)

    def acknowledge(self, position: int) -> None:
        """Note that a response covers everything through a position."""
        if position > self.answered:
            self.answered = position
            if position > self.acknowledged:
                self.acknowledged = position

    def objection_to_resend(self, position: int, packet: Packet) -> str | None:
        """Return how a packet differs from what used its position before, if it does."""
        original = self.request_at(position)
        if original is None or not same_partition(original, packet):
            return None
        read = self.reads.covering(position, self.path_mtu)
        if not read or read.request is not original:
            return difference(original, packet)
        objection: str | None = f"opcode {packet.info.name} at a PSN that belongs to a READ"
        if packet.info.operation is _READ:
            reth = packet.reth
            objection = reth and read.objection_to_resend(position, reth, self.path_mtu)
        return objection if self.is_surely_used(position) else None

    def forget_all_but(self, count: int) -> None:
        """Bound the memory in use: keep only the latest packets."""
        unanswered = max(self.next - self.acknowledged, 0)
        excess = len(self.history) - min(count, unanswered + _ANSWERED_KEPT)
        if excess > 0:
            self.forgotten = max(self.forgotten, max(islice(self.history, excess)) + 1)
            self.history = dict(islice(self.history.items(), excess, None))
            self.reads.forget_before(self.forgotten)

    def _resumes_open_read(self, position: int, packet: Packet) -> bool:
        read = self._open_read
        if not read or packet.info.operation is not _READ or position >= read.limit:
            return False
        reth = packet.reth
        if reth is None or not reth.length:
            return False
        return read.objection_to_resend(position, reth, path_mtu=0) is None

    def _add_new(self, position: int, packet: Packet, *, contiguous: bool, exact: bool) -> None:
        """`contiguous` says that no PSN need be missing before it, and `exact` that none is."""
        previous = self.history.get(position - 1)
        follows_known = position > self.forgotten or (self._starts_at_first and not self.history)
        is_plain_start = packet.info.starts and (previous is None or previous.info.ends)
        if exact and follows_known and not is_plain_start:
            self._check_order(previous, packet)
        if packet.pkey != self.latest.pkey:
            self._check_partition(self.latest, packet)
        self.next = position + 1
        self.cursor, self.latest = position, packet
        read = self._record(position, packet, previous, is_original=contiguous and follows_known)
        if read:
            self.next = read.limit if self.path_mtu else read.end(max(PATH_MTUS))
            self._open_read = read if self.next < read.limit else None

    def _record(
        self, position: int, packet: Packet, previous: Packet | None, *, is_original: bool
    ) -> Read | None:
        """Remember and count a packet whose position was not seen before."""
        self.history[position] = packet
        info, traffic = packet.info, self.traffic
        traffic.payload_bytes += packet.size
        if info.ends:
            traffic.messages[info.opcode] += 1
        if info.has_payload:
            if packet.size != self.mtu.settled:
                self.mtu.observe(packet)
            if info.operation is _WRITE and not (info.starts and info.ends):
                self._follow_write(position, packet, previous)
            return None
        return self._record_read(position, packet, is_original) if info.operation is _READ else None

    def _record_read(self, position: int, packet: Packet, is_original: bool) -> Read | None:
        reth = packet.reth
        if reth is None:
            self.has_unknown_spans = True
            return None
        limit = position + packet_count(reth.length, self.path_mtu or min(PATH_MTUS))
        read = Read(position, reth, packet, is_original, limit)
        self.reads.add(read)
        self.traffic.payload_bytes += reth.length
        return read

    def _resend(self, position: int, packet: Packet) -> None:
        original = self.request_at(position)
        self.traffic.retransmissions += 1
        origin = f"repeats frame {original.frame}" if original else "is resent, or out of order"
        self._report(packet, Rule.RETRANSMISSION, f"{packet.name} {origin}")
        is_rewind = position <= self.cursor
        if is_rewind and (finding := self.retries.on_rewind(position, packet, original)):
            self._findings.append(finding)
        self.rnr_waits.on_resend(position, packet, original and (original.resend or original))
        if original:
            original.resend = packet
        self.cursor, self.latest = position, packet
        self.resent = max(self.resent, position)
        self.answered = min(self.answered, position - 1)

        if original and (objection := self.objection_to_resend(position, packet)):
            if not original.is_faulty:
                message = f"{packet.name} repeats frame {original.frame}, but with {objection}"
                self._report(packet, Rule.RESEND_DIFFERS, message)
        elif original and not same_partition(original, packet):
            self._check_partition(original, packet)
            self.history[position] = packet
        elif not self._repeats(position, packet) and not self.first <= position < self.forgotten:
            self._fill_gap(position, packet)

    def _repeats(self, position: int, packet: Packet) -> bool:
        """Note a packet that agrees with its original. Return False if it has none."""
        read = self.reads.covering(position, self.path_mtu)
        reth = packet.reth if packet.info.operation is _READ else None
        if read and reth and not read.objection_to_resend(position, reth, self.path_mtu):
            read.note_resend(position, reth)
            return True
        if read and position not in self.history:
            read.limit = position  # the path MTU is larger than this READ was allowed for
        return position in self.history

    def _fill_gap(self, position: int, packet: Packet) -> None:
        previous, following = self.history.get(position - 1), self.history.get(position + 1)
        if previous:
            self._check_order(previous, packet)
        if following and position >= self.first:
            self._check_order(packet, following, culprit=packet)
        self._record(position, packet, previous, is_original=False)

    def _check_order(
        self, previous: Packet | None, packet: Packet, culprit: Packet | None = None
    ) -> None:
        """Judge two packets with no PSN between them. None is a READ, or the start."""
        info = packet.info
        if previous and previous.is_faulty:
            return
        if previous is None or previous.info.ends:
            if info.starts:
                return
            message = f"{packet.name} continues a message, but none is open"
        elif info.starts or info.operation is not previous.info.operation:
            message = f"{packet.name} interrupts the message that {previous.name} left open"
        else:
            return
        self._report(culprit or packet, Rule.OPCODE_ORDER, message)

    def _check_partition(self, earlier: Packet, packet: Packet) -> None:
        if not same_partition(earlier, packet):
            message = f"{packet.name} has P_Key {packet.pkey:#06x}, but frame {earlier.frame} had"
            self._report(packet, Rule.PKEY_CHANGE, f"{message} {earlier.pkey:#06x}")

    def _follow_write(self, position: int, packet: Packet, previous: Packet | None) -> None:
        if packet.info.starts:
            self._write = open_write(position, packet)
            return
        write = previous.write if previous else self._write
        if write and (finding := continue_write(write, position, packet)):
            packet.record(self._findings, finding)

    def _report(self, packet: Packet, rule: Rule, message: str) -> None:
        packet.report(self._findings, rule, message)
