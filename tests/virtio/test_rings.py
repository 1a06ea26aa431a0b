"""Chains, indirect tables, mergeable buffers, notifications and interrupts."""

from random import Random

import pytest

from goldwire.driver.virtio.layout import RandomLayout
from goldwire.virtio import Feature, Interrupt
from tests.virtio.rig import (
    INDIRECT,
    NEXT,
    SPARE,
    WRITE,
    frame,
    nonzero,
    offer,
    read16,
    used_entries,
    write_descriptors,
)

HEADER = bytes(12)
TABLE = SPARE + 0x10000


def rx_header(buffers):
    return bytes(10) + buffers.to_bytes(2, "little")


def test_a_chain_is_gathered_whatever_its_cuts(rig):
    vnic, guest = rig.start()
    queue, packet = guest.transmit_queues[0], HEADER + frame(200)
    vnic.memory.write(SPARE + 0xFFD, packet[:5])  # across a page
    vnic.memory.write(SPARE + 0x101, packet[5:13])
    vnic.memory.write(SPARE + 0x23F, packet[13:])
    write_descriptors(vnic, queue.rings.descriptors, (SPARE, 0, NEXT, 2), first=9)
    write_descriptors(vnic, queue.rings.descriptors, (SPARE + 0x101, 8, NEXT, 15), first=2)
    write_descriptors(vnic, queue.rings.descriptors, (SPARE + 0x23F, 199, 0, 77), first=15)
    offer(vnic, queue, (SPARE + 0xFFD, 5, NEXT, 9), head=4)
    assert rig.sent() == [frame(200)]
    assert used_entries(vnic, queue) == [(4, 0)]


def test_an_indirect_table_may_follow_direct_descriptors(rig):
    vnic, guest = rig.start()
    queue = guest.transmit_queues[0]
    vnic.memory.write(SPARE, HEADER + frame(100))
    entries = (SPARE + 12, 30, NEXT, 2), (SPARE + 62, 50, 0, 0), (SPARE + 42, 20, NEXT, 1)
    write_descriptors(vnic, TABLE + 3, *entries)
    offer(vnic, queue, (SPARE, 12, NEXT, 1), (TABLE + 3, 48, INDIRECT | WRITE, 0))
    assert rig.sent() == [frame(100)]


def test_a_chain_may_have_64_buffers(rig):
    vnic, guest = rig.start(queue_size=64)
    vnic.memory.write(SPARE, HEADER + frame(116))
    pieces = [(SPARE + 2 * index, 2, NEXT * (index < 63), index + 1) for index in range(64)]
    offer(vnic, guest.transmit_queues[0], *pieces)
    assert rig.sent() == [frame(116)]


def test_a_received_frame_is_scattered_and_nothing_else_is_written(rig):
    vnic, guest = rig.start(refill=False, without=Feature.MRG_RXBUF)
    queue = guest.receive_queues[0]
    vnic.memory.write(SPARE, b"." * 400)
    pieces = (
        (SPARE + 1, 7, WRITE | NEXT, 1),
        (SPARE, 0, WRITE | NEXT, 2),
        (SPARE + 99, 300, WRITE, 0),
    )
    offer(vnic, queue, *pieces)
    rig.deliver(vnic, frame(61))
    packet = rx_header(1) + frame(61)
    expected = (b"." + packet[:7]).ljust(99, b".") + packet[7:]
    assert vnic.memory.read(SPARE, 400) == expected.ljust(400, b".")
    assert used_entries(vnic, queue) == [(0, 73)]


def test_a_frame_fills_as_many_mergeable_buffers_as_it_needs(rig):
    vnic, guest = rig.start(refill=False)
    queue = guest.receive_queues[0]
    for head in range(5):
        offer(vnic, queue, (SPARE + 100 * head, 100, WRITE, 0), head=head)
    rig.deliver(vnic, frame(250), frame(188))
    assert used_entries(vnic, queue) == [(0, 100), (1, 100), (2, 62), (3, 100), (4, 100)]
    assert vnic.memory.read(SPARE, 262) == rx_header(3) + frame(250)
    assert vnic.memory.read(SPARE + 300, 200) == rx_header(2) + frame(188)


