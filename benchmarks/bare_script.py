"""Inside the simulator: records a run of the batched agents as a script for bare_harness.cpp.

A line is a verb, four numbers and the length of the bytes that follow the line. The verbs are the
agents' C++ functions, and these:

    set VALUE      and the signal's path
    run CYCLE      and what the agents must have logged by then
    begin, end     around each stretch to time
"""

import ctypes
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from goldwire_tb.agents import Harness

_QUERIES = ("pending", "memory_read")
_NUMBERS = 4


class ScriptRecorder:
    """Stands between the agents and their C++. Make it before any agent."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._library = harness.native.library
        harness.native.library = self  # type: ignore[assignment]
        self._script = bytearray()
        self._values: dict[Any, int | None] = {}

    def watch(self, signals: Iterable[Any]) -> None:
        """Name the signals, other than the clock, that Python drives."""
        self._values = dict.fromkeys(signals)

    def add(self, verb: str, numbers: Iterable[int] = (), data: bytes = b"") -> None:
        padded = [*numbers, *[0] * _NUMBERS][:_NUMBERS]
        line = " ".join([verb, *(f"{number:d}" for number in padded), f"{len(data)}\n"])
        self._script += line.encode() + data

    def save(self, path: Path) -> None:
        path.write_bytes(self._script)

    def gw_tb_drain(self, size: ctypes.c_uint64) -> int:
        """Python drains whenever it wakes, so each signal has held its value since the last."""
        for signal, old in self._values.items():
            if (value := int(signal.value)) != old:
                self._values[signal] = value
                self.add("set", [value], signal._path.encode())
        log: int = self._library.gw_tb_drain(size)
        self.add("run", [self._harness.cycle], ctypes.string_at(log, size.value))
        return log

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(self._library, name)
        verb = name.removeprefix("gw_tb_")
        if verb in _QUERIES:
            return function

        def record(*arguments: Any) -> Any:
            numbers = [each for each in arguments if not isinstance(each, bytes)]
            data = b"".join(each for each in arguments if isinstance(each, bytes))
            self.add(verb, numbers, data)
            return function(*arguments)

        return record
