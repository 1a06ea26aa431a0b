"""A wrong ICRC is explained. The mistakes are made here by hand, not with the checker's masks."""

from zlib import crc32

import pytest

from goldwire import wire
from tests.check.traces import altered, check, places, recording

TRACE = [
    sent.with_route(ip_id=0x1234, traffic_class=8)
    for sent in recording("rc_drop_ack_covered_by_later")
]
VARIANT = {"TOS": [1], "TTL": [8], "IP": [10, 11], "UDP": [26, 27], "BTH": [32]}
ONES = b"\xff" * 8


def body(frame, *, but=None, also=(), fill=0xFF):
    data = bytearray(frame[14:-4])
    for name, offsets in [*VARIANT.items(), ("also", also)]:
        for offset in offsets if name != but else ():
            data[offset] = fill
    return bytes(data)


def sent_as(crc, order="little"):
    return crc.to_bytes(4, order)


MISTAKES = {
    "wrong byte order: it must": lambda frame: frame[-4:][::-1],
    "not inverted": lambda frame: bytes(byte ^ 0xFF for byte in frame[-4:]),
    "started at zero": lambda frame: sent_as(crc32(ONES + body(frame), 0xFFFFFFFF)),
    "pad bytes were left out": lambda frame: sent_as(crc32(ONES + body(frame)[:-2])),
    "0xFF bytes were left out": lambda frame: sent_as(crc32(body(frame))),
    "zeros, not 0xFF": lambda frame: sent_as(crc32(bytes(8) + body(frame))),
    "Ethernet header was included": lambda frame: sent_as(crc32(frame[:14] + body(frame))),
    "TOS was not masked": lambda frame: sent_as(crc32(ONES + body(frame, but="TOS"))),
    "TTL was not masked": lambda frame: sent_as(crc32(ONES + body(frame, but="TTL"))),
    "IPv4 checksum was not masked": lambda frame: sent_as(crc32(ONES + body(frame, but="IP"))),
    "UDP checksum was not masked": lambda frame: sent_as(crc32(ONES + body(frame, but="UDP"))),
    "BTH byte 4 was not masked, and it is sent in the wrong byte order": lambda frame: sent_as(
        crc32(ONES + body(frame, but="BTH")), "big"
    ),
    "fields were not masked": lambda frame: sent_as(crc32(ONES + frame[14:-4])),
    "masked with zeros": lambda frame: sent_as(crc32(ONES + body(frame, fill=0))),
    "identification was masked": lambda frame: sent_as(crc32(ONES + body(frame, also=[4, 5]))),
    "never filled in": lambda frame: bytes(4),
    "suspect corruption": lambda frame: b"oops",
}


@pytest.mark.parametrize("explanation", MISTAKES)
def test_the_mistake_is_named(explanation):
    def mistaken(sent):
        return sent._replace(frame=sent.frame[:-4] + MISTAKES[explanation](sent.frame))

    finding = check(altered(TRACE, 1, mistaken))[0]
    assert (finding.rule, finding.frame) == ("icrc", 1)
    assert explanation in finding.message


def test_an_unmasked_ipv6_flow_label_is_named():
    sent = recording("rc_mixed_ipv6_tclass_flowlabel")[0].with_route(flow_label=0x12345)
    data = bytearray(sent.frame[14:-4])
    data[0], data[1] = data[0] | 0x0F, data[1] | 0xF0
    data[7] = data[46] = data[47] = data[52] = 0xFF
    (finding,) = check([sent._replace(frame=sent.frame[:-4] + sent_as(crc32(ONES + data)))])
    assert "flow label was not masked" in finding.message


def test_a_packet_with_an_explained_icrc_is_still_judged():
    short = TRACE[0].with_packet(reth=wire.Reth(0, 0, 99))
    swapped = short._replace(frame=short.frame[:-4] + short.frame[-4:][::-1])
    assert places(check([swapped])) == [("icrc", 1), ("dma-length", 1)]
