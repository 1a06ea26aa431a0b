"""STT segmentation and reassembly, which software does behind the upcall port."""

import random
from dataclasses import replace

import pytest
from scapy.layers.inet import TCP
from scapy.layers.l2 import Dot1Q, Ether

from goldwire.flow import (
    Console,
    DropReason,
    Pipeline,
    SttReassembler,
    Tunnel,
    TunnelType,
    stt_segments,
)
from tests.flow.rig import eth, ipv4, rule, tcp, to

TUNNEL = Tunnel(type=TunnelType.STT, id=77, eth_src=2, eth_dst=4, ip_src=1, ip_dst=2)


def long_frame(tos=0):
    return bytes(eth() / Dot1Q(vlan=5) / ipv4(tos=tos) / tcp() / random.Random(1).randbytes(4000))


def segments(frame_id=9, tos=0):
    return stt_segments(long_frame(tos), TUNNEL, mtu=1500, frame_id=frame_id)


def test_segments_carry_the_frame_length_their_offset_and_psh_on_the_last():
    headers = [Ether(packet)[TCP] for packet in segments()]
    length = 18 + len(long_frame()) - 4
    assert [divmod(h.seq, 1 << 16) for h in headers] == [(length, n) for n in (0, 1460, 2920)]
    assert [str(h.flags) for h in headers] == ["A", "A", "PA"]
    assert len({(h.sport, h.ack) for h in headers}) == 1


def test_upcalled_segments_of_two_frames_are_joined_in_any_order():
    pipeline, reassembler = Pipeline(), SttReassembler()
    Console(pipeline).run(rule("stt", f"stt_decap / {to(1)}"))
    first, second = segments(1), segments(2)
    mixed = [first[2], second[1], first[2], first[0], second[0], second[2], first[1]]
    results = [reassembler.add(pipeline.process(0, packet).emitted[0].data) for packet in mixed]
    assert results == [None] * 5 + [(77, long_frame())] * 2


def test_a_mark_on_one_segment_reaches_the_inner_frame():
    first, *rest = segments(tos=2)
    marked = Ether(first)
    marked.payload.tos, marked.payload.chksum = 3, None
    reassembler = SttReassembler()
    assert [reassembler.add(packet) for packet in (bytes(marked), *rest)][-1] == (77, long_frame(3))


def test_damaged_and_evicted_segments_are_counted():
    reassembler = SttReassembler(capacity=1)
    for packet in (
        segments()[0][:-1] + b"?",
        b"short",
        long_frame(),
        segments(1)[0],
        segments(2)[0],
    ):
        assert reassembler.add(packet) is None
    reasons = ("bad_checksum", "runt", "not_tunnel", "upcall_overflow")
    assert reassembler.drops == {DropReason(reason): 1 for reason in reasons}


@pytest.mark.parametrize(
    ("frame", "tunnel", "mtu", "message"),
    [
        (bytes(60), replace(TUNNEL, type=TunnelType.VXLAN), 1500, "vxlan has no segments"),
        (bytes(60), TUNNEL, 57, "an MTU of 57 has no room"),
        (bytes(13), TUNNEL, 1500, "a frame of 13 bytes"),
        (bytes(65518), TUNNEL, 1500, "a frame of 65518 bytes"),
    ],
    ids=["kind", "mtu", "short", "long"],
)
def test_what_cannot_be_segmented_is_refused(frame, tunnel, mtu, message):
    with pytest.raises(ValueError, match=message):
        stt_segments(frame, tunnel, mtu=mtu, frame_id=1)


@pytest.mark.parametrize("spoil", ["offset", "version"])
def test_a_segment_that_is_not_stts_is_counted(spoil):
    packet = Ether(stt_segments(bytes(60), TUNNEL, mtu=1500, frame_id=1)[0])
    if spoil == "offset":
        packet[TCP].seq += 1
    else:
        body = bytes(packet[TCP].payload)
        packet[TCP].remove_payload()
        packet /= b"\1" + body[1:]
    del packet[TCP].chksum
    reassembler = SttReassembler()
    assert reassembler.add(bytes(packet)) is None
    assert reassembler.drops == {DropReason.NOT_TUNNEL: 1}
