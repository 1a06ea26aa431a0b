"""What the launcher tells a test inside the simulator, and what the test tells it back."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from goldwire.errors import GoldwireError

_VARIABLE = "GOLDWIRE_RUN_CONTEXT"
_COUNTS_FILE = "frames_compared.txt"


@dataclass(frozen=True)
class RunContext:
    """One run of the simulator. Files that a test leaves belong in `folder`."""

    module: str
    seed: int
    repeat_command: str
    folder: Path
    sim_limit_us: float | None
    settings: dict[str, Any]

    @classmethod
    def current(cls) -> "RunContext":
        """The context of the simulation that this process is."""
        if _VARIABLE not in os.environ:
            raise GoldwireError("this code runs only in a simulator that `simulate` started")
        values = json.loads(Path(os.environ[_VARIABLE]).read_text())
        return cls(**{**values, "folder": Path(values["folder"])})

    def export(self) -> dict[str, str]:
        """Save the context, and return the environment that lets a simulator find it."""
        path = self.folder / "context.json"
        path.write_text(json.dumps(asdict(self), default=str, indent=2))
        return {_VARIABLE: str(path)}

    def add_frames_compared(self, count: int) -> None:
        """Add to the total that the run's result and the summary table show."""
        with (self.folder / _COUNTS_FILE).open("a") as counts:
            print(count, file=counts)

    def frames_compared(self) -> int:
        counts = self.folder / _COUNTS_FILE
        return sum(map(int, counts.read_text().split())) if counts.exists() else 0
