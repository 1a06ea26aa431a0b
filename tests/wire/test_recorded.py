"""The codec against frames that other implementations sent."""

from collections import Counter

from goldwire import wire
from goldwire.capture import CaptureReader, LinkType, read_frames
from tests.wire.captures import RECORDINGS, ROCE_IN_VXLAN, extra_captures


def decode_every_rdma_packet(paths):
    """Decode, and so verify the CRCs of, each frame that has a BTH. Count them by framing."""
    framings = Counter()
    for path in paths:
        for record in CaptureReader(path):
            native = record.link_type == LinkType.INFINIBAND
            if not native and record.link_type != LinkType.ETHERNET:
                continue
            fields = wire.describe(record.data, native=native)
            if not any(field.name.endswith("bth.psn") for field in fields):
                continue
            starts = [field.offset for field in fields if field.name.endswith("eth.dst")]
            if native:
                decoded = wire.decode_native(record.data)
            else:
                decoded = wire.decode(record.data[starts[-1] :])
            framings[decoded.route.framing] += 1
    return framings


def test_every_linux_frame_verifies_and_encodes_back_to_the_same_bytes():
    frames = [frame for path in RECORDINGS for frame in read_frames(path)]
    assert len(frames) > 900
    for frame in frames:
        route, packet, _ = wire.decode(frame)
        assert wire.first_difference(frame, wire.encode(route, packet)) is None


def test_icrc_verifies_inside_vxlan():
    assert decode_every_rdma_packet([ROCE_IN_VXLAN])[wire.Framing.ROCE_V2_IPV4] > 0


def test_crcs_verify_in_further_captures():
    assert decode_every_rdma_packet(extra_captures()).total() > 0
