"""Priority flow control (IEEE 802.1Qbb): its frame, and the state of its two ends."""

from collections.abc import Mapping
from math import ceil
from struct import Struct

from goldwire.switch.config import PRIORITIES, Pfc
from goldwire.wire import MIN_FRAME_SIZE, EtherType

_DESTINATION = bytes.fromhex("0180c2000001")
_MAC_CONTROL = EtherType.MAC_CONTROL.to_bytes(2)
_TYPE_AT = 12
_OPCODE = 0x0101
_FRAME = Struct(f"!6s6s2sHH{PRIORITIES}H")
_QUANTUM_BITS = 512


def is_mac_control(frame: bytes) -> bool:
    return frame.startswith(_MAC_CONTROL, _TYPE_AT)


def pack_pause(source_mac: bytes, quanta: Mapping[int, int]) -> bytes:
    """Return the frame that pauses each priority for its quanta. Zero lets it go on."""
    enabled = sum(1 << priority for priority in quanta)
    times = (quanta.get(priority, 0) for priority in range(PRIORITIES))
    frame = _FRAME.pack(_DESTINATION, source_mac, _MAC_CONTROL, _OPCODE, enabled, *times)
    return frame.ljust(MIN_FRAME_SIZE, b"\0")


def unpack_pause(frame: bytes) -> dict[int, int] | None:
    """Return the quanta by priority, or None for a MAC control frame of another kind."""
    if len(frame) < _FRAME.size:
        return None
    destination, _, _, opcode, enabled, *times = _FRAME.unpack_from(frame)
    if destination != _DESTINATION or opcode != _OPCODE:
        return None
    return {priority: time for priority, time in enumerate(times) if enabled >> priority & 1}


def pause_ns(quanta: int, rate_gbps: float) -> int:
    return ceil(quanta * _QUANTUM_BITS / rate_gbps)


class PauseSender:
    """Counts the bytes that one port and priority has in the switch, and asks for pauses."""

    def __init__(self) -> None:
        self.held_bytes = 0
        self.wants_pause = False
        #: How often `wants_pause` has changed.
        self.changes = 0
        #: When the pause that the peer was last sent must be renewed. None after a release.
        self.renew_ns: int | None = None

    def has_room(self, size: int, pfc: Pfc) -> bool:
        return self.held_bytes + size <= pfc.xoff_bytes + pfc.headroom_bytes

    def change(self, size: int, pfc: Pfc | None) -> bool:
        """Add or take away bytes, and say whether that changed what the peer should do."""
        self.held_bytes += size
        wanted = self.wants_pause
        if pfc is None or self.held_bytes <= pfc.xon_bytes:
            self.wants_pause = False
        elif self.held_bytes > pfc.xoff_bytes:
            self.wants_pause = True
        self.changes += self.wants_pause != wanted
        return self.wants_pause != wanted

    def owes_frame(self, now_ns: int) -> bool:
        if self.renew_ns is None:
            return self.wants_pause
        return not self.wants_pause or now_ns >= self.renew_ns

    def announce(self, now_ns: int, pfc: Pfc | None, rate_gbps: float) -> int:
        """Return the quanta for the frame that is owed, and take it as sent."""
        if pfc is None or not self.wants_pause:
            self.renew_ns = None
            return 0
        self.renew_ns = now_ns + pause_ns(pfc.pause_quanta // 2, rate_gbps)
        return pfc.pause_quanta


class PauseReceiver:
    """The pause that the peer has put on one queue, and the watchdog over it."""

    def __init__(self) -> None:
        self.until_ns = 0
        self.is_tripped = False
        self._since_ns = 0
        self._last_request_ns = 0

    def request(self, now_ns: int, duration_ns: int) -> None:
        """A new time replaces the one that runs."""
        if duration_ns:
            self._last_request_ns = now_ns
        if self.is_tripped:
            return
        if now_ns >= self.until_ns:
            self._since_ns = now_ns
        self.until_ns = now_ns + duration_ns

    def watchdog_due_ns(self, pfc: Pfc | None) -> int | None:
        """Return when the watchdog will trip or, if it has, when it will restore the queue."""
        if pfc is None:
            return None
        if self.is_tripped:
            return self._last_request_ns + pfc.restore_ns
        if pfc.watchdog_ns is None or self._since_ns + pfc.watchdog_ns >= self.until_ns:
            return None
        return self._since_ns + pfc.watchdog_ns

    def watchdog_is_due(self, now_ns: int, pfc: Pfc | None) -> bool:
        due_ns = self.watchdog_due_ns(pfc)
        is_stopped = self.is_tripped or now_ns < self.until_ns
        return is_stopped and due_ns is not None and due_ns <= now_ns

    def trip(self, now_ns: int) -> None:
        self.is_tripped = True
        self.until_ns = 0
        self._last_request_ns = now_ns

    def clear(self) -> None:
        self.is_tripped = False
        self.until_ns = 0
