import time

import pytest

from goldwire_tb.launcher.instrumentation import Instrumentation
from goldwire_tb.paths import cache_root
from tests.tools.tally import DESIGNS, ROOT, SumKiller
from tools.mutants.batch import prepare
from tools.mutants.process import Hung, in_own_process
from tools.mutants.trial import Verdict, run_trial


class Spinner:
    def run(self):
        while True:
            pass


class Crasher:
    def run(self):
        raise MemoryError("none left")


@pytest.mark.rtl
def test_one_build_runs_clean_or_with_the_mutant_that_is_asked_for():
    batch = prepare(DESIGNS, ROOT, cache_root() / "mutants", seed=1, count=11)

    def number(words):
        (found,) = (n for n, mutant in batch.mutants.items() if words in mutant.describe(ROOT))
        return found

    def trial(*mutants):
        return run_trial(batch.instrumentation, SumKiller(), mutants, None)

    subtracts, unchecked = number("20: operator"), number("25: operator")
    clean, killed = trial(), trial(subtracts)
    assert clean.verdict == trial(unchecked).verdict == Verdict.PASSED
    assert {subtracts, unchecked} <= set(clean.mattered)
    assert killed.verdict == Verdict.FAILED and "sums_its_steps" in killed.reason


def test_a_hang_is_a_failure():
    trial = run_trial(Instrumentation(), Spinner(), [1], cpu_limit_s=1)
    assert (trial.verdict, trial.reason) == ("failed", "hung: it passed its limit of CPU time")


def test_a_process_that_only_sleeps_has_hung():
    with pytest.raises(Hung, match="all its processes slept"):
        in_own_process(time.sleep, 600, sleep_limit_s=0.2)


def test_an_error_of_the_tools_is_not():
    trial = run_trial(Instrumentation(), Crasher(), [1], cpu_limit_s=None)
    assert (trial.verdict, trial.reason) == ("broken", "MemoryError: none left")
