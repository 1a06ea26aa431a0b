"""How reports are kept: in columns of numbers, one set for each flow and path."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from goldwire.telemetry.collector.sequences import signed_distance
from goldwire.telemetry.hop import Hop

_CLOCK_MODULUS = 1 << 64
_NO_CLOCK = _CLOCK_MODULUS - 1
_NO_VALUE = -1
#: A healthy link that is mostly idle can have a queue this deep.
_SHALLOW_BYTES = 8192
#: A clock that goes back by more than this was set back. Less is reordering.
_MAX_REORDERING_NS = 1_000_000_000

_T = TypeVar("_T")


class Egress(NamedTuple):
    """A queue of a port of a node: what the collector calls a hop."""

    node: int
    port: int
    queue: int

    def __str__(self) -> str:
        return f"node {self.node} port {self.port} queue {self.queue}"


class Step(NamedTuple):
    """One node of a path."""

    ingress_port: int
    egress: Egress


class Path(NamedTuple):
    steps: tuple[Step, ...]
    #: False if a hop or MTU limit kept a node from adding its record.
    is_complete: bool


class Reading(NamedTuple):
    """The numbers of one hop record, and when its report was captured."""

    time_ns: int
    latency_ns: int | None
    queue_bytes: int | None
    utilisation: int | None
    clock_ns: int | None

    @property
    def is_shallow(self) -> bool:
        return (self.queue_bytes or 0) <= _SHALLOW_BYTES


class Track:
    """The reports that one node sent about one flow on one path."""

    def __init__(self, reporter: int, path: Path) -> None:
        self.reporter = reporter
        self.path = path
        self.frames = array("q")
        self.times = array("d")
        self.positions: list[int] = []
        self._values = [array("q") for _ in path.steps]
        self._clocks = [array("Q") for _ in path.steps]

    def __len__(self) -> int:
        return len(self.frames)

    def add(self, frame: int, time_ns: int, position: int, hops: Sequence[Hop]) -> None:
        self.frames.append(frame)
        self.times.append(time_ns)
        self.positions.append(position)
        for hop, values, clocks in zip(hops, self._values, self._clocks, strict=True):
            measured = _latency(hop), hop.queue_bytes, hop.utilisation
            values.extend([_NO_VALUE if value is None else value for value in measured])
            clocks.append(_NO_CLOCK if hop.ingress_ns is None else hop.ingress_ns)

    def readings(self, index: int) -> Iterator[Reading]:
        """Yield what one step of the path recorded, report by report."""
        values = (None if value == _NO_VALUE else value for value in self._values[index])
        for time_ns, clock in zip(self.times, self._clocks[index], strict=True):
            clock_ns = None if clock == _NO_CLOCK else clock
            yield Reading(int(time_ns), next(values), next(values), next(values), clock_ns)


def _latency(hop: Hop) -> int | None:
    if hop.latency_ns is not None or hop.ingress_ns is None or hop.egress_ns is None:
        return hop.latency_ns
    elapsed = signed_distance(hop.egress_ns, hop.ingress_ns, _CLOCK_MODULUS)
    return elapsed if elapsed >= 0 else None


def unwrapped(clock_ns: int, origin_ns: int) -> int:
    return signed_distance(clock_ns, origin_ns, _CLOCK_MODULUS)


def by_clock(items: Iterable[tuple[int | None, _T]]) -> list[_T]:
    """Take items that are roughly in order, each with a time on one clock, and finish the job."""
    ordered: list[_T] = []
    run: list[tuple[int, _T]] = []
    elapsed, last = 0, None

    def end_run() -> None:
        ordered.extend(item for _, item in sorted(run, key=lambda entry: entry[0]))
        run.clear()

    for clock_ns, item in items:
        if clock_ns is not None:
            step = 0 if last is None else unwrapped(clock_ns, last)
            if step < -_MAX_REORDERING_NS:
                end_run()
            elapsed, last = elapsed + step, clock_ns
        run.append((elapsed, item))
    end_run()
    return ordered
