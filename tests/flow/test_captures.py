"""The model against what Open vSwitch, Linux and other people's equipment sent."""

import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from goldwire.capture import read_frames, write_pcap
from goldwire.flow import Channel
from goldwire_tb.flow.ovs import OvsCase, case_names
from tests.flow.rig import Rig, rule, to

DATA = Path(__file__).parents[1] / "data"
UNWRAP = [rule(kind, f"{kind}_decap / {to(1)}") for kind in ("vxlan", "geneve", "nvgre", "pbb")]
UNVERIFIED = "set verify-checksums off"
FIELDS = ("vlan.id", "arp.opcode", "ip.id", "ip.len", "ipv6.plen", "tcp.checksum", "udp.checksum")


@pytest.mark.parametrize("name", case_names(DATA / "ovs"))
def test_open_vswitch_case_gives_the_same_bytes(name):
    case, rig = OvsCase.load(DATA / "ovs", name), Rig()
    rig.load(case.rules)
    for step in case.steps:
        emitted = rig.process(step.port, step.frame).emitted
        sent = [(copy.port, copy.data) for copy in emitted if copy.channel is Channel.PORT]
        assert case.difference(step, sent) is None


def tshark_rows(capture):
    """For each frame, every occurrence of each field, outermost first."""
    fields = [f"-e{field}" for field in FIELDS]
    command = ["tshark", "-r", capture, "-dudp.port==8472,vxlan", "-Tfields", *fields]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [line.split("\t") for line in lines]


def unwrap_like_tshark(captures, folder, *settings):
    """Check that frames decapsulate to what tshark reads in them, and return all fates."""
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    rig = Rig()
    rig.load(*settings, *UNWRAP)
    fates, pairs = [], []
    for frame in (frame for capture in captures for frame in read_frames(capture)):
        fates.append(rig.fate(frame))
        if fates[-1] == 1:
            inner = rig.last.emitted[0].data
            assert frame.endswith(inner)
            pairs += [frame, inner]
    write_pcap(folder / "pairs.pcap", enumerate(pairs))
    rows = tshark_rows(folder / "pairs.pcap")
    for outer, inner in zip(rows[::2], rows[1::2], strict=True):
        assert all(whole.endswith(part) for whole, part in zip(outer, inner, strict=True))
    return fates


def test_linux_tunnels_decapsulate_as_tshark_reads_them(tmp_path):
    captures = sorted((DATA / "linux-tunnels").glob("*.pcap"))
    fates = unwrap_like_tshark(captures, tmp_path)
    assert fates == [1] * 199


@pytest.mark.parametrize(
    ("name", "settings", "fates"),
    [
        ("tcpdump-vxlan", [], {1: 10}),
        ("tcpdump-vxlan_port_8472", ["set tunnel-port vxlan 8472"], {1: 10}),
        ("tcpdump-gso-ipv6-vxlan-ipv6", [], {"bad_checksum": 1}),
        ("tcpdump-gso-ipv6-vxlan-ipv6", [UNVERIFIED], {1: 1}),
        ("tcpdump-geneve", [], {1: 20, "geneve_critical": 19}),
        ("tcpdump-geneve-gcp", [], {"upcall": 1}),  # no inner Ethernet
        ("zeek-geneve-ipv6", [], {"upcall": 2}),  # nor here, nor in the next two
        ("zeek-gre-sample", [], {"upcall": 40}),
        ("tcpdump-various_gre", [], {"upcall": 100}),
        ("zeek-pbb", [], {1: 12}),
        ("zeek-vxlan-encapsulated-http", [], {1: 12}),
        ("zeek-vxlan-triple-v2", [], {1: 1}),
        ("zeek-geneve-many-options", [UNVERIFIED], {1: 10}),
        ("zeek-erspan", [], {1: 232, "upcall": 55}),  # fragments are upcalled
        ("pcpp-Vxlan1", [], {1: 1}),
        ("ryu-gre_nvgre_option", [], {1: 1}),
        ("ryu-gre_full_options", [], {"upcall": 1}),
        ("packetnet-gre_nvgre", [UNVERIFIED], {1: 1}),
    ],
)
def test_public_tunnels_decapsulate_or_are_dropped_for_a_reason(name, settings, fates, tmp_path):
    if "GOLDWIRE_CAPTURES" not in os.environ:
        pytest.skip("GOLDWIRE_CAPTURES names no folder of other people's captures")
    capture = Path(os.environ["GOLDWIRE_CAPTURES"], "public", "ethernet", f"{name}.pcap")
    assert Counter(unwrap_like_tshark([capture], tmp_path, *settings)) == fates
