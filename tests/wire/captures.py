"""Where the tests find captures: in the project, and in an optional folder of further ones."""

import os
from pathlib import Path

import pytest

from goldwire.capture import read_frames

DATA = Path(__file__).parents[1] / "data"
RECORDINGS = sorted((DATA / "rxe").glob("*.pcap"))
ROCE_IN_VXLAN = DATA / "linux-tunnels" / "linux_rocev2_in_vxlan_ipv4.pcap"


def recorded_frames(name):
    return read_frames(DATA / "rxe" / f"{name}.pcap")


def extra_captures():
    """Return the captures under GOLDWIRE_CAPTURES, or skip the calling test."""
    folder = os.environ.get("GOLDWIRE_CAPTURES")
    if not folder:
        pytest.skip("GOLDWIRE_CAPTURES names no folder of further captures")
    captures = sorted(Path(folder).rglob("*.pcap*"))
    assert captures, f"no captures under {folder}"
    return captures
