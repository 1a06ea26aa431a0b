"""Reset values and access rules, on the model and on the RTL."""

import pytest

from goldwire_tb.envs.hca import hca_design
from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import simulate
from tests.regs.register_model import describe
from tools import CHECKOUT
from tools.regs.block import load_blocks


@pytest.mark.rtl
@pytest.mark.parametrize(
    ("name", "design", "tests", "count"),
    [("hca", hca_design, "Hca", 3), ("flow", flow_design, "Flow", 2)],
    ids=["hca", "flow"],
)
def test_registers_reset_and_obey_their_access_rules(name, design, tests, count):
    (block,) = (block for block in load_blocks(CHECKOUT / "rtl" / "regs") if block.name == name)
    settings = {"registers": describe(block.address_map)}
    result = simulate(
        design("small"),
        "tests.regs.register_bench",
        tests=tests,
        settings=settings,
        random_start=True,
    )
    assert len(result.tests) == count
