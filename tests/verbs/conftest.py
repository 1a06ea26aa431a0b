import pytest

from tests.verbs.helpers import Pair


@pytest.fixture
def pair():
    return Pair()