@pytest.mark.parametrize("without", [Feature(0), Feature.MRG_RXBUF], ids=["merged", "single"])
def test_a_frame_without_room_is_dropped_and_uses_nothing(rig, without):
    vnic, guest = rig.start(refill=False, without=without)
    queue = guest.receive_queues[0]
    rig.deliver(vnic, frame())
    offer(vnic, queue, (SPARE, 100, WRITE, 0))
    if without:
        offer(vnic, queue, (SPARE + 100, 100, WRITE, 0), head=1)
    rig.deliver(vnic, frame(89), frame(88))
    assert used_entries(vnic, queue) == [(0, 100)]
    assert nonzero(vnic.counters()) == {"rx_no_buffer": 2, "rx_delivered": 1, "rx_bytes": 88}


def test_a_frame_is_spread_over_64_buffers_at_most(rig):
    vnic, guest = rig.start(refill=False, queue_size=128)
    queue = guest.receive_queues[0]
    for head in range(70):
        offer(vnic, queue, (SPARE + 16 * head, 16, WRITE, 0), head=head)
    rig.deliver(vnic, frame(1013), frame(1012))
    assert vnic.memory.read(SPARE, 1024) == rx_header(64) + frame(1012)
    assert vnic.counters()["rx_no_buffer"] == 1


@pytest.mark.parametrize("queue_size", [1, 2, 32])
@pytest.mark.parametrize("without", [Feature(0), Feature.MRG_RXBUF | Feature.EVENT_IDX], ids=str)
def test_frames_pass_in_random_layouts_while_the_rings_wrap(rig, without, queue_size):
    random = Random(queue_size)
    layout = RandomLayout(random, least_buffer=128 if queue_size > 2 else 2000)
    vnic, guest = rig.start(queue_size=queue_size, without=without, layout=layout)
    for seed in range(2 * queue_size + 3):
        each = frame(random.choice([14, 60, random.randint(14, 1514)]), seed=seed)
        assert guest.send(each)
        assert rig.sent() == [each]
        assert rig.received(vnic, guest, each) == [each]


def test_the_largest_ring_is_served_with_one_notification(rig):
    _, guest = rig.start(rig.add(memory_bytes=1 << 22), queue_size=1024, refill=False)
    queue = guest.transmit_queues[0]
    frames = [frame(20, seed=seed) for seed in range(1024)]
    assert all(queue.add(HEADER + each) for each in frames)
    assert not queue.add(HEADER + frame())
    queue.publish()
    assert rig.sent() == frames


def test_a_guest_may_see_its_memory_above_4_gib(rig):
    assert rig.passes_traffic(*rig.start(rig.add(guest_address=0xFFFF_FFFF_FFF0_0000)))


def test_the_device_asks_for_a_notification_once_it_has_seen_all(rig):
    vnic, guest = rig.start()
    queue = guest.transmit_queues[0]
    for count in (1, 2, 3):
        queue.add(HEADER + frame())
        assert queue.publish()
        assert rig.sent() == [frame()]
        assert read16(vnic, queue.rings.used + 4 + 8 * 16) == count


def test_the_event_index_holds_the_interrupt_back(rig):
    vnic, guest = rig.start()
    guest.receive_queues[0].interrupt_after(3)
    levels = []
    for _ in range(5):
        rig.deliver(vnic, frame())
        levels.append(rig.device.interrupts)
        vnic.registers.write32(0x64, 1)
    assert levels == [0, 0, 1, 0, 0]


def test_with_the_event_index_the_no_interrupt_flag_means_nothing(rig):
    vnic, guest = rig.start()
    vnic.memory.write(guest.receive_queues[0].rings.available, b"\x01\x00")
    rig.deliver(vnic, frame())
    assert rig.device.interrupts == 1


def test_without_it_the_flag_decides_and_no_event_is_written(rig):
    vnic, guest = rig.start(without=Feature.EVENT_IDX)
    queue = guest.transmit_queues[0]
    levels = []
    for wish in (None, 1, 1, None):
        queue.interrupt_after(wish)
        guest.send(frame())
        assert rig.sent() == [frame()]
        levels.append(rig.device.interrupts)
        guest.handle_interrupt()
    assert levels == [0, 1, 1, 0]
    assert read16(vnic, queue.rings.available_event) == 0


def test_each_cause_of_the_interrupt_is_acknowledged_by_itself(rig):
    rig.start()
    vnic, _ = rig.start()
    rig.deliver(vnic, frame())
    vnic.announce()
    assert vnic.registers.read32(0x60) == Interrupt.USED_BUFFER | Interrupt.CONFIGURATION
    vnic.registers.write32(0x64, 1)
    assert (vnic.registers.read32(0x60), rig.device.interrupts) == (2, 0b10)
    vnic.registers.write32(0x64, 2)
    assert rig.device.interrupts == 0
