import pytest

from goldwire_tb.flow.design import flow_design
from goldwire_tb.launcher import simulate


@pytest.mark.rtl
def test_frames_that_are_wrong_in_one_byte_fare_as_in_the_model():
    simulate(flow_design("small"), "tests.flow.near_miss_bench", random_start=True)
