import pytest

from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import configuration, simulate
from tests.flow.field_bench import untried_fields


@pytest.mark.rtl
@pytest.mark.parametrize("config", ["small", "fast"])
def test_frames_that_are_wrong_in_one_byte_fare_as_in_the_model(config):
    simulate(flow_design(config), "tests.flow.near_miss_bench", random_start=True)


@pytest.mark.rtl
@pytest.mark.parametrize("config", ["small", "fast"])
def test_every_field_matches_its_own_bits_in_every_table(config):
    settings = configuration("gw_flow", config)
    simulate(flow_design(config), "tests.flow.field_bench", settings=settings, random_start=True)


def test_no_field_of_a_header_is_left_out():
    assert {item for item, _ in untried_fields()} == {"represented_port", "port_id", "meta", "mark"}
