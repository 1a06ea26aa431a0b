import re
from pathlib import Path

import pytest

from goldwire.errors import GoldwireError, InputError
from goldwire.hca import HcaConfig
from goldwire.regs.hca import MAC_LOW
from goldwire_tb.launcher import SimulationFailed, configuration
from goldwire_tb.rtl_device import RtlDevice

pytestmark = pytest.mark.rtl
MANUAL = Path(__file__).parents[2] / "docs" / "testbench.md"


def test_the_manuals_example_runs():
    example = re.search(r"```python\n(from goldwire.fabric.*?)```", MANUAL.read_text(), re.DOTALL)
    names = {}
    exec(example[1], names)
    assert names["target"].read() == b"hello"


def test_each_device_starts_from_reset_with_empty_memory():
    for _ in range(2):
        with RtlDevice() as device:
            assert (device.read32(MAC_LOW.offset), device.memory.read(0, 4)) == (0, bytes(4))
            device.write32(MAC_LOW.offset, 0x1234)
            device.memory.write(0, b"used")


@pytest.mark.parametrize("config", ["small", "fast"])
def test_the_registers_report_the_configuration(config):
    with RtlDevice(config=config) as device:
        sizes = HcaConfig.of(device)
    parameters = configuration("gw_hca", config)
    assert (sizes.qps, sizes.pages) == (parameters["NumQps"], parameters["NumPages"])


def test_a_failure_in_the_simulator_reaches_the_caller_once():
    with RtlDevice() as device:
        device.write32(MAC_LOW.offset, 1 << 32)
        with pytest.raises(SimulationFailed, match="does not fit the register"):
            device.read32(MAC_LOW.offset)


def test_misuse_is_named():
    with pytest.raises(InputError, match="no configuration named 'huge'"):
        RtlDevice(config="huge")
    with RtlDevice() as device, pytest.raises(IndexError, match="outside host memory"):
        device.memory.read(device.memory.size, 1)
    with pytest.raises(GoldwireError, match="closed"):
        device.read32(0)
