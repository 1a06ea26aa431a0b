import os
import shutil

import pytest


class FakePath:
    """A folder that is the whole of PATH."""

    def __init__(self, folder, real_path):
        self.folder = folder
        self._real_path = real_path

    def add(self, name, script="exit 0"):
        program = self.folder / name
        program.write_text(f"#!/bin/sh\nPATH='{self._real_path}'\n{script}\n")
        program.chmod(0o755)
        return program

    def add_real(self, *names):
        for name in names:
            (self.folder / name).symlink_to(shutil.which(name, path=self._real_path))


@pytest.fixture
def path(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    fake = FakePath(folder, os.environ["PATH"])
    monkeypatch.setenv("PATH", str(folder))
    return fake
