from pathlib import Path

import pytest

from goldwire_tb.launcher import Design, simulate, source_list

pytestmark = pytest.mark.rtl


def test_the_stream_cells_ram_and_arbiter_keep_their_promises():
    sources = [*source_list("common/common.f"), Path(__file__).parent / "hdl" / "cells_harness.sv"]
    design = Design("cells_harness", sources, optimize=False)
    simulate(design, "tests.common.cells_bench", random_start=True)
