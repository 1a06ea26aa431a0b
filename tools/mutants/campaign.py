"""Decides which tests to run on which mutants, so that the score costs as few runs as it can."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from goldwire.errors import GoldwireError
from tools.mutants.journal import Journal
from tools.mutants.trial import Trial, Verdict

#: Runs the test of that name with those mutants on, within a limit of CPU seconds.
Runner = Callable[[str, Sequence[int], float | None], Trial]

_Item = TypeVar("_Item")
_HANG_FACTOR, _HANG_MARGIN_S = 3, 10
_TRIES_ALONE = 2
#: About what a trial takes that fails.
_START_S = 2


class Campaign:
    """`blocks` has the block, such as `hca`, of each of `mutants`, and of others to learn from."""

    def __init__(
        self,
        mutants: Sequence[int],
        blocks: Mapping[int, str],
        killers: Sequence[str],
        journal: Journal,
        runner: Runner,
        progress: Callable[[str], None],
    ) -> None:
        # The tests and mutants of trials that the tools spoilt. The next run tries them again.
        self._spoilt: set[tuple[str, int]] = set()
        self._mutants = mutants
        self._blocks = blocks
        self._killers = killers
        self._journal = journal
        self._runner = runner
        self._progress = progress

    def run(self, jobs: int) -> None:
        _for_each(self._survey, self._killers, jobs)
        _for_each(self._try_alone, self._mutants, jobs)
        _for_each(self._sweep, sorted(self._killers, key=self._seconds), jobs)

    def _survey(self, killer: str) -> None:
        """Show that the test passes on the woven RTL, and learn which mutants it can see."""
        if killer in self._journal.clean:
            return
        trial = self._runner(killer, [], None)
        if trial.verdict != Verdict.PASSED:
            raise GoldwireError(f"{killer} fails with no mutant on: {trial.reason}")
        self._journal.add(killer, [], trial)
        self._progress(f"{killer} passes with no mutant on, in {trial.seconds:.0f} s")

    def _try_alone(self, mutant: int) -> None:
        """Most mutants die in the first test that suits them, and soon after its start."""
        while sum(mutant in missed for missed in self._journal.missed.values()) < _TRIES_ALONE:
            untried = [killer for killer in self._killers if self._is_open(killer, mutant)]
            if not untried:
                return
            self._try(max(untried, key=lambda killer: self._promise(killer, mutant)), [mutant])

    def _sweep(self, killer: str) -> None:
        """Most others pass most tests, which one run can show for all of them together."""
        while suspects := [mutant for mutant in self._mutants if self._is_open(killer, mutant)]:
            trial = self._try(killer, suspects)
            if trial.verdict == Verdict.FAILED and len(suspects) > 1:
                self._find_culprit(killer, _that_mattered(suspects, trial))

    def _find_culprit(self, killer: str, suspects: list[int]) -> None:
        """Halve a group that fails. Only a failure with one mutant on is a kill."""
        while suspects:
            half = suspects[: max(1, len(suspects) // 2)]
            trial = self._try(killer, half)
            if trial.verdict != Verdict.FAILED:
                suspects = suspects[len(half) :]
            elif len(half) == 1:
                return
            else:
                suspects = _that_mattered(half, trial)

    def _try(self, killer: str, mutants: Sequence[int]) -> Trial:
        limit_s = _HANG_FACTOR * self._seconds(killer) + _HANG_MARGIN_S
        trial = self._runner(killer, mutants, limit_s)
        if trial.verdict == Verdict.FAILED and not _that_mattered(mutants, trial):
            reason = f"it failed before a mutant had changed anything: {trial.reason}"
            trial = replace(trial, verdict=Verdict.BROKEN, reason=reason)
        self._journal.add(killer, mutants, trial)
        if trial.verdict == Verdict.BROKEN:
            self._spoilt.update((killer, mutant) for mutant in mutants)
            self._progress(f"{killer} gave no verdict: {trial.reason}")
        elif trial.verdict == Verdict.FAILED and len(mutants) == 1:
            killed = sum(mutant in self._journal.kills for mutant in self._mutants)
            self._progress(f"{killed} of {len(self._mutants)} killed, the last by {killer}")
        return trial

    def _is_open(self, killer: str, mutant: int) -> bool:
        return (
            mutant not in self._journal.kills
            and mutant in self._journal.clean[killer].mattered
            and mutant not in self._journal.missed[killer]
            and (killer, mutant) not in self._spoilt
        )

    def _promise(self, killer: str, mutant: int) -> float:
        """Kills to expect for each second, from how the test has done in the mutant's block."""
        near = {each for each, block in self._blocks.items() if block == self._blocks[mutant]}
        seen = len(near.intersection(self._journal.clean[killer].mattered)) / len(near)
        kills = self._journal.kills
        hits = sum(each in kills and kills[each].killer == killer for each in near)
        misses = len(near & self._journal.missed[killer])
        # A test that leaves part of a block untouched is likely to check little of the rest.
        chance = (hits + seen**4) / (hits + misses + 1.5)
        return float(chance / (_START_S + (1 - chance) * self._seconds(killer)))

    def _seconds(self, killer: str) -> float:
        return self._journal.clean[killer].seconds


def _that_mattered(mutants: Sequence[int], trial: Trial) -> list[int]:
    return [mutant for mutant in mutants if mutant in trial.mattered]


def _for_each(action: Callable[[_Item], None], items: Iterable[_Item], jobs: int) -> None:
    pool = ThreadPoolExecutor(jobs)
    try:
        list(pool.map(action, items))
    finally:
        pool.shutdown(cancel_futures=True)
