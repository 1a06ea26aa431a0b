"""Which frames get an ECN mark. The arithmetic is in integers, so that hardware can repeat it."""

from goldwire.flow.edits import set_traffic_class
from goldwire.flow.parser import parse
from goldwire.flow.settings import Settings
from goldwire.switch.config import MAX_WORD, EcnMarking
from goldwire.wire import ECN_MASK, Ecn

_CHANCE_BITS = 16
_SEED_FACTOR = 0x9E37_79B1


def dice_seed(node_id: int, port: int) -> int:
    return ((node_id << 8) + port) * _SEED_FACTOR & MAX_WORD | 1


def fixed_point_pmax(ecn: EcnMarking) -> int:
    return round(ecn.pmax * (1 << _CHANCE_BITS))


class Dice:
    """Marsaglia's 32-bit xorshift. Marking every nth frame would lock on to a sender's turns."""

    def __init__(self, node_id: int, port: int) -> None:
        self._state = dice_seed(node_id, port)

    def throw(self) -> int:
        state = self._state
        state ^= state << 13 & MAX_WORD
        state ^= state >> 17
        state ^= state << 5 & MAX_WORD
        self._state = state
        return state >> _CHANCE_BITS


def is_congested(ecn: EcnMarking, depth_bytes: int, dice: Dice) -> bool:
    if depth_bytes <= ecn.kmin_bytes:
        return False
    if depth_bytes > ecn.kmax_bytes:
        return True
    pmax = fixed_point_pmax(ecn)
    return dice.throw() * (ecn.kmax_bytes - ecn.kmin_bytes) < pmax * (depth_bytes - ecn.kmin_bytes)


def with_mark(frame: bytes, settings: Settings) -> bytes | None:
    """Return the frame with CE in its outermost IP header, or None unless that has ECT."""
    headers = parse(frame, settings)
    if headers.traffic_class & ECN_MASK not in (Ecn.ECT0, Ecn.ECT1):
        return None
    return set_traffic_class(frame, headers, headers.traffic_class | Ecn.CE)
