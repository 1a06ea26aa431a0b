"""The testbench's frames per CPU second on the `fast` RTL, against cocotbext-axi and bare C++.

Arguments pick cases by name.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.verdict import report
from goldwire_tb.agents import AgentKind, agent_sources
from goldwire_tb.envs.hca import hca_design
from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import Design, SimulationFailed, simulate
from goldwire_tb.launcher.build import build_program

ROUNDS = 4  # of which the fastest counts
SECONDS_FILE, SCRIPT_FILE = "seconds.json", "script.bin"
_SHARE_AIM = 1 / 3
_BARE = Path(__file__).with_name("bare_harness")


class Top(NamedTuple):
    test: str
    design: Callable[[str], Design]
    #: What Python drives, besides the clock and the agents.
    inputs: tuple[str, ...]


class Case(NamedTuple):
    name: str
    top: Top
    length: int
    frames: int
    speedup_target: int
    opcode: str = ""


_HCA = Top("Hca", hca_design, ("rst_i", "tick_limit_i"))
_PIPELINE = Top("Pipeline", flow_design, ("rst_i", "link_up_i"))

CASES = [
    # A RoCEv2 frame's length is two more than a multiple of four.
    Case("HCA, SENDs of 62 bytes", _HCA, 62, frames=512, speedup_target=5, opcode="SEND_ONLY"),
    Case("HCA, WRITEs of 78 bytes", _HCA, 78, frames=1536, speedup_target=5, opcode="WRITE_ONLY"),
    Case(
        "HCA, WRITEs of 1,498 bytes", _HCA, 1498, frames=256, speedup_target=15, opcode="WRITE_ONLY"
    ),
    Case("Pipeline, 60 bytes", _PIPELINE, 60, frames=2048, speedup_target=5),
    Case("Pipeline, 1,500 bytes", _PIPELINE, 1500, frames=128, speedup_target=15),
]


def _simulate(case: Case, agents: AgentKind, *, record: bool = False) -> Path:
    settings = {"length": case.length, "frames": case.frames, "opcode": case.opcode}
    return simulate(
        case.top.design("fast"),
        "benchmarks.testbench_tests",
        tests=rf"\.{case.top.test}$",
        name=f"bench {case.name} {'recorded' if record else agents}",
        settings={**settings, "inputs": case.top.inputs, "agents": agents, "record": record},
        random_start=True,
        repeat_command="make bench TEST=testbench",
    ).folder


def _rate_under_cocotb(case: Case, agents: AgentKind) -> float:
    seconds: list[float] = json.loads((_simulate(case, agents) / SECONDS_FILE).read_text())
    return case.frames / min(seconds)


def _build_bare(top: Top) -> Path:
    design = top.design("fast")
    sources = [source for source in design.sources if source.suffix != ".vlt"]
    sources = [_BARE.with_suffix(".vlt"), *sources, _BARE.with_suffix(".cpp")]
    headers = ["-CFLAGS", f"-I{agent_sources()[0].parent}"]
    return build_program(replace(design, sources=sources), headers, public=top.inputs)


def _bare_rate(case: Case) -> float:
    script = _simulate(case, AgentKind.BATCHED, record=True) / SCRIPT_FILE
    played = subprocess.run([_build_bare(case.top), script], capture_output=True, text=True)
    if played.returncode != 0:
        raise SimulationFailed((played.stderr or played.stdout).strip(), script)
    return case.frames / min(map(float, played.stdout.split()))


def measure(case: Case) -> bool:
    """Print the case's figures beside their targets, and say whether they hold."""
    target = f"{case.speedup_target} x or more"
    try:
        bare = _bare_rate(case)
        batched = _rate_under_cocotb(case, AgentKind.BATCHED)
        cocotbext = _rate_under_cocotb(case, AgentKind.PINS)
    except SimulationFailed as failure:
        print(failure, file=sys.stderr)
        return report(case.name, "failed", target, holds=False)
    print(
        f"{case.name}, frames per CPU second: {batched:,.0f} batched, "
        f"{cocotbext:,.0f} under cocotbext-axi, {bare:,.0f} in bare C++"
    )
    speedup = batched / cocotbext
    holds = speedup >= case.speedup_target
    report("  against cocotbext-axi", f"{speedup:.1f} x", target, holds)
    print(f"{'  share of bare C++':<46}{batched / bare:>12.0%}   aim    {_SHARE_AIM:.0%} or more")
    return holds


def main() -> None:
    chosen = [case for case in CASES if all(part in case.name for part in sys.argv[1:])]
    if not chosen:
        sys.exit(f"no case's name contains {' and '.join(sys.argv[1:])}")
    print("building the fast HCA and pipeline twice each, unless they are cached", file=sys.stderr)
    verdicts = [measure(case) for case in chosen]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
