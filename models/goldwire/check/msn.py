"""Follows a responder's message sequence number."""

from goldwire.wire import psn_distance


class MessageCount:
    """The MSN never falls from one new response to the next, but replays stand outside that.

    A replayed READ or atomic response may carry the MSN that it first had, or the present one,
    which is ahead of the ACKs still queued behind it. A capture need not show that it is a replay.
    """

    __slots__ = ("_floor_position", "_replayed", "floor", "peak")

    def __init__(self) -> None:
        #: The MSN that no new response may fall below, and the highest that was ever given.
        self.floor: int | None = None
        self.peak: int | None = None
        self._floor_position = 0
        self._replayed: int | None = None

    def falls(self, msn: int, position: int, is_replay: bool, is_plain_ack: bool) -> int | None:
        """Take a response's MSN. Return the earlier one if it has fallen below that."""
        floor, peak = self.floor, self.peak
        rise = 0 if floor is None else psn_distance(msn, floor)
        if peak is None or (rise if peak == floor else psn_distance(msn, peak)) > 0:
            self.peak = msn
        if rise >= 0 and (is_replay or not (is_plain_ack or self._looks_new(msn, position, rise))):
            self._replayed = msn
            return None
        self.floor, self._floor_position = msn, position
        return floor if rise < 0 and not is_replay else None

    def _looks_new(self, msn: int, position: int, rise: int) -> bool:
        if msn == self._replayed:
            return False
        if self.floor is None:
            return msn <= 1 or self._replayed is not None
        return rise <= position - self._floor_position  # each message uses at least one PSN
