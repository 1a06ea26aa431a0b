"""Every trial so far, in a file, so that an interrupted run goes on where it stopped."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from tools.mutants.trial import Trial, Verdict


class Kill(NamedTuple):
    killer: str
    reason: str


class Journal:
    """It ignores the trials of tests that are not among `fingerprints`, or have changed."""

    def __init__(self, path: Path, fingerprints: Mapping[str, str]) -> None:
        #: By test, its run with no mutant on.
        self.clean: dict[str, Trial] = {}
        self.kills: dict[int, Kill] = {}
        #: By test, the mutants that it did not kill.
        self.missed: dict[str, set[int]] = {killer: set() for killer in fingerprints}
        self.seconds = 0.0
        self._path = path
        self._fingerprints = fingerprints
        self._lock = Lock()
        path.touch()
        for line in path.read_text().splitlines():
            with suppress(json.JSONDecodeError):  # an interrupt may have cut the line short
                entry = json.loads(line)
                if fingerprints.get(entry["killer"]) == entry["fingerprint"]:
                    self._learn(entry["killer"], entry["mutants"], Trial(**entry["trial"]))

    def add(self, killer: str, mutants: Sequence[int], trial: Trial) -> None:
        entry = {
            "killer": killer,
            "fingerprint": self._fingerprints[killer],
            "mutants": mutants,
            "trial": asdict(trial),
        }
        with self._lock, self._path.open("a") as file:
            file.write("\n" + json.dumps(entry))
            self._learn(killer, mutants, trial)

    def _learn(self, killer: str, mutants: Sequence[int], trial: Trial) -> None:
        self.seconds += trial.seconds
        if trial.verdict == Verdict.PASSED and not mutants:
            self.clean[killer] = trial
        elif trial.verdict == Verdict.PASSED:
            self.missed[killer].update(mutants)
        elif trial.verdict == Verdict.FAILED and len(mutants) == 1:
            self.kills.setdefault(mutants[0], Kill(killer, trial.reason))
