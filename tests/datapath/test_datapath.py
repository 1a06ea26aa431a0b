from pathlib import Path

import pytest

from goldwire_tb.agents import agent_sources
from goldwire_tb.launcher import Design, simulate, source_list

pytestmark = pytest.mark.rtl

SIZES = ("MaxMtu", "RxBufferBytes", "TxBufferBytes", "RxFrames", "Outstanding")
# The two ends have the sizes of `small` and `fast`. Those between have the least that is legal.
SIZES_BY_WIDTH = {
    64: (4096, 8192, 8192, 64, 16),
    128: (1024, 2048, 2048, 4, 2),
    256: (256, 512, 4096, 4, 2),
    512: (4096, 65536, 32768, 256, 128),
}


def design(width):
    harness = Path(__file__).parent / "hdl" / "datapath_harness.sv"
    sources = [*source_list("hca/datapath/datapath.f"), *agent_sources(), harness]
    parameters = {"DataW": width, **dict(zip(SIZES, SIZES_BY_WIDTH[width], strict=True))}
    return Design("datapath_harness", sources, parameters, optimize=False)


@pytest.mark.parametrize("width", SIZES_BY_WIDTH)
def test_frames_are_judged_and_scattered(width):
    simulate(design(width), "tests.datapath.receive_bench", random_start=True)


@pytest.mark.parametrize("width", SIZES_BY_WIDTH)
def test_frames_are_gathered_and_built(width):
    simulate(design(width), "tests.datapath.transmit_bench", random_start=True)


def test_the_widest_datapath_keeps_up_with_the_link():
    simulate(design(512), "tests.datapath.rate_bench", random_start=True)
