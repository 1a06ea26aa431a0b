import pytest

from tests.flow.rig import Rig


@pytest.fixture
def rig():
    return Rig()
