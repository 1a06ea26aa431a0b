"""`goldwire flow --rtl`: runs rules and frames through the `fast` RTL, with the scoreboard on.

The simulator is another process, so the frames go to it, and come back, in files.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from goldwire.driver.flow import check_rule

from goldwire.errors import InputError
from goldwire.flow import Console, Counts, DropReason, Emitted, FlowError, Pipeline, Rule
from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import SimulationFailed, build, configuration, simulate

RULES_FILE = "rules.txt"
INPUT_FILE = "in.pickle"
OUTPUT_FILE = "out.pickle"
TOTALS_FILE = "totals.pickle"
REFUSAL_FILE = "refusal.txt"

_CONFIG = "fast"
# The environment notices a stuck pipeline, so a long capture needs no other limit.
_SIM_LIMIT_US = 10**9
_WALL_LIMIT_S = 10**6


def replay(
    rules: str,
    source: str,
    frames: Iterable[tuple[int, int, bytes]],
    write: Callable[[Emitted, int], None],
    *,
    note: Callable[[str], None],
) -> tuple[list[Counts], dict[DropReason, int]]:
    """Send (time, port, bytes) in order, `write` what the RTL sends, and return its counters."""
    _refuse_what_the_rtl_lacks(rules, source)
    with tempfile.TemporaryDirectory(prefix="goldwire-flow-") as name:
        job = Path(name)
        (job / RULES_FILE).write_text(rules, encoding="utf-8")
        count = _dump(job / INPUT_FILE, frames)
        design = flow_design(_CONFIG)
        note("building the RTL with Verilator; only the first time takes minutes")
        build(design)
        note(f"simulating {count} frames")
        try:
            simulate(
                design,
                "goldwire_tb.flow.replay_bench",
                name="goldwire-flow",
                settings={"job": str(job)},
                sim_limit_us=_SIM_LIMIT_US,
                wall_limit_s=_WALL_LIMIT_S,
            )
        except SimulationFailed as failure:
            if (job / REFUSAL_FILE).exists():
                refusal = (job / REFUSAL_FILE).read_text(encoding="utf-8")
                raise InputError(f"{source}: {refusal}") from failure
            raise
        for emitted, time_ns in load(job / OUTPUT_FILE):
            write(emitted, time_ns)
        hits, drops = load(job / TOTALS_FILE)
        return hits, drops


def refusal(error: FlowError, rule: Rule | None = None) -> str:
    place = f"{rule.name}: the RTL refuses this rule" if rule else "the RTL refuses a setting"
    return f"{place}, which runs without --rtl: {error}"


def load(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def _dump(path: Path, objects: Iterable[object]) -> int:
    count = 0
    with path.open("wb") as file:
        for item in objects:
            pickle.dump(item, file)
            count += 1
    return count


def _refuse_what_the_rtl_lacks(rules: str, source: str) -> None:
    """Most refusals need no simulator, and so need not wait for a build."""
    pipeline = Pipeline()
    Console(pipeline).run(rules, source=source)
    parameters = configuration("gw_flow", _CONFIG)
    for rule in pipeline.rules:
        try:
            check_rule(rule, parameters)
        except FlowError as error:
            raise InputError(f"{source}: {refusal(error, rule)}") from error
