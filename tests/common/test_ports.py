"""The handshake check of the ports that Python works."""

from collections import defaultdict
from random import Random
from types import SimpleNamespace

import pytest

from tests.common.ports import Receiver


@pytest.mark.parametrize(
    ("signal", "value", "message"),
    [("valid", 0, "fell before ready"), ("data", 8, "changed before ready")],
)
def test_a_receiver_refuses_an_offer_that_does_not_hold(signal, value, message):
    dut = defaultdict(lambda: SimpleNamespace(_name="port"))
    receiver = Receiver(dut, "valid", "ready", ["data"])
    receiver.pause = 1.0
    dut["valid"].value, dut["data"].value = 1, 7
    for _ in range(2):
        receiver.step(Random(1))

    dut[signal].value = value
    with pytest.raises(AssertionError, match=message):
        receiver.step(Random(1))
