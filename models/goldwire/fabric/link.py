"""A full-duplex link between two endpoints."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Unpack

from goldwire.capture import LinkType, PcapWriter
from goldwire.fabric import faults
from goldwire.fabric.faults import Chances, Effect, Fate, Fault, Selection
from goldwire.fabric.scheduler import Attachment, Scheduler
from goldwire.switch.port import FRAME_OVERHEAD
from goldwire.verbs.clock import whole_ns
from goldwire.wire import MIN_FRAME_SIZE

# Called with the time, the sender as it was given to `Fabric.link`, and the frame as sent.
Tap = Callable[[int, object, bytes], None]

_HOLD_LIMIT_NS = 10_000  # how long a reordered frame waits for one to overtake it


class Link:
    """`Fabric.link` makes one. Taps and the capture see frames as sent, before any fault."""

    def __init__(
        self,
        scheduler: Scheduler,
        ends: list[tuple[object, Attachment]],
        *,
        delay_ns: int,
        jitter_ns: int,
        rate_gbps: float | None,
        chances: Chances,
        seed: int,
        pcap: str | os.PathLike[str] | None,
        native: bool,
    ) -> None:
        self._scheduler = scheduler
        self._delay_ns = delay_ns
        self._jitter_ns = jitter_ns
        self._rate_gbps = rate_gbps
        self._chances = chances
        self._native = native
        self._script: list[Fault] = []
        self._taps: list[Tap] = []
        self._is_plain = not (chances or jitter_ns or rate_gbps)
        self._ends = ends
        self._on_close: list[Callable[[], None]] = []
        self._capture: PcapWriter | None = None
        if pcap is not None:
            link_type = LinkType.INFINIBAND if native else LinkType.ETHERNET
            self._capture = capture = PcapWriter(pcap, link_type=link_type)
            self.tap(lambda time_ns, _sender, frame: capture.write(frame, time_ns))
        for side, (sender, attachment) in enumerate(ends):
            receiver = ends[1 - side][1]
            # A generator for each direction keeps one side's faults apart from the other's traffic.
            attachment.transmitter = _Direction(self, sender, receiver, Random(f"{seed}/{side}"))

    def drop(self, **selection: Unpack[Selection]) -> Fault:
        """Lose frames: `link.drop(psn=5, times=2)`."""
        return self._add(faults.lose, selection)

    def duplicate(self, **selection: Unpack[Selection]) -> Fault:
        return self._add(faults.repeat, selection)

    def reorder(self, **selection: Unpack[Selection]) -> Fault:
        """Deliver a frame behind the sender's next, or 10 microseconds late if none comes."""
        return self._add(faults.hold_back, selection)

    def corrupt(self, *, byte: int = -1, bit: int = 0, **selection: Unpack[Selection]) -> Fault:
        """Flip one bit, by default in the CRC at the frame's end."""
        if bit not in range(8):
            raise ValueError(f"bit must be from 0 to 7, not {bit!r}")
        return self._add(partial(faults.flip_bit, byte=byte, bit=bit), selection)

    def delay(self, delay_ns: int, **selection: Unpack[Selection]) -> Fault:
        """Deliver a frame this much later. Other frames overtake it."""
        delay_ns = whole_ns("delay_ns", delay_ns)
        return self._add(partial(faults.postpone, delay_ns=delay_ns), selection)

    def tap(self, listener: Tap) -> None:
        """Call `listener(time_ns, sender, frame)` for every frame sent."""
        self._taps.append(listener)
        self._is_plain = False

    def close(self) -> None:
        """Pull the cable, and finish the capture. Frames in flight still reach a host."""
        for _, attachment in self._ends:
            attachment.transmitter = None
        self._ends = []
        while self._on_close:
            self._on_close.pop()()
        if self._capture:
            self._capture.close()

    def _add(self, effect: Effect, selection: Selection) -> Fault:
        sender = selection.get("sender")
        if sender is not None and all(sender is not end for end, _ in self._ends):
            raise ValueError(f"sender {sender!r} is not an end of this link")
        fault = Fault(effect, selection)
        self._script = [*(other for other in self._script if not other._is_spent), fault]
        self._is_plain = False
        return fault


class _Direction:
    """Carries one sender's frames."""

    def __init__(self, link: Link, sender: object, receiver: Attachment, random: Random) -> None:
        self.burst = 1 if link._rate_gbps else None
        self.free_at_ns = 0
        self._link = link
        self._scheduler = link._scheduler
        self._sender = sender
        self._receiver = receiver
        self._random = random
        self._wire_end_ns = 0.0  # `free_at_ns` before rounding
        self._last_arrival_ns = 0
        self._held: list[Fate] = []

    def send(self, frames: list[bytes]) -> None:
        link = self._link
        if link._is_plain:
            scheduler = self._scheduler
            scheduler._schedule(scheduler.now_ns + link._delay_ns, self._receiver.deliver, frames)
            return
        for frame in frames:
            for tap in link._taps:
                tap(max(self._scheduler.now_ns, self.free_at_ns), self._sender, frame)
            self._carry(self._fate_of(frame), self._arrival_ns(frame))

    def _fate_of(self, frame: bytes) -> Fate:
        fate = Fate(frame)
        for fault in self._link._script:
            fault._consider(fate, frame, self._sender, self._link._native)
        self._link._chances.apply(fate, self._random)
        return fate

    def _arrival_ns(self, frame: bytes) -> int:
        link = self._link
        sent_ns = self._scheduler.now_ns
        if link._rate_gbps:
            bits = 8 * (max(len(frame), MIN_FRAME_SIZE) + FRAME_OVERHEAD)
            start_ns = self._wire_end_ns if sent_ns <= self.free_at_ns else sent_ns
            self._wire_end_ns = start_ns + bits / link._rate_gbps
            self.free_at_ns = sent_ns = max(sent_ns, int(self._wire_end_ns))
        jitter_ns = self._random.randint(0, link._jitter_ns) if link._jitter_ns else 0
        self._last_arrival_ns = max(self._last_arrival_ns, sent_ns + link._delay_ns + jitter_ns)
        return self._last_arrival_ns

    def _carry(self, fate: Fate, arrival_ns: int) -> None:
        if not fate.copies:
            return
        if fate.yields_to_next:
            self._held.append(fate)
            self._scheduler._schedule(arrival_ns + _HOLD_LIMIT_NS, self._give_up, fate)
            return
        for carried in [fate, *self._held]:
            self._deliver_at(arrival_ns + carried.extra_delay_ns, [carried.frame] * carried.copies)
        self._held = []

    def _give_up(self, fate: Fate) -> None:
        if self._held and self._held[0] is fate:
            del self._held[0]
            arrival_ns = self._scheduler.now_ns + fate.extra_delay_ns
            self._deliver_at(arrival_ns, [fate.frame] * fate.copies)

    def _deliver_at(self, time_ns: int, frames: list[bytes]) -> None:
        self._scheduler._schedule(time_ns, self._receiver.deliver, frames)
