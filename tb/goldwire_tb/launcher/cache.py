"""Folders of the cache: one process uses each at a time, and unused ones go away."""

import hashlib
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_STALE_AFTER_S = 7 * 24 * 3600


def digest(parts: Iterable[str]) -> str:
    """A short name that changes with any of `parts`."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


@contextmanager
def exclusive_folder(folder: Path) -> Iterator[Path]:
    """Wait for `folder` and hold it. Its siblings that lay unused for a week are removed."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        folder.mkdir(exist_ok=True)
        folder.touch()
        _prune_beside(folder)
        yield folder


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_name(f".{folder.name}.lock"))


def _prune_beside(folder: Path) -> None:
    for sibling in folder.parent.iterdir():
        # Another process may hold the sibling, or remove it first.
        with suppress(Timeout, FileNotFoundError):
            if sibling.is_dir() and time.time() - sibling.stat().st_mtime > _STALE_AFTER_S:
                with _lock(sibling).acquire(blocking=False):
                    shutil.rmtree(sibling)
