"""Reads the words of `gw_tb_switch_probe`."""

from enum import Enum, auto
from functools import cache
from struct import Struct
from typing import NamedTuple

from goldwire.switch.config import PRIORITIES
from goldwire_tb.agents import Sample


class Step(Enum):
    """The steps that one cycle holds are taken in this order."""

    FINISH = auto()
    FORWARD = auto()
    ENQUEUE = auto()
    STORED = auto()
    DEQUEUE = auto()
    DISCARD = auto()
    PAUSE = auto()
    WATCHDOG = auto()
    RECEIVE = auto()
    RELEASED = auto()
    CONFIGURE = auto()
    DEPARTS = auto()
    REPORT = auto()


class Event(NamedTuple):
    """A step, with a port and a priority as far as it has them."""

    step: Step
    port: int
    priority: int
    cycle: int
    now_ns: int

    def __str__(self) -> str:
        where = f"port {self.port}, priority {self.priority}"
        return f"{self.step.name} ({where}) in cycle {self.cycle} at {self.now_ns} ns"


class Moment(NamedTuple):
    """One cycle of the trace."""

    now_ns: int
    events: list[Event]
    #: The ports at whose receive pins a frame ends.
    ends: list[int]
    #: One bit for each port whose link is up.
    up: int
    no_buffer: bool
    is_report: bool


# Any port may have a departure in a cycle, so those have a field of their own.
_SINGLE_STEPS = [step for step in Step if step is not Step.DEPARTS]
_WORD = Struct(f"<QHHHH??{len(_SINGLE_STEPS)}s")


def read_moment(sample: Sample) -> Moment:
    fields = _WORD.unpack(sample.word.to_bytes(_WORD.size, "little"))
    now_ns, taken, departs, ends, up, no_buffer, is_report, queues = fields
    cycle = sample.cycle
    events = [
        Event(
            _SINGLE_STEPS[bit], queues[bit] // PRIORITIES, queues[bit] % PRIORITIES, cycle, now_ns
        )
        for bit in bits_of(taken)
    ]
    if departs:
        events += [Event(Step.DEPARTS, port, 0, cycle, now_ns) for port in bits_of(departs)]
        events.sort(key=lambda event: event.step.value)
    return Moment(now_ns, events, bits_of(ends), up, no_buffer, is_report)


@cache
def bits_of(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
