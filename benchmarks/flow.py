"""The flow pipeline: the model's cost against its rules, and the `fast` RTL's table and speed."""

import json
import random
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from benchmarks.flow_traffic import FIGURES_FILE, flow_rule, udp_frame
from benchmarks.verdict import report
from goldwire.driver.flow import RuleChecker
from goldwire.flow import FlowError, Output, Pipeline
from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import configuration, simulate

FEW_RULES, MANY_RULES = 100, 100_000
FRAMES_PER_ROUND = 20_000
ROUNDS = 5

SCALING_TARGET = 1.5
FILL_TARGET = 0.90
BEAT_RATE_TARGET = 0.98
LATENCY_TARGET = 96


def model_microseconds() -> list[float]:
    """CPU time per frame with few and with many rules. They take turns, and keep their best."""
    works = []
    for rules in (FEW_RULES, MANY_RULES):
        pipeline = Pipeline()
        for flow in range(rules):
            pipeline.create(flow_rule(flow, [Output(1)]))
        flows = random.Random(1).choices(range(rules), k=FRAMES_PER_ROUND)
        works.append((pipeline, [udp_frame(flow, 64) for flow in flows]))
    rounds = [[_microseconds(*work) for work in works] for _ in range(ROUNDS)]
    return [min(column) for column in zip(*rounds, strict=True)]


def _microseconds(pipeline: Pipeline, frames: list[bytes]) -> float:
    started = time.process_time()
    for frame in frames:
        if pipeline.process(0, frame).emitted[0].port != 1:
            sys.exit("a frame missed its rule")
    return (time.process_time() - started) / len(frames) * 1e6


def table_fill() -> float:
    """The share of the exact table that random flows fill before the first refusal."""
    parameters = configuration("gw_flow", "fast")
    checker, flows = RuleChecker(parameters), random.Random(1)
    created = 0
    with suppress(FlowError):
        while True:
            checker.create(flow_rule(flows.getrandbits(48), [Output(1)]))
            created += 1
    # Flows that find no room spill into the wildcard rules, which are not this table.
    return (created - int(parameters["WildcardRules"])) / int(parameters["ExactRules"])


def rtl_verdicts() -> Iterator[bool]:
    result = simulate(
        flow_design("fast"), "benchmarks.flow_bench", sim_limit_us=100_000, wall_limit_s=3600
    )
    for direction, figures in json.loads((result.folder / FIGURES_FILE).read_text()).items():
        latency = figures.pop("latency")
        for case, rate in figures.items():
            target = f"{BEAT_RATE_TARGET:.0%} or more"
            yield report(f"{direction}, {case}", f"{rate:.1%}", target, rate >= BEAT_RATE_TARGET)
        target = f"{LATENCY_TARGET} or fewer"
        yield report(
            f"{direction}, latency", f"{latency} cycles", target, latency <= LATENCY_TARGET
        )


def main() -> None:
    print(f"creating {MANY_RULES:,} rules, and timing", file=sys.stderr)
    few, many = model_microseconds()
    print(f"Model, per frame: {few:.1f} us with {FEW_RULES} rules, {many:.1f} with {MANY_RULES:,}")
    scaling, fill = many / few, table_fill()
    verdicts = [
        report(
            "Model's cost, many rules against few",
            f"{scaling:.2f} x",
            f"{SCALING_TARGET} x or less",
            scaling <= SCALING_TARGET,
        ),
        report(
            "Exact table filled by random flows",
            f"{fill:.1%}",
            f"{FILL_TARGET:.0%} or more",
            fill >= FILL_TARGET,
        ),
    ]
    print("simulating the fast RTL", file=sys.stderr)
    verdicts += rtl_verdicts()
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
