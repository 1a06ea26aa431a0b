"""A module that sets RTL_CONFIG runs on the model, and again with every switch in RTL.

A test that is marked `slow_on_rtl` does so only with RTL=1 in the environment.
"""

import os
from contextlib import ExitStack

import pytest

from goldwire_tb.rtl_device import RtlSwitch
from tests.switch import rig


def pytest_configure(config):
    config.addinivalue_line("markers", "slow_on_rtl: runs on the RTL too only with RTL=1")


def pytest_generate_tests(metafunc):
    config = getattr(metafunc.module, "RTL_CONFIG", None)
    is_slow = metafunc.definition.get_closest_marker("slow_on_rtl")
    if config and (not is_slow or os.environ.get("RTL") == "1"):
        kinds = ["model", pytest.param(config, marks=pytest.mark.rtl)]
        metafunc.parametrize("switch_kind", kinds, indirect=True)


@pytest.fixture(autouse=True)
def switch_kind(request, monkeypatch):
    kind = getattr(request, "param", "model")
    with ExitStack() as stack:

        def new_switch(node_id, **options):
            return stack.enter_context(RtlSwitch(node_id, config=kind, **options))

        if kind != "model":
            monkeypatch.setattr(rig, "new_switch", new_switch)
        yield kind
