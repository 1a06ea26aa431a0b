"""What the time between two packets says about a requester."""

from goldwire.check.packet import Packet

#: An ACK timeout is this unit times a power of two.
TIMEOUT_UNIT_NS = 4096
#: Longer than any RNR delay.
SHORTEST_PAUSE_NS = 750_000_000

#: No QP is reset and connected again in less time.
_SHORTEST_RECONNECTION_NS = 1_000_000
#: Longer than the ACK timeouts in common use.
_LONG_SILENCE_NS = 10_000_000_000
#: From 17 ms up, timeouts are in common use and expire as late as a kernel's timers do. Shorter
#: ones are as long as ordinary delays, so they are recognised only if they expire on the dot.
_COMMON_TIMEOUTS, _COMMON_LATENESS = range(12, 32), 1.125
_SHORT_TIMEOUTS, _SHORT_LATENESS = range(8, 12), 1.004
_EARLINESS = 0.999


def elapsed_ns(earlier: Packet, later: Packet) -> int | None:
    if earlier.time_ns is None or later.time_ns is None:
        return None
    return later.time_ns - earlier.time_ns


def looks_like_timeout(time_ns: int) -> bool:
    """Say whether a time is one of the values that an ACK timer can be set to."""
    units = time_ns / TIMEOUT_UNIT_NS
    exponent = int(units / _EARLINESS).bit_length() - 1
    if exponent in _COMMON_TIMEOUTS:
        return units <= _COMMON_LATENESS * (1 << exponent)
    return exponent in _SHORT_TIMEOUTS and units <= _SHORT_LATENESS * (1 << exponent)


def is_long_silence(earlier: Packet, later: Packet) -> bool:
    """Say whether no timer of a live connection would wait as long."""
    return abs(elapsed_ns(earlier, later) or 0) > _LONG_SILENCE_NS


def is_too_soon_to_reconnect(earlier: Packet, later: Packet) -> bool:
    return 0 <= (elapsed_ns(earlier, later) or 0) < _SHORTEST_RECONNECTION_NS


def is_pause(earlier: Packet, later: Packet) -> bool:
    """Say whether there was a wait that neither an RNR delay nor an ACK timeout accounts for."""
    time_ns = elapsed_ns(earlier, later) or 0
    if time_ns <= SHORTEST_PAUSE_NS:
        return False
    return is_long_silence(earlier, later) or not looks_like_timeout(time_ns)
