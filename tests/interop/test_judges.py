"""What decides a row, each with a fault that it must catch."""

import shutil
from pathlib import Path
from random import Random

import pytest

from goldwire.capture import CaptureReader, write_pcap
from goldwire_tb.interop.captures import judge_capture
from goldwire_tb.interop.errors import RowFailed
from goldwire_tb.interop.ovs.frames import FrameWriter
from goldwire_tb.interop.ovs.network import PLAIN_PORTS, UPLINK
from goldwire_tb.interop.ovs.rows import compare, through_model
from goldwire_tb.interop.ovs.rules import RuleWriter
from goldwire_tb.interop.rdma.meeting import expect_bytes

RECORDING = Path(__file__).parents[1] / "data" / "rxe" / "rc_write.pcap"
needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")


def flipped(frame, at):
    return frame[:at] + bytes([frame[at] ^ 1]) + frame[at + 1 :]


@needs_tshark
def test_a_capture_fails_on_a_violation_and_on_a_frame_that_tshark_calls_malformed(tmp_path):
    frames = [record.data for record in CaptureReader(RECORDING)]

    def judge(frames):
        write_pcap(tmp_path / "wire.pcap", enumerate(frames))
        return judge_capture(tmp_path / "wire.pcap")

    assert judge(frames) == len(frames)
    with pytest.raises(RowFailed, match="frame 1: violation icrc"):
        judge([flipped(frames[0], 80), *frames[1:]])
    with pytest.raises(RowFailed, match=r"tshark finds frames \[1\]"):
        judge([bytes(12) + b"\x08\x06\x00\x01", *frames])


def test_bytes_that_differ_are_named():
    expect_bytes(b"same", b"same", "the echo")
    with pytest.raises(RowFailed, match="the echo has 0x6e at byte 2, not 0x6d"):
        expect_bytes(b"sane", b"same", "the echo")
    with pytest.raises(RowFailed, match="the echo has 3 bytes, not 4"):
        expect_bytes(b"sam", b"same", "the echo")


@pytest.fixture(scope="module")
def traffic():
    random = Random(1)
    rules = RuleWriter(random, encapsulates=True).write(40)
    frames = FrameWriter(random, congested=False).write(100)
    return frames, through_model(rules.testpmd, frames)


def test_random_rules_send_random_frames_to_every_port(traffic):
    frames, outputs = traffic
    assert {port for port, _ in outputs} == {UPLINK, *PLAIN_PORTS}
    compare(frames, outputs, outputs)


def test_a_copy_that_is_changed_lost_repeated_or_misdirected_is_caught(traffic):
    frames, outputs = traffic
    for wanted in (UPLINK, PLAIN_PORTS[0]):
        at = next(at for at, (port, _) in enumerate(outputs) if port == wanted)
        port, frame = outputs[at]
        for instead in (
            [(port, flipped(frame, 3))],
            [(port, flipped(frame, len(frame) - 6))],
            [],
            [(port, frame)] * 2,
            [(port + 1, frame)],
        ):
            with pytest.raises(RowFailed, match=r"frame \d+, into port"):
                compare(frames, [*outputs[:at], *instead, *outputs[at + 1 :]], outputs)
