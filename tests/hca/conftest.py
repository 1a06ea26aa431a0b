import pytest

from goldwire.driver import HostMemory
from goldwire.hca import Hca
from tests.hca.rig import Rig


@pytest.fixture
def model():
    return Hca(HostMemory())


@pytest.fixture(params=["model", pytest.param("small", marks=pytest.mark.rtl)])
def device(request):
    """The device under test. Every test that takes it runs on the model and on the RTL."""
    if request.param == "model":
        yield request.getfixturevalue("model")
        return
    from goldwire_tb.rtl_device import RtlDevice

    with RtlDevice(config=request.param) as rtl:
        yield rtl


@pytest.fixture
def rig(device):
    return Rig(device)
