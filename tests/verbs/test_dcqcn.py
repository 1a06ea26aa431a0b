"""What the driver refuses of congestion control."""

import re

import pytest

from goldwire.driver import HostMemory
from goldwire.fabric import Fabric
from goldwire.hca import ETHERNET_FEATURES, Hca, HcaConfig
from goldwire.regs.hca import DCQCN_CONTROL
from goldwire.verbs import Dcqcn, Feature, VerbsError
from tools import CHECKOUT


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("line_rate_gbps", 0),
        ("line_rate_gbps", 512),
        ("line_rate_gbps", float("nan")),
        ("line_rate_gbps", "40"),
        ("min_rate_gbps", 101),
        ("additive_step_gbps", 0),
        ("hyper_step_gbps", -1),
        ("gain", 0.01),
        ("gain", []),
        ("cnp_interval_ns", 0),
        ("alpha_period_ns", 5_000_000),
        ("increase_period_ns", None),
        ("increase_bytes", 1 << 24),
        ("fast_recovery_steps", 256),
        ("cnp_dscp", 64),
        ("cnp_priority", 8),
        ("react", "no"),
    ],
)
def test_bad_parameter_is_named(name, value):
    with pytest.raises(VerbsError, match=f"^{name} must be"):
        Dcqcn(**{name: value})


def test_set_dcqcn_takes_parameters_or_none():
    with pytest.raises(VerbsError, match="must be a Dcqcn or None, not True"):
        Fabric().add_host().set_dcqcn(True)


def test_device_without_the_feature_says_so_and_has_no_such_registers():
    device = Hca(HostMemory(), HcaConfig(features=ETHERNET_FEATURES - Feature.DCQCN))
    host = Fabric().add_host(device=device)
    host.set_dcqcn(None)
    with pytest.raises(VerbsError, match="set_dcqcn needs the feature DCQCN"):
        host.set_dcqcn(Dcqcn())
    with pytest.raises(VerbsError, match="query_rate_gbps needs the feature DCQCN"):
        host.pd.create_qp().query_rate_gbps()
    device.write32(DCQCN_CONTROL.offset, 3)
    assert device.read32(DCQCN_CONTROL.offset) == 0


def test_the_program_in_the_manual_runs():
    manual = (CHECKOUT / "docs" / "congestion.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert names["qp"].query_rate_gbps() == 40
