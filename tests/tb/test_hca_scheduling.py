"""Fairness and order in the HCA's RTL under load."""

import pytest

from goldwire_tb.envs.hca import hca_design
from goldwire_tb.launcher import simulate

pytestmark = pytest.mark.rtl


def run(tests, config):
    design, module = hca_design(config), "tests.tb.scheduling_bench"
    return simulate(design, module, tests=tests, settings={"config": config}, random_start=True)


@pytest.mark.parametrize("config", ["small", "fast"])
def test_busy_stalled_or_failed_qp_holds_up_no_other(config):
    assert len(run(r"\w+UpNoOtherQp", config).tests) == 4


def test_long_wait_for_a_turn_never_sends_a_wqe_out_of_its_order():
    assert run("RetiredBindIsNotFetchedAgain", "small").frames_compared > 0


def test_no_write_lands_in_a_window_after_its_invalidation_completes():
    assert run("InvalidationWaitsForAcceptedWrites", "small").frames_compared > 0


@pytest.mark.parametrize("config", ["small", "fast"])
def test_command_waits_for_the_errors_of_earlier_completions(config):
    assert len(run("LostCompletionsSpareTheNextUser", config).tests) == 1
