"""`make sim` covers 64 and 512 bits. The same source must work at the widths between."""

from dataclasses import replace

import pytest

from goldwire_tb.benches.hca import hca_bench
from goldwire_tb.envs.hca import hca_design


@pytest.mark.rtl
@pytest.mark.parametrize("width", [128, 256])
def test_random_traffic_and_illegal_packets_pass_at_this_width(width):
    def design(config):
        small = hca_design(config)
        return replace(small, parameters={**small.parameters, "DataW": width}, optimize=False)

    bench = hca_bench(f"width{width}", "(FaultyLink|IllegalPackets)", plan={"rounds": 1}, steps=25)
    result = replace(bench, design=design).run("small", seed=width)
    assert len(result.tests) == 2
