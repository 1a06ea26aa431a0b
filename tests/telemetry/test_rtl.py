from pathlib import Path

import pytest

from goldwire_tb.agents import agent_sources
from goldwire_tb.flow.design import COMPACT_CODE
from goldwire_tb.launcher import Design, simulate, source_list

pytestmark = pytest.mark.rtl

HARNESS = Path(__file__).parent / "hdl" / "ipt_harness.sv"


def design(width):
    sources = [*source_list("telemetry/telemetry.f"), *agent_sources(), HARNESS]
    return Design("ipt_harness", sources, {"DataW": width}, verilator_flags=COMPACT_CODE)


@pytest.mark.parametrize("width", [64, 512])
def test_the_blocks_do_what_the_model_does(width):
    bench = "tests.telemetry.rtl_bench"
    simulate(design(width), bench, settings={"rounds": 2}, random_start=True)
