"""The NIC's sources as other people's tools take them."""

import subprocess
import sys
from pathlib import Path

from goldwire_tb.launcher import configuration, source_list
from goldwire_tb.paths import rtl_root

FUSESOC = Path(sys.executable).with_name("fusesoc")


def test_the_plain_list_has_every_source_once_and_no_options():
    lines = (rtl_root() / "gw_nic.f").read_text().splitlines()
    assert [rtl_root() / line for line in lines] == source_list("nic/nic.f")


def test_fusesoc_sets_up_the_fast_nic(tmp_path, monkeypatch):
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    run = ["run", "--setup", "--target", "fast", "goldwire::nic"]
    subprocess.run([FUSESOC, "--cores-root", rtl_root(), *run], cwd=tmp_path, check=True)
    (arguments,) = tmp_path.rglob("*.vc")
    words = arguments.read_text().split()
    sources = [arguments.parent / word for word in words if word.endswith(".sv")]
    assert [s.read_text() for s in sources] == [s.read_text() for s in source_list("nic/nic.f")]
    overrides = {f"-G{name}={value}" for name, value in configuration("gw_nic", "fast").items()}
    assert overrides <= set(words)
