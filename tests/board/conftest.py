import pytest

from goldwire_tb.board.simulated import SimulatedBoard


@pytest.fixture(scope="module")
def running(request):
    with SimulatedBoard(request.module.CORE) as simulated:
        yield simulated


@pytest.fixture
def simulated(running):
    """The module's board, just out of reset, with a gigabit link."""
    running.set_phy()
    running.press_reset()
    running.take()
    return running
