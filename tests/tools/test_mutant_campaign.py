from pathlib import Path

import pytest

from goldwire.errors import GoldwireError
from tools.mutants.campaign import Campaign
from tools.mutants.journal import Journal
from tools.mutants.mutant import Form, Kind, Mutant
from tools.mutants.report import print_score
from tools.mutants.trial import Trial, Verdict

MUTANTS = range(40)
KILLS = {"quick": set(range(20)), "idle": set(), "other": {20}, "thorough": {3, 21, 30, 38}}
KILLABLE = set().union(*KILLS.values())


class Tests:
    """Each test sees every mutant but the last, and takes longer than the one before."""

    __test__ = False

    def __init__(self, verdict=None, stop_after=None):
        self.runs = []
        self.verdict = verdict or self.fails_if_it_kills
        self.stop_after = stop_after

    @staticmethod
    def fails_if_it_kills(killer, mutants):
        return Verdict.FAILED if KILLS[killer] & set(mutants) else Verdict.PASSED

    def __call__(self, killer, mutants, _cpu_limit_s):
        if len(self.runs) == self.stop_after:
            raise KeyboardInterrupt
        self.runs.append((killer, tuple(mutants)))
        return Trial(
            self.verdict(killer, mutants), "why", 10 ** [*KILLS].index(killer), [*range(39)]
        )


@pytest.fixture
def campaign(tmp_path):
    def run(tests, **fingerprints):
        journal = Journal(tmp_path / "trials", dict.fromkeys(KILLS, "same") | fingerprints)
        blocks = dict.fromkeys(MUTANTS, "rtl")
        Campaign(MUTANTS, blocks, list(KILLS), journal, tests, print).run(jobs=1)
        return journal

    return run


def test_every_mutant_that_a_test_can_kill_dies_and_no_other(campaign):
    kills = campaign(Tests()).kills
    assert set(kills) == KILLABLE
    assert all(mutant in KILLS[kill.killer] for mutant, kill in kills.items())


def test_no_run_is_spent_on_the_dead_or_the_unseen_and_survivors_share_theirs(campaign):
    tests = Tests()
    campaign(tests)
    assert [run for run in tests.runs if 3 in run[1] or 39 in run[1]] == [("quick", (3,))]
    assert len(tests.runs) < 2.5 * len(MUTANTS)


def test_mutants_that_fail_only_together_are_not_killed(campaign):
    tests = Tests(lambda _, mutants: Verdict.FAILED if len(mutants) > 1 else Verdict.PASSED)
    assert not campaign(tests).kills


def test_a_failure_of_the_tools_is_no_kill_and_the_next_run_tries_again(campaign):
    assert not campaign(Tests(lambda _, on: Verdict.BROKEN if on else Verdict.PASSED)).kills
    assert set(campaign(Tests()).kills) == KILLABLE


def test_a_test_that_fails_with_no_mutant_on_stops_the_run(campaign):
    with pytest.raises(GoldwireError, match="quick fails with no mutant on: why"):
        campaign(Tests(lambda *_: Verdict.FAILED))


def test_an_interrupted_run_goes_on_where_it_stopped(campaign, tmp_path):
    before, after, again = Tests(stop_after=30), Tests(), Tests()
    with pytest.raises(KeyboardInterrupt):
        campaign(before)
    with Path(tmp_path / "trials").open("a") as journal:
        journal.write('\n{"killer": "qui')
    assert set(campaign(after).kills) == set(campaign(again).kills) == KILLABLE
    assert not set(before.runs) & set(after.runs)
    assert not again.runs


def test_a_changed_test_has_to_earn_its_kills_again(campaign):
    campaign(Tests())
    weakened = Tests(lambda *_: Verdict.PASSED)
    assert set(campaign(weakened, other="changed").kills) == KILLABLE - KILLS["other"]
    assert weakened.runs[0] == ("other", ())


@pytest.mark.parametrize(
    ("drawn", "killed", "holds"), [(150, 135, True), (150, 134, False), (149, 149, False)]
)
def test_the_score_needs_enough_mutants_and_nine_in_ten_killed(drawn, killed, holds, capsys):
    mutant = Mutant("hca/gw_hca.sv", (0, 1), Kind.OPERATOR, Form.EXPRESSION, "")
    assert print_score(dict.fromkeys(range(drawn), mutant), range(killed)) == holds
    assert ("MISSED" not in capsys.readouterr().out) == holds
