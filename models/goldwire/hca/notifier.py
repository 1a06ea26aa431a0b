"""DCQCN's notification point: a connected QP answers marked packets with CNPs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goldwire.regs.hca import Counter
from goldwire.wire import CNP_OPCODE, ECN_MASK, Decoded, Ecn, Framing, cnp

if TYPE_CHECKING:
    from goldwire.hca.qp import QueuePair

_ROCE_V2 = (Framing.ROCE_V2_IPV4, Framing.ROCE_V2_IPV6)
_DSCP_SHIFT = 2


def is_marked(decoded: Decoded) -> bool:
    """Return whether a packet reports congestion. Two CNPs must not answer each other."""
    route, packet, _ = decoded
    has_mark = route.traffic_class & ECN_MASK == Ecn.CE
    return has_mark and route.framing in _ROCE_V2 and packet.opcode != CNP_OPCODE


class Notifier:
    __slots__ = ("_core", "_notified_tick", "_qp", "owes_cnp")

    def __init__(self, qp: QueuePair) -> None:
        self._qp = qp
        self._core = qp.core
        self._notified_tick: int | None = None
        self.owes_cnp = False

    def take_mark(self) -> None:
        core, last = self._core, self._notified_tick
        core.counters[Counter.NP_ECN_MARKED_ROCE_PACKETS] += 1
        if last is None or core.agenda.tick - last >= core.dcqcn.cnp_interval:
            self._notified_tick = core.agenda.tick
            self.owes_cnp = True
            core.agenda.senders[self] = None
            core.agenda.senders.move_to_end(self, last=False)

    def take_turn(self) -> bytes | None:
        """Send the CNP. One must be owed."""
        qp, port, settings = self._qp, self._core.port, self._core.dcqcn
        self.owes_cnp = False
        av = qp.av._replace(
            traffic_class=settings.cnp_dscp << _DSCP_SHIFT, sl=settings.cnp_priority
        )
        frame = port.send(port.encoder(av), cnp(qp.dest_qpn, pkey=qp.pkey))
        self._core.counters[Counter.NP_CNP_SENT] += frame is not None
        return frame
