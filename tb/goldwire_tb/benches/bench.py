"""One row of the table that `make sim` prints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from goldwire_tb.agents import AgentKind
from goldwire_tb.launcher import Design, SimulationResult, simulate
from goldwire_tb.paths import in_checkout

_NO_LIMITS: dict[str, Any] = {"sim_limit_us": None, "wall_limit_s": None}


@dataclass(frozen=True, kw_only=True)
class Bench:
    """Some cocotb tests of `module`, run once in each of `configs` on `design(config)`."""

    name: str
    design: Callable[[str], Design]
    module: str
    tests: str
    configs: Sequence[str] = ("small", "fast")
    agents: AgentKind = AgentKind.BATCHED
    settings: Mapping[str, Any] = field(default_factory=dict)
    plusargs: Sequence[str] = ()
    #: A soak has no time limits, and runs only when it is asked for by its whole name.
    is_soak: bool = False

    def run(self, config: str, *, seed: int, waves: bool = False) -> SimulationResult:
        """Run from random register values. Tests find "config" and "agents" in their settings."""
        if in_checkout():
            repeat = f"make sim TEST={self.name} CONFIG={config} SEED={seed}"
        else:
            repeat = f"python -m goldwire_tb.sim --test {self.name} --config {config} --seed {seed}"
        return simulate(
            self.design(config),
            self.module,
            tests=self.tests,
            name=f"{self.name}-{config}-seed{seed}",
            seed=seed,
            settings={**self.settings, "config": config, "agents": self.agents},
            plusargs=self.plusargs,
            waves=waves,
            random_start=True,
            repeat_command=repeat,
            **(_NO_LIMITS if self.is_soak else {}),
        )
