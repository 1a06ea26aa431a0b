"""The HCA's RTL behind a MAC that marks bad frames."""

import pytest

from goldwire_tb.envs.hca import hca_design
from goldwire_tb.launcher import simulate


@pytest.mark.rtl
@pytest.mark.parametrize("config", ["small", "fast"])
def test_a_marked_frame_is_a_counted_drop(config):
    result = simulate(
        hca_design(config),
        "tests.tb.mac_error_bench",
        settings={"config": config},
        random_start=True,
    )
    assert result.frames_compared == 4
