"""Runs jobs, each in a folder of its own, and keeps what those that passed have measured."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from goldwire_tb.coverage import PLUSARG
from goldwire_tb.launcher.instrumentation import Instrumentation
from goldwire_tb.launcher.results import read_outcomes
from tools.coverage.jobs import ROOT, Job

SETTINGS_FILE = ROOT / "pyproject.toml"

_STAMP_FILE = "passed"
_MODEL_DATA = "model.coverage"
# A variable of make's reaches the environment, where the launcher would read these.
_NOT_INHERITED = ("SEED", "WAVES")


class Store:
    def __init__(self, folder: Path, substitutes: Mapping[str, str]) -> None:
        self._folder = folder
        self._substitutes = substitutes

    def log(self, job: Job) -> Path:
        return self._folder / job.name / "job.log"

    def is_current(self, job: Job) -> bool:
        """Whether the job has passed, with these flags and on these sources."""
        stamp = self._folder / job.name / _STAMP_FILE
        return stamp.exists() and stamp.read_text() == repr(job)

    def run(self, job: Job) -> bool:
        """Run the job afresh, and return whether it passed."""
        folder = self._folder / job.name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with self.log(job).open("w") as log:
            status = subprocess.run(
                job.command,
                cwd=ROOT,
                env=_environment(job, folder, self._substitutes),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=False,
            ).returncode
        if status in job.good_statuses:
            (folder / _STAMP_FILE).write_text(repr(job))
        return status in job.good_statuses

    def simulations(self, jobs: Iterable[Job]) -> list[Path]:
        """The folders of the jobs' simulations, but for those that a test made fail."""
        files = (path for job in jobs for path in self._files(job, "runs/*/results.xml"))
        return [path.parent for path in files if not any(t.failure for t in read_outcomes(path))]

    def model_data(self, jobs: Iterable[Job]) -> list[Path]:
        return [path for job in jobs for path in self._files(job, f"{_MODEL_DATA}.*")]

    def _files(self, job: Job, pattern: str) -> list[Path]:
        return sorted((self._folder / job.name).glob(pattern))


def _environment(job: Job, folder: Path, substitutes: Mapping[str, str]) -> dict[str, str]:
    instrumentation = Instrumentation(
        runs=str(folder / "runs"),
        verilator_flags=job.verilator_flags,
        plusargs=[PLUSARG],
        substitutes=substitutes,
    )
    environment = {name: text for name, text in os.environ.items() if name not in _NOT_INHERITED}
    if job.measures_model:
        # coverage.py starts itself in every Python process that has these, a simulator's too.
        environment["COVERAGE_PROCESS_START"] = str(SETTINGS_FILE)
        environment["COVERAGE_FILE"] = str(folder / _MODEL_DATA)
    return environment | instrumentation.environment()
