from contextlib import ExitStack

import pytest

from tests.virtio.rig import KINDS, Rig, open_device


@pytest.fixture(params=KINDS)
def kind(request):
    """Every test that depends on this runs on the model and on the RTL."""
    return request.param


@pytest.fixture
def open_rig():
    with ExitStack() as stack:
        yield lambda kind, **options: Rig(stack.enter_context(open_device(kind, **options)))


@pytest.fixture
def rig(kind, open_rig):
    return open_rig(kind)


@pytest.fixture
def model_rig(open_rig):
    return open_rig("model")
