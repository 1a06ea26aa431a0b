"""The recordings on the RTL. Those with link faults wait out Linux's one-second timeouts, and so
are left to `make recordings RTL=1`."""

import json
from pathlib import Path

import pytest

from goldwire_tb.recordings import check_recording, find_recordings
from goldwire_tb.rtl_device import RtlDevice

RECORDINGS = find_recordings(Path(__file__).parents[1] / "data" / "rxe")
FAULTLESS = [path for path in RECORDINGS if not json.loads(path.read_text()).get("faults")]


@pytest.mark.rtl
@pytest.mark.parametrize("path", FAULTLESS, ids=lambda path: path.stem)
def test_the_rtl_ends_as_linux_did(path):
    result = check_recording(path, RtlDevice)
    assert result.runs
    assert result.failures == []
