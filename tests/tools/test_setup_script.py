"""A machine that lacks something gets one line that says what to install."""

import shutil
import subprocess

import pytest

from tools import CHECKOUT

PYTHON_WITHOUT_VENV = 'case "$2" in *ensurepip*) exit 1;; esac'


@pytest.mark.parametrize(
    ("programs", "advice"),
    [
        ({"perl": "", "python3": ""}, "g++ is missing"),
        ({"g++": "", "python3": ""}, "perl is missing"),
        ({"g++": "", "perl": ""}, "Python 3.11 or later is missing"),
        ({"g++": "", "perl": "", "python3": "exit 1"}, "Python 3.11 or later is missing"),
        ({"g++": "", "perl": "", "python3": PYTHON_WITHOUT_VENV}, "python3-venv"),
    ],
)
def test_a_missing_prerequisite_gets_one_line(path, tmp_path, monkeypatch, programs, advice):
    monkeypatch.delenv("PYTHON", raising=False)
    path.add_real("dirname", "cat")
    for name, script in programs.items():
        path.add(name, script)
    (tmp_path / "tools").mkdir()
    setup = shutil.copy(CHECKOUT / "tools" / "setup.sh", tmp_path / "tools")

    result = subprocess.run([setup], capture_output=True, text=True)

    assert result.returncode == 2
    (line,) = (result.stdout + result.stderr).splitlines()
    assert advice in line
