"""Checksum offload in both directions, judged by scapy."""

import struct
from random import Random

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.utils import checksum

from goldwire.driver.virtio import VirtioError
from goldwire.driver.virtio.layout import RandomLayout
from goldwire.virtio import Feature
from tests.virtio.rig import frame, nonzero

ETHER = Ether(src="02:00:00:00:00:ee", dst="02:00:00:00:00:01")
V4 = IP(src="192.0.2.1", dst="192.0.2.2")
V6 = IPv6(src="2001:db8::1", dst="2001:db8::2")
PORTS = {"sport": 4000, "dport": 4001}


def offloaded(packet):
    """The frame as a guest's stack leaves it, with the sum of the pseudo-header in place."""
    whole = bytes(packet)
    layer, offset = (TCP, 16) if TCP in packet else (UDP, 6)
    start = len(whole) - len(packet[layer])
    addresses = whole[start - (8 if IP in packet else 32) : start]
    pseudo = addresses + struct.pack("!HH", 6 if layer is TCP else 17, len(whole) - start)
    partial = (checksum(pseudo) ^ 0xFFFF).to_bytes(2)
    return whole[: start + offset] + partial + whole[start + offset + 2 :], (start, offset)


def send_raw(guest, header, data):
    queue = guest.transmit_queues[0]
    queue.add(struct.pack("<BBHHHHH", *header) + data)
    queue.publish()


@pytest.mark.parametrize("network", [V4, V6, Dot1Q(vlan=5) / V4], ids=["v4", "v6", "vlan"])
@pytest.mark.parametrize("transport", [TCP, UDP])
def test_the_device_finishes_a_checksum_and_vouches_for_one(rig, network, transport):
    random = Random(1)
    vnic, guest = rig.start(layout=RandomLayout(random), queue_size=32)
    for length in (0, 1, 62, 1399):
        packet = ETHER / network / transport(**PORTS) / random.randbytes(length)
        unfinished, place = offloaded(packet)
        guest.send(unfinished, checksum=place)
        assert rig.sent() == [bytes(packet)]
        spoilt = bytes(packet)[:-1] + bytes([bytes(packet)[-1] ^ 0x10])
        rig.deliver(vnic, bytes(packet), bytes(packet) + b"padding", spoilt)
        assert [each.checksum_valid for each in guest.receive()] == [True, True, False]


@pytest.mark.parametrize(("start", "offset"), [(0, 0), (15, 0), (21, 42), (63, 64), (1, 127)])
def test_the_sum_may_start_and_be_stored_anywhere(rig, start, offset):
    _, guest = rig.start()
    data, field = frame(130), start + offset
    guest.send(data, checksum=(start, offset))
    assert rig.sent() == [data[:field] + checksum(data[start:]).to_bytes(2) + data[field + 2 :]]


def test_a_checksum_of_zero_is_sent_as_ones(rig):
    _, guest = rig.start()
    guest.send(frame(14) + bytes.fromhex("0000 ff00 00ff"), checksum=(14, 0))
    assert rig.sent() == [frame(14) + bytes.fromhex("ffff ff00 00ff")]


def test_a_header_that_cannot_be_obeyed_drops_only_its_frame(rig):
    vnic, guest = rig.start()
    send_raw(guest, (1, 0, 0, 0, 50, 9, 0), frame(60))
    send_raw(guest, (1, 0, 0, 0, 0xFFFF, 0x22, 0), frame(60))
    send_raw(guest, (0, 1, 54, 1000, 0, 0, 0), frame(60))
    send_raw(guest, (0xFE, 0, 9, 9, 0xFFFF, 9, 9), frame(61))
    assert rig.sent() == [frame(61)]
    assert nonzero(vnic.counters()) == {"tx_malformed": 3, "tx_sent": 1, "tx_bytes": 61}
    assert len(guest.transmit_queues[0].take_used()) == 4


def test_without_the_features_there_is_no_offload(rig):
    vnic, guest = rig.start(without=Feature.CSUM | Feature.GUEST_CSUM)
    with pytest.raises(VirtioError, match="needs CSUM"):
        guest.send(frame(), checksum=(14, 0))
    send_raw(guest, (1, 0, 0, 0, 14, 0, 0), frame())
    assert rig.sent() == [frame()]
    rig.deliver(vnic, bytes(ETHER / V4 / UDP(**PORTS)))
    assert [each.checksum_valid for each in guest.receive()] == [False]


def test_the_device_vouches_for_nothing_that_it_has_not_checked(rig):
    vnic, guest = rig.start()
    datagram = UDP(**PORTS) / b"twelve bytes"
    unchecked = [
        bytes(ETHER / V4 / ICMP()),
        bytes(ETHER / IP(src=V4.src, dst=V4.dst, flags="MF") / datagram),
        bytes(ETHER / IP(src=V4.src, dst=V4.dst, frag=1) / datagram),
        bytes(ETHER / IP(src=V4.src, dst=V4.dst, options=[IPOption_NOP()] * 4) / datagram),
        bytes(ETHER / Dot1Q() / Dot1Q() / V4 / datagram),
        bytes(ETHER / V4 / UDP(**PORTS, chksum=0)),
        bytes(ETHER / V6 / UDP(**PORTS) / bytes(4))[:-2],
    ]
    rig.deliver(vnic, *unchecked)
    assert [each.checksum_valid for each in guest.receive()] == [False] * len(unchecked)
