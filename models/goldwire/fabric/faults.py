"""What a link does to frames: by chance from a seed, or by script."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from goldwire.wire import Malformed, Packet, decode, decode_native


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


@dataclass(kw_only=True, eq=False)
class Fault:
    """A scripted fault. `hits` counts the frames that it has struck."""

    _effect: Effect
    _sender: object | None
    _psn: int | None
    _opcode: int | None
    _where: Callable[[bytes], object] | None
    _skip: int
    _times: int | None
    hits: int = 0

    @property
    def spent(self) -> bool:
        return self._times is not None and self.hits >= self._times

    def cancel(self) -> None:
        """Strike no more frames."""
        self._times = self.hits

    def _consider(self, fate: Fate, frame: bytes, sender: object, native: bool) -> None:
        if self.spent or not self._matches(frame, sender, native):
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


def _packet_of(frame: bytes, native: bool) -> Packet | None:
    try:
        return (decode_native(frame) if native else decode(frame)).packet
    except Malformed:
        return None
