import pytest

from goldwire_tb.launcher import simulate
from goldwire_tb.switch.design import switch_design


@pytest.mark.rtl
@pytest.mark.parametrize("config", ["small", "fast"])
def test_stalled_pins_and_events_in_the_same_cycle(config):
    simulate(switch_design(config), "tests.switch.corners_bench", random_start=True)
