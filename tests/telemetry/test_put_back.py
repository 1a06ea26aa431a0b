"""A node puts a block back in the same way whether or not a rule has edited the frame."""

import pytest

from goldwire import telemetry
from goldwire.flow import Settings
from goldwire.switch.blocks import put_back, take_out
from tests.telemetry.packets import HOP, udp

INLINE = telemetry.add_hop(telemetry.insert_inline(udp().frame()), HOP)
IPV4_CHECKSUM_AT, RECORD_AT = 24, 66


@pytest.mark.parametrize("at", [RECORD_AT, IPV4_CHECKSUM_AT], ids=["record", "checksum"])
def test_an_edit_of_the_mac_changes_nothing_else_in_a_damaged_trace(at):
    frame = INLINE[:at] + b"\xff\xff" + INLINE[at + 2 :]
    bare, trace = take_out(frame, telemetry.DEFAULT_MARKER, Settings())
    assert put_back(trace, b"\x06" + bare[1:]) == b"\x06" + put_back(trace, bare)[1:]
