"""The control queue: filters, the vNIC's address, queue pairs and announcements."""

import pytest
from scapy.layers.l2 import Ether

from goldwire.driver.virtio import VirtioError
from goldwire.virtio import Feature, Interrupt, LinkStatus
from tests.virtio.rig import MAC, OTHER_MAC, frame

BROADCAST = b"\xff" * 6
GROUP = bytes.fromhex("01005e000001")
OTHER_GROUP = bytes.fromhex("333300000001")
STRANGER = bytes.fromhex("0200000000aa")
EVERYONE = [MAC, BROADCAST, OTHER_MAC, STRANGER, GROUP, OTHER_GROUP]


def macs(first_byte, count):
    return [bytes([first_byte, 9, 9, 9, 9, index]) for index in range(count)]


def heard(rig, vnic, guest, destinations=EVERYONE):
    frames = [frame(dst=mac) for mac in destinations]
    return [each[:6] for each in rig.received(vnic, guest, *frames)]


def test_a_vnic_is_promiscuous_until_its_driver_says_otherwise(rig):
    vnic, guest = rig.start()
    assert heard(rig, vnic, guest) == EVERYONE
    guest.set_promiscuous(False)
    assert heard(rig, vnic, guest) == [MAC, BROADCAST]
    assert vnic.counters()["rx_filtered"] == 4
    guest.set_all_multicast(True)
    assert heard(rig, vnic, guest) == [MAC, BROADCAST, GROUP, OTHER_GROUP]
    guest.set_promiscuous(True)
    assert heard(rig, vnic, guest) == EVERYONE


def test_each_filter_table_replaces_the_last(rig):
    vnic, guest = rig.start()
    guest.set_promiscuous(False)
    guest.set_mac_filter([*macs(2, 7), OTHER_MAC], [*macs(3, 7), GROUP])
    assert heard(rig, vnic, guest) == [MAC, BROADCAST, OTHER_MAC, GROUP]
    guest.set_mac_filter(multicast=[OTHER_GROUP])
    assert heard(rig, vnic, guest) == [MAC, BROADCAST, OTHER_GROUP]


def test_a_list_that_does_not_fit_lets_its_kind_through(rig):
    vnic, guest = rig.start()
    guest.set_promiscuous(False)
    guest.set_mac_filter(macs(2, 17), [GROUP])
    assert heard(rig, vnic, guest) == [MAC, BROADCAST, OTHER_MAC, STRANGER, GROUP]
    guest.set_mac_filter([*macs(2, 9), OTHER_MAC], macs(3, 7))
    assert heard(rig, vnic, guest) == [MAC, BROADCAST, OTHER_MAC, GROUP, OTHER_GROUP]


def test_the_guest_sets_its_address(rig):
    vnic, guest = rig.start()
    guest.set_promiscuous(False)
    generation = vnic.registers.read32(0xFC)
    guest.set_mac("02:00:00:00:00:02")
    assert guest.config.mac == OTHER_MAC
    assert vnic.registers.read32(0xFC) != generation
    assert heard(rig, vnic, guest) == [BROADCAST, OTHER_MAC]


def test_only_the_added_vlans_pass(rig):
    vnic, guest = rig.start()
    frames = [frame(), frame(vlan=0xE005), frame(vlan=4095), frame(vlan=6), frame(15, vlan=0)]
    assert rig.received(vnic, guest, *frames) == frames
    guest.set_promiscuous(False)
    assert rig.received(vnic, guest, *frames) == frames[:1]
    for vlan_id in (0, 5, 4095):
        guest.add_vlan(vlan_id)
    assert rig.received(vnic, guest, *frames) == frames[:3]
    guest.remove_vlan(5)
    assert rig.received(vnic, guest, *frames) == [frames[0], frames[2]]


def test_without_the_feature_every_vlan_passes(rig):
    vnic, guest = rig.start(without=Feature.CTRL_VLAN)
    guest.set_promiscuous(False)
    assert not guest.command(0x0200, b"\x05\x00")
    assert rig.received(vnic, guest, frame(vlan=6)) == [frame(vlan=6)]


def test_frames_are_spread_over_the_active_pairs(rig):
    vnic, guest = rig.start(pairs=2)

    def pairs_by_hint():
        pairs = []
        for hint in range(8):
            rig.deliver(vnic, frame(), hint=hint)
            pairs += [each.pair for each in guest.receive()]
        return pairs

    assert pairs_by_hint() == [0, 1] * 4
    guest.set_pairs(1)
    assert pairs_by_hint() == [0] * 8


def test_every_queue_of_every_vnic_gets_its_turn(rig):
    guests = [rig.start(pairs=2, queue_size=64, refill=False) for _ in range(2)]
    for vnic, guest in guests:
        vnic.suspend()
        for pair in (0, 1):
            for index in range(64):
                guest.send(frame(400) + bytes([pair, index]), pair=pair)
    for vnic, _ in guests:
        vnic.resume()
    order = [(sent.vnic, *sent.frame[-2:]) for sent in rig.device.run()]
    for queue in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        assert [index for *source, index in order if tuple(source) == queue] == list(range(64))
        assert order.index((*queue, 0)) < 64


def test_an_announcement_is_asked_for_until_it_is_acknowledged(rig):
    vnic, guest = rig.start()
    vnic.announce()
    assert guest.config.status == LinkStatus.LINK_UP | LinkStatus.ANNOUNCE
    assert guest.handle_interrupt() == Interrupt.CONFIGURATION
    assert guest.config.status == LinkStatus.LINK_UP
    (rarp,) = map(Ether, rig.sent())
    assert (rarp.dst, rarp.src, rarp.type) == ("ff:ff:ff:ff:ff:ff", MAC.hex(":"), 0x8035)


def test_no_announcement_is_asked_of_a_driver_without_the_feature(rig):
    vnic, _ = rig.start(without=Feature.GUEST_ANNOUNCE)
    with pytest.raises(VirtioError, match="no running driver with GUEST_ANNOUNCE"):
        vnic.announce()


def test_a_bad_command_is_refused_and_changes_nothing(rig):
    vnic, guest = rig.start(pairs=2)
    vnic.suspend()
    before = vnic.save()
    vnic.resume()
    many = (400).to_bytes(4, "little") + bytes(2400) + bytes(4)
    bad = [
        *[(0x0000, b""), (0x0000, b"\0\0"), (0x0002, b"\1"), (0x0101, bytes(5))],
        *[(0x0100, bytes(7)), (0x0100, bytes(9)), (0x0100, b"\1" + bytes(7)), (0x0100, many)],
        *[(0x0100, b"\xab\xaa\xaa\x2a" + bytes(6)), (0x0200, b"\x00\x10"), (0x0300, b"\0")],
        *[
            (0x0400, b"\0\0"),
            (0x0400, b"\3\0"),
            (0x0400, b"\1\1"),
            (0x0401, b"\1\0"),
            (0xFF00, b""),
        ],
    ]
    assert [guest.command(*each) for each in bad] == [False] * len(bad)
    vnic.suspend()
    after = vnic.save()
    control_queue = 32 + 32 * 21  # its position has moved on
    assert after[:control_queue] == before[:control_queue]
