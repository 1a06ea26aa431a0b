"""The driver on the simulated pipeline."""

import pytest

from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import configuration, simulate


@pytest.mark.rtl
@pytest.mark.parametrize(
    ("config", "flows", "tests", "count"),
    [("small", 275, ".", 8), ("fast", 500, "NoFlow|Meters|Sample|Ports", 4)],
    ids=["small", "fast"],
)
def test_the_driver_runs_the_rtl(config, flows, tests, count):
    settings = {"flows": flows, "meters": configuration("gw_flow", config)["Meters"]}
    result = simulate(
        flow_design(config),
        "tests.flow_driver.device_bench",
        tests=tests,
        settings=settings,
        random_start=True,
    )
    assert len(result.tests) == count
