"""Installs a pinned program without root: from conda-forge if a client is present, else PyPI."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from goldwire.errors import GoldwireError
from goldwire_tb.paths import tools_root

CONDA_FORGE = "conda-forge"
PYPI = "pypi"

_VERSIONS = Path(__file__).with_name("tool_versions.toml")
_CONDA_CLIENTS = ("micromamba", "mamba", "conda")


class ToolchainError(GoldwireError):
    """A program is missing and cannot be installed. The message says what to install."""


@dataclass(frozen=True)
class Installation:
    """The packages of one program from one source, in a folder of their own."""

    source: str
    packages: tuple[str, ...]
    with_dependencies: bool
    prefix: Path

    @property
    def receipt(self) -> Path:
        """Written last, so that an interrupted or outdated installation is done again."""
        return self.prefix / "goldwire-receipt.txt"

    def is_complete(self) -> bool:
        return self.receipt.is_file() and tuple(self.receipt.read_text().split()) == self.packages


def install(program: str) -> Installation:
    """Return the program's installation, making it first if there is none."""
    candidates = _candidates(program)
    tools_root().mkdir(parents=True, exist_ok=True)
    with FileLock(tools_root() / f"{program}.lock"):
        for candidate in candidates:
            if candidate.is_complete():
                return candidate
        for candidate in candidates:
            if _try_to_install(program, candidate):
                return candidate
    raise ToolchainError(f"{program} could not be installed: install it and put it on PATH")


def _candidates(program: str) -> list[Installation]:
    pins = tomllib.loads(_VERSIONS.read_text())[program]
    return [
        Installation(
            source=source,
            packages=tuple(pins[source]),
            with_dependencies=pins["with-dependencies"],
            prefix=tools_root() / f"{program}-{source}",
        )
        for source in (CONDA_FORGE, PYPI)
        if source in pins
    ]


def _try_to_install(program: str, installation: Installation) -> bool:
    command = _command(installation)
    if command is None:
        _say(f"No micromamba, mamba or conda on PATH, so {program} cannot come from conda-forge.")
        return False
    _say(f"Installing {installation.packages[0]} from {installation.source} ...")
    shutil.rmtree(installation.prefix, ignore_errors=True)
    log_path = installation.prefix.with_suffix(".log")
    with log_path.open("w") as log, tempfile.TemporaryDirectory(dir=tools_root()) as downloads:
        # Left alone, conda clients write to the home folder.
        environment = os.environ | {
            "MAMBA_ROOT_PREFIX": downloads,
            "CONDA_PKGS_DIRS": downloads,
            "CONDA_REGISTER_ENVS": "false",
        }
        status = subprocess.run(command, env=environment, stdout=log, stderr=log).returncode
    if status != 0:
        _say(f"That failed; the reason is in {log_path}")
        return False
    installation.receipt.write_text("\n".join(installation.packages))
    return True


def _command(installation: Installation) -> list[str] | None:
    prefix = str(installation.prefix)
    wanted = list(installation.packages)
    if not installation.with_dependencies:
        wanted.insert(0, "--no-deps")
    if installation.source == PYPI:
        return [sys.executable, "-m", "pip", "install", "--target", prefix, *wanted]
    for client in _CONDA_CLIENTS:
        if shutil.which(client):
            channel = ["--override-channels", "--channel", CONDA_FORGE]
            return [client, "create", "--yes", "--prefix", prefix, *channel, *wanted]
    return None


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
