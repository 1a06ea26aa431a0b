"""Each kind of check in the scoreboard catches a fault, with a report that names it."""

import pytest

from goldwire_tb.launcher import SimulationFailed, simulate
from goldwire_tb.virtio.env import virtio_design


@pytest.mark.rtl
@pytest.mark.parametrize(
    ("fault", "report"),
    [
        ("wrong_frame", r"sent a wrong frame \(TAKE of vNIC"),
        ("wrong_write", r"wrote a wrong byte at 0x\w+ \(RECEIVE of vNIC"),
        ("late_entry", r"the used index of PUBLISH .* landed before the writes of"),
        ("unlogged", r"the dirty log lacks the pages \[\d"),
        ("stray_read", r"read 0x\w+, which is in no vNIC's window"),
        ("no_signal", r"has had no SIGNAL|still in flight|not published and signalled|0x2\d060"),
        ("no_interrupt", r"register 0x2\d060: expected 0x[13], got 0x0"),
    ],
)
def test_a_planted_fault_is_named(fault, report):
    with pytest.raises(SimulationFailed, match=f"Mismatch: .*({report})"):
        simulate(
            virtio_design("small"),
            "tests.virtio.fault_bench",
            settings={"fault": fault, "rounds": 3},
            seed=1,
            random_start=True,
        )
