"""One row of the table that `make sim` prints."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from goldwire.errors import InputError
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

    def run(
        self, config: str, *, seed: int, waves: bool = False, wall_limit_s: float | None = None
    ) -> SimulationResult:
        """Run from random register values. Tests find "config" and "agents" in their settings."""
        limits = dict(_NO_LIMITS) if self.is_soak else {}
        if wall_limit_s is not None:
            limits["wall_limit_s"] = wall_limit_s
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
            repeat_command=repeat_command(self.name, config, seed),
            **limits,
        )


class Job(NamedTuple):
    bench: Bench
    config: str

    def __str__(self) -> str:
        return f"{self.bench.name} ({self.config})"


def repeat_command(test: str, config: str, seed: int) -> str:
    if in_checkout():
        return f"make sim TEST={test} CONFIG={config} SEED={seed}"
    return f"python -m goldwire_tb.sim --test {test} --config {config} --seed {seed}"


def select(benches: Sequence[Bench], test: str, config: str | None) -> list[Job]:
    named = [b for b in benches if test == b.name or (test in b.name and not b.is_soak)]
    if not named:
        raise InputError(f"no test's name contains {test!r}: {_listed(b.name for b in benches)}")
    jobs = [Job(bench, name) for bench in named for name in bench.configs]
    chosen = [job for job in jobs if config in (None, job.config)]
    if not chosen:
        known = _listed(job.config for job in jobs)
        raise InputError(f"no such test runs in the configuration {config!r}: {known}")
    return chosen


def _listed(names: Iterable[str]) -> str:
    return "there are " + ", ".join(dict.fromkeys(names))
