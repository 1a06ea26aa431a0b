"""What `goldwire flow` does: runs captures through the pipeline, and prints the counters."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from goldwire.cli.flow_input import NUMBER, Arrival, Capture, arrivals
from goldwire.cli.flow_output import OutputFolder
from goldwire.errors import InputError
from goldwire.extras import require_testbench
from goldwire.flow import Console, Counts, DropReason, Emitted, Pipeline, Rule
from goldwire.flow.explain import describe_emitted
from goldwire.flow.testpmd.text import read_rules

_CHECK_FAILED = 1

_Write = Callable[[Emitted, int], None]


class _Totals(NamedTuple):
    """The counters after a run. `hits` follows the order of `Pipeline.rules`."""

    hits: list[Counts]
    drops: Mapping[DropReason, int]


class _Chosen(NamedTuple):
    """The frame that `--explain` names."""

    port: int
    number: int

    @classmethod
    def parse(cls, text: str, captures: list[Capture]) -> Self:
        port, _, number = text.rpartition(":")
        if not (NUMBER.fullmatch(number) and NUMBER.fullmatch(port or "0")):
            raise InputError(f"--explain {text}: expected a frame number, or PORT:NUMBER")
        return cls(int(port) if port else captures[0].port, int(number))


def run_flow(
    rules: Path, given: list[str], out: Path | None, *, rtl: bool, explain: str | None
) -> None:
    pipeline = Pipeline()
    captures = [Capture.parse(argument, pipeline.settings.ports) for argument in given]
    chosen = _Chosen.parse(explain, captures) if explain is not None else None
    if out is None and (chosen is None or rtl):
        raise InputError("--out DIR is missing: name a folder for the output captures")
    text = read_rules(rules)
    console = Console(pipeline, note=_note)
    console.run(text, source=str(rules))
    if not console.rules:
        _note(f"{rules}: no rule is created, so every frame is upcalled")

    run = _ModelRun(pipeline, chosen)
    frames = run.counted(arrivals(captures, _note))
    if out is None:
        run.process(frames, lambda emitted, time_ns: None)
        return
    with OutputFolder(out, [rules, *(capture.path for capture in captures)], _note) as folder:
        if rtl:
            totals = _simulate(text, str(rules), run.explained(frames), folder.write)
        else:
            totals = run.process(frames, folder.write)
    print(f"{run.frames_in} frames in, through the {'RTL, matching the ' if rtl else ''}model")
    _print_rules(console, dict(zip(pipeline.rules, totals.hits, strict=True)))
    _print_table(
        ("Dropped", "Reason"),
        [(totals.drops[why], why.value) for why in DropReason if why in totals.drops],
    )
    _print_table(("Frames", "File"), [(n, out / name) for name, n in sorted(folder.frames.items())])


class _ModelRun:
    """Feeds the model, and prints the way of the chosen frame."""

    def __init__(self, pipeline: Pipeline, chosen: _Chosen | None) -> None:
        self.frames_in = 0
        self._pipeline = pipeline
        self._chosen = chosen

    def counted(self, frames: Iterable[Arrival]) -> Iterator[Arrival]:
        for frame in frames:
            self.frames_in += 1
            yield frame
        if self._chosen:
            port, number = self._chosen
            raise InputError(f"--explain: no frame {number} enters port {port}")

    def process(self, frames: Iterable[Arrival], write: _Write) -> _Totals:
        pipeline = self._pipeline
        for frame in frames:
            for emitted in self._take(frame):
                write(emitted, frame.time_ns)
        return _Totals([pipeline.query(rule) for rule in pipeline.rules], pipeline.drops())

    def explained(self, frames: Iterable[Arrival]) -> Iterator[Arrival]:
        """Pass frames on, and through the model too until the chosen one has come."""
        for frame in frames:
            if self._chosen:
                self._take(frame)
            yield frame

    def _take(self, frame: Arrival) -> list[Emitted]:
        if (frame.port, frame.number) != self._chosen:
            return self._pipeline.process(frame.port, frame.data, time_ns=frame.time_ns).emitted
        self._chosen = None
        print(f"Frame {frame.number} enters port {frame.port} with {len(frame.data)} bytes")
        outcome = self._pipeline.process(
            frame.port, frame.data, time_ns=frame.time_ns, explain=print
        )
        for emitted in outcome.emitted:
            print(f"sent: {describe_emitted(emitted)}")
        for reason in outcome.drops:
            print(f"dropped: {reason.value}")
        print()
        return outcome.emitted


def _simulate(text: str, source: str, frames: Iterable[Arrival], write: _Write) -> _Totals:
    require_testbench("--rtl")
    from goldwire_tb.flow.replay import replay
    from goldwire_tb.launcher import SimulationFailed

    try:
        timed = ((frame.time_ns, frame.port, frame.data) for frame in frames)
        return _Totals(*replay(text, source, timed, write, note=_note))
    except SimulationFailed as failure:
        _note(str(failure))
        sys.exit(_CHECK_FAILED)


def _note(message: str) -> None:
    print(f"goldwire: {message}", file=sys.stderr)


def _print_rules(console: Console, hits: Mapping[Rule, Counts]) -> None:
    rows = [(*hits[created.rule], created.line, created.text) for created in console.rules]
    _print_table(("Hits", "Bytes", "Line", "Rule"), rows)


def _print_table(titles: tuple[str, ...], rows: Sequence[tuple[object, ...]]) -> None:
    """Print columns of numbers, then one of text that is never wrapped, so that grep works."""
    if not rows:
        return
    cells = [[str(cell) for cell in row] for row in (titles, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(titles) - 1)]
    print()
    for *numbers, text in cells:
        print(*map(str.rjust, numbers, widths), text, sep="  ")
