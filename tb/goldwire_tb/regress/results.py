"""The results of a regression's runs, and the file that keeps them."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from goldwire.errors import InputError
from goldwire_tb.benches.bench import repeat_command
from goldwire_tb.coverage import Hits

FORMAT_VERSION = 1
_HEADER_KEY = "goldwire_regression"
_TEST_CLASS = re.compile(r"^[\w.\[\]/=-]+: (?=\w+: |hung)")
_ADDRESS = r"[0-9a-f]+(?:::?[0-9a-f]+){2,}"
_NUMBER = re.compile(rf"\b(?:{_ADDRESS}|0x[0-9a-f]+(?: \(\d+\))?|\d+(?:[.,]\d+)*)")


class Run(NamedTuple):
    test: str
    config: str
    seed: int

    def __str__(self) -> str:
        return f"{self.test}-{self.config}-seed{self.seed}"

    @property
    def command(self) -> str:
        return repeat_command(*self)


@dataclass(frozen=True)
class Result:
    run: Run
    #: A digest of the RTL, the model and the testbench.
    sources: str
    failure: str | None = None
    frames: int = 0
    seconds: float = 0.0
    #: The functional coverage of a run that passed.
    hits: Hits = field(default_factory=dict)

    @property
    def signature(self) -> str:
        """The failure's first line, without what differs from seed to seed and test to test."""
        first_line = (self.failure or "").partition("\n")[0]
        return _NUMBER.sub("N", _TEST_CLASS.sub("", first_line))


class ResultFile:
    """One JSON object on each line. Lines are only added, so a kill loses the last at most."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists() or path.stat().st_size == 0:
            self._append({_HEADER_KEY: FORMAT_VERSION})
        content = path.read_bytes()
        lines = content.split(b"\n")
        self._check_header(lines[0])
        self.results = [self._parse(line, number) for number, line in enumerate(lines[1:-1], 2)]
        if cut_off := lines[-1]:
            os.truncate(path, len(content) - len(cut_off))

    def add(self, result: Result) -> None:
        values = asdict(result)
        self._append({**values.pop("run")._asdict(), **values})
        self.results.append(result)

    def _append(self, values: dict[str, Any]) -> None:
        with self.path.open("a") as file:
            file.write(json.dumps(values) + "\n")

    def _check_header(self, line: bytes) -> None:
        try:
            version = int(json.loads(line)[_HEADER_KEY])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.path}: not the results of a regression") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path}: format {version} needs a later Goldwire")

    def _parse(self, line: bytes, number: int) -> Result:
        try:
            values = json.loads(line)
            run = Run(str(values["test"]), str(values["config"]), int(values["seed"]))
            failure = None if values["failure"] is None else str(values["failure"])
            frames, seconds = int(values["frames"]), float(values["seconds"])
            hits = {
                point: {name: int(count) for name, count in counts.items()}
                for point, counts in values.get("hits", {}).items()
            }
            return Result(run, str(values["sources"]), failure, frames, seconds, hits)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{self.path}, line {number}: not a result; delete it") from None
