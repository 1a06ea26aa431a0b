"""Runs the pinned Yosys and nextpnr, installing them on first use."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from goldwire.errors import GoldwireError
from goldwire_tb.installer import PYPI, install


class ToolFailed(GoldwireError):
    """A synthesis program ended in error."""


def run_program(package: str, program: str, arguments: Sequence[str], folder: Path) -> None:
    """Run one program of a package in `folder`, leaving its output in a log there."""
    installation = install(package)
    environment = dict(os.environ)
    executable = installation.prefix / "bin" / program
    if installation.source == PYPI:
        executable = executable.with_name(f"yowasp-{program}")
        environment["PYTHONPATH"] = str(installation.prefix)
        environment["YOWASP_CACHE_DIR"] = str(installation.prefix / "cache")
    log_path = folder / f"{program}.log"
    with log_path.open("w") as log:
        command = [str(executable), *arguments]
        result = subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log)
    if result.returncode != 0:
        errors = [line for line in log_path.read_text().splitlines() if "error" in line.lower()]
        raise ToolFailed("\n".join([f"{program} failed; see {log_path}", *errors[-5:]]))
