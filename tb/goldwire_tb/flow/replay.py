"""`goldwire flow --rtl`: runs rules and frames through the `fast` RTL, with the scoreboard on.

The simulator is another process, so the frames go to it, and come back, in files.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from goldwire.driver.flow import RuleChecker
from goldwire.errors import InputError
from goldwire.flow import Console, Counts, DropReason, Emitted, FlowError, Meter, Pipeline
from goldwire.flow.rule import all_actions
from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import build, configuration, simulate

RULES_FILE = "rules.txt"
INPUT_FILE = "in.pickle"
OUTPUT_FILE = "out.pickle"
TOTALS_FILE = "totals.pickle"

_CONFIG = "fast"
_NO_CAPTURE_TIME = "a meter needs the capture's time, and the simulation sends frames back to back"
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
        simulate(
            design,
            "goldwire_tb.flow.replay_bench",
            name="goldwire-flow",
            settings={"job": str(job)},
            sim_limit_us=_SIM_LIMIT_US,
            wall_limit_s=_WALL_LIMIT_S,
        )
        for emitted, time_ns in load(job / OUTPUT_FILE):
            write(emitted, time_ns)
        hits, drops = load(job / TOTALS_FILE)
        return hits, drops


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
    """A refusal needs no simulator, and so need not wait for a build."""
    pipeline = Pipeline()
    Console(pipeline).run(rules, source=source)
    rates = [pipeline.port_config(port).rate for port in range(pipeline.settings.ports)]
    if pipeline.settings.default_rate or any(rates):
        raise InputError(f"{source}: 'set port-rate' runs only without --rtl: {_NO_CAPTURE_TIME}")
    checker = RuleChecker(configuration("gw_flow", _CONFIG))
    for rule in pipeline.rules:
        place = f"{source}: {rule.name}: this rule runs only without --rtl"
        if any(isinstance(action, Meter) for action in all_actions(rule.actions)):
            raise InputError(f"{place}: {_NO_CAPTURE_TIME}")
        try:
            checker.create(rule)
        except FlowError as error:
            raise InputError(f"{place}: {error}") from error
