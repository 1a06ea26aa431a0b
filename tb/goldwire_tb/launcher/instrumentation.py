"""Changes to every simulation that a process and its children start, for coverage and mutants."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from goldwire_tb.launcher.design import Design
from goldwire_tb.paths import cache_root

_VARIABLE = "GOLDWIRE_INSTRUMENTATION"


@dataclass(frozen=True, kw_only=True)
class Instrumentation:
    """It travels in the environment, so tests and nested simulators need know nothing of it."""

    #: The folder that takes the runs' folders, in place of the usual one.
    runs: str | None = None
    verilator_flags: Sequence[str] = ()
    plusargs: Sequence[str] = ()
    #: Files to compile in place of others, both by their absolute paths.
    substitutes: Mapping[str, str] = field(default_factory=dict)
    #: What a design needs ahead of its own sources if any of them has a substitute.
    preamble: Sequence[str] = ()

    @classmethod
    def current(cls) -> "Instrumentation":
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))

    def environment(self) -> dict[str, str]:
        return {_VARIABLE: json.dumps(asdict(self))}

    def runs_folder(self) -> Path:
        return Path(self.runs) if self.runs else cache_root() / "runs"

    def apply(self, design: Design) -> Design:
        own = [str(source.resolve()) for source in design.sources]
        sources = [self.substitutes.get(source, source) for source in own]
        if sources != own:
            design = replace(design, sources=[Path(each) for each in (*self.preamble, *sources)])
        return replace(design, verilator_flags=(*design.verilator_flags, *self.verilator_flags))
