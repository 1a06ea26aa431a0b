"""What a link does to frames: by chance from a seed, or by script."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TypedDict

from goldwire.wire import Malformed, Packet, decode, decode_native

_WIDTHS = {"psn": 24, "opcode": 8, "skip": 64, "times": 64}


@dataclass(slots=True)
class Fate:
    """What becomes of one frame."""

    frame: bytes
    copies: int = 1
    extra_delay_ns: int = 0
    yields_to_next: bool = False


Effect = Callable[[Fate], None]


def lose(fate: Fate) -> None:
    fate.copies = 0


def repeat(fate: Fate) -> None:
    fate.copies *= 2


def hold_back(fate: Fate) -> None:
    fate.yields_to_next = True


def flip_bit(fate: Fate, *, byte: int, bit: int) -> None:
    damaged = bytearray(fate.frame)
    if -len(damaged) <= byte < len(damaged):
        damaged[byte] ^= 1 << bit
    fate.frame = bytes(damaged)


def postpone(fate: Fate, *, delay_ns: int) -> None:
    fate.extra_delay_ns += delay_ns


@dataclass(frozen=True, kw_only=True)
class Chances:
    """The probability of each fault, for each frame. Jitter never changes the order of frames."""

    loss: float
    duplication: float
    reordering: float
    corruption: float

    def __post_init__(self) -> None:
        for name, chance in vars(self).items():
            if not 0 <= chance <= 1:
                raise ValueError(f"{name} is a probability from 0 to 1, not {chance!r}")

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def apply(self, fate: Fate, random: Random) -> None:
        if random.random() < self.loss:
            lose(fate)
        if random.random() < self.duplication:
            repeat(fate)
        if random.random() < self.reordering:
            hold_back(fate)
        if random.random() < self.corruption and fate.frame:
            flip_bit(fate, byte=random.randrange(len(fate.frame)), bit=random.randrange(8))


class Selection(TypedDict, total=False):
    """Which frames a scripted fault strikes: those that meet every condition given.

    The first `skip` of them pass, and then `times` are struck (1 by default, None for all).
    """

    psn: int
    opcode: int
    sender: object
    where: Callable[[bytes], object]
    skip: int
    times: int | None


class Fault:
    """A scripted fault, as a `Link` returns it. `hits` counts the frames that it has struck."""

    def __init__(self, effect: Effect, selection: Selection) -> None:
        _check(selection)
        self.hits = 0
        self._effect = effect
        self._sender = selection.get("sender")
        self._psn = selection.get("psn")
        self._opcode = selection.get("opcode")
        self._where = selection.get("where")
        self._skip = selection.get("skip", 0)
        self._times = selection.get("times", 1)

    @property
    def _is_spent(self) -> bool:
        return self._times is not None and self.hits >= self._times

    def cancel(self) -> None:
        """Strike no more frames."""
        self._times = self.hits

    def _consider(self, fate: Fate, frame: bytes, sender: object, native: bool) -> None:
        if self._is_spent or not self._matches(frame, sender, native):
            return
        if self._skip:
            self._skip -= 1
            return
        self.hits += 1
        self._effect(fate)

    def _matches(self, frame: bytes, sender: object, native: bool) -> bool:
        if self._sender is not None and self._sender is not sender:
            return False
        if self._psn is not None or self._opcode is not None:
            packet = _packet_of(frame, native)
            if packet is None or self._psn not in (None, packet.psn):
                return False
            if self._opcode not in (None, packet.opcode):
                return False
        return self._where is None or bool(self._where(frame))


def _check(selection: Selection) -> None:
    if unknown := selection.keys() - Selection.__annotations__.keys():
        raise TypeError(f"a fault cannot select frames by {', '.join(sorted(unknown))}")
    where = selection.get("where")
    if where is not None and not callable(where):
        raise TypeError(f"where must be a function of a frame, not {where!r}")
    for name, width in _WIDTHS.items():
        value = selection.get(name)
        if value is not None and (not isinstance(value, int) or value >> width):
            raise ValueError(f"{name} must be an integer of {width} unsigned bits, not {value!r}")


def _packet_of(frame: bytes, native: bool) -> Packet | None:
    try:
        return (decode_native(frame) if native else decode(frame)).packet
    except Malformed:
        return None
