"""A guest that breaks the rules stops its own vNIC, and nothing else."""

import pytest

from goldwire.driver.virtio import VirtioError
from goldwire.virtio import Feature, Interrupt, Status
from goldwire_tb.launcher import simulate
from goldwire_tb.virtio.env import virtio_design
from tests.virtio.rig import (
    INDIRECT,
    MEMORY_BYTES,
    NEXT,
    OTHER_MAC,
    SPARE,
    WRITE,
    frame,
    offer,
    used_entries,
    write_descriptors,
)

START = 0x40_0000  # where the hostile guest sees its window
END = START + MEMORY_BYTES
DATA = START + SPARE
TABLE = DATA + 0x1000
SIZE = 16

# The fault, the descriptors from the head on, and the indirect table. `way` is the flag that the
# queue's first buffer should have.
CHAINS = {
    "loop_of_one": lambda way: ("chain_length", [(DATA, 0, way | NEXT, 0)], []),
    "loop_of_two": lambda way: (
        "chain_length",
        [(DATA, 1, way | NEXT, 1), (DATA, 0, way | NEXT, 0)],
        [],
    ),
    "loop_in_a_table": lambda way: (
        "chain_length",
        [(TABLE, 16, INDIRECT, 0)],
        [(DATA, 1, way | NEXT, 0)],
    ),
    "65_buffers": lambda way: (
        "chain_length",
        [(TABLE, 16 * 65, INDIRECT, 0)],
        [(DATA, 9, way | NEXT * (index < 64), index + 1) for index in range(65)],
    ),
    "next_beyond_the_ring": lambda way: ("descriptor_index", [(DATA, 99, way | NEXT, SIZE)], []),
    "next_beyond_the_table": lambda way: (
        "descriptor_index",
        [(TABLE, 16, INDIRECT, 0)],
        [(DATA, 99, way | NEXT, 1), (DATA, 99, way, 0)],
    ),
    "wrong_direction": lambda way: (
        "direction",
        [(DATA, 99, WRITE | NEXT, 1), (DATA, 99, 0, 0)],
        [],
    ),
    "wrong_direction_in_a_table": lambda way: (
        "direction",
        [(TABLE, 32, INDIRECT | way, 0)],
        [(DATA, 99, WRITE | NEXT, 1), (DATA, 99, 0, 0)],
    ),
    "below_the_window": lambda way: ("window", [(START - 1, 99, way, 0)], []),
    "across_its_end": lambda way: ("window", [(END - 98, 99, way, 0)], []),
    "beyond_it": lambda way: ("window", [(END + 4096, 99, way, 0)], []),
    "empty_and_beyond_it": lambda way: ("window", [(END + 1, 0, way, 0)], []),
    "high_bits": lambda way: ("window", [(DATA | 1 << 63, 99, way, 0)], []),
    "around_the_address_space": lambda way: ("window", [((1 << 64) - 1, END, way, 0)], []),
    "huge_length": lambda way: ("window", [(DATA, 0xFFFF_FFFF, way, 0)], []),
    "bad_second_buffer": lambda way: (
        "window",
        [(DATA, 999, way | NEXT, 1), (END, 1, way, 0)],
        [],
    ),
    "table_across_the_end": lambda way: ("window", [(END - 16, 32, INDIRECT, 0)], []),
    "nested_table": lambda way: (
        "indirect",
        [(TABLE, 16, INDIRECT, 0)],
        [(TABLE, 16, INDIRECT, 0)],
    ),
    "table_with_next": lambda way: (
        "indirect",
        [(TABLE, 16, INDIRECT | NEXT, 0)],
        [(DATA, 99, way, 0)],
    ),
    "empty_table": lambda way: ("indirect", [(TABLE, 0, INDIRECT, 0)], []),
    "ragged_table": lambda way: ("indirect", [(TABLE, 24, INDIRECT, 0)], [(DATA, 99, way, 0)]),
}
QUEUES = ["receive", "transmit", "control"]


class Scene:
    """A hostile guest, and a neighbour whose window starts where the other's ends, or later."""

    def __init__(self, rig, gap=0, **options):
        self.rig = rig
        self.vnic = rig.add(guest_address=START, host_address=0x2000_0000)
        self.neighbour = rig.start(rig.add(OTHER_MAC, host_address=self.vnic.window.stop + gap))
        _, self.guest = rig.start(self.vnic, queue_size=SIZE, refill=False, **options)

    def queue(self, role):
        guest = self.guest
        queues = guest.receive_queues[0], guest.transmit_queues[0], guest.control_queue
        return queues[QUEUES.index(role)]

    def expect_contained(self, fault, queue):
        """The scoreboard holds the RTL to the window, and this the model."""
        rig, vnic = self.rig, self.vnic
        rig.deliver(vnic, frame())
        assert (vnic.fault, Status.NEEDS_RESET in self.guest.status) == (fault, True)
        assert vnic.registers.read32(0x60) == Interrupt.CONFIGURATION
        assert used_entries(vnic, queue) == []
        assert vnic.memory.read(DATA, 1000) == bytes(1000)
        for _, address, length in getattr(rig.device, "accesses", []):
            windows = vnic.window, self.neighbour[0].window
            assert any(address in each and address + length - 1 in each for each in windows)
        assert rig.passes_traffic(*self.neighbour)
        assert rig.passes_traffic(*rig.start(vnic))
        assert vnic.fault is None


@pytest.mark.parametrize("role", QUEUES)
@pytest.mark.parametrize("chain", CHAINS)
def test_a_bad_chain_is_contained(rig, chain, role):
    scene = Scene(rig)
    fault, descriptors, table = CHAINS[chain](WRITE if role == "receive" else 0)
    write_descriptors(scene.vnic, TABLE, *table)
    offer(scene.vnic, scene.queue(role), *descriptors)
    scene.expect_contained(fault, scene.queue(role))


@pytest.mark.parametrize("role", QUEUES)
@pytest.mark.parametrize("chain", ["across_its_end", "beyond_it", "table_across_the_end"])
def test_nothing_beyond_the_window_is_read_ahead(rig, chain, role):
    """A read of a neighbour's window looks like the neighbour's own, so here none is there."""
    scene = Scene(rig, gap=0x10000)
    fault, descriptors, _ = CHAINS[chain](WRITE if role == "receive" else 0)
    offer(scene.vnic, scene.queue(role), *descriptors)
    scene.expect_contained(fault, scene.queue(role))


@pytest.mark.parametrize("role", QUEUES)
@pytest.mark.parametrize("head", [SIZE, 0xFFFF])
def test_a_head_beyond_the_ring_is_contained(rig, role, head):
    scene = Scene(rig)
    scene.queue(role).offer(head)
    scene.queue(role).publish()
    scene.expect_contained("descriptor_index", scene.queue(role))


@pytest.mark.parametrize("role", QUEUES)
@pytest.mark.parametrize("index", [SIZE + 1, 0xFFFF])
def test_an_available_index_out_of_range_is_contained(rig, role, index):
    scene = Scene(rig)
    scene.queue(role).offered = index
    scene.queue(role).publish()
    scene.expect_contained("available_index", scene.queue(role))


def test_a_table_needs_its_feature(rig):
    scene = Scene(rig, without=Feature.INDIRECT_DESC)
    write_descriptors(scene.vnic, TABLE, (DATA, 99, 0, 0))
    offer(scene.vnic, scene.queue("transmit"), (TABLE, 16, INDIRECT, 0))
    scene.expect_contained("indirect", scene.queue("transmit"))


@pytest.mark.parametrize("answer", [[], [(DATA, 0, WRITE, 0)]], ids=["none", "empty"])
def test_a_command_needs_room_for_its_answer(rig, answer):
    scene = Scene(rig)
    offer(scene.vnic, scene.queue("control"), (DATA, 3, NEXT * len(answer), 1), *answer)
    scene.expect_contained("direction", scene.queue("control"))


@pytest.mark.parametrize(
    "registers",
    [
        *({0x38: size} for size in (0, 3, 2048, 0x10010)),
        *({0x80: DATA + 8}, {0x90: DATA + 1}, {0xA0: DATA + 2}),
        *({0x80: END - 240}, {0x90: END - 36}, {0xA0: END - 132}, {0xA0: START - 4}, {0x84: 1}),
    ],
    ids=str,
)
def test_a_bad_ring_never_becomes_ready(rig, registers):
    scene = Scene(rig)
    for offset, value in {0x30: 1, 0x44: 0, **registers}.items():
        scene.vnic.registers.write32(offset, value)
    scene.vnic.registers.write32(0x44, 1)
    assert scene.vnic.registers.read32(0x44) == 0
    scene.expect_contained("ring", scene.queue("transmit"))


def test_the_last_byte_of_the_window_may_be_used(rig):
    scene = Scene(rig)
    scene.vnic.memory.write(END - 60, frame())
    offer(scene.vnic, scene.queue("transmit"), (DATA, 12, NEXT, 1), (END - 60, 60, 0, 0))
    assert rig.sent() == [frame()]
    offer(scene.vnic, scene.queue("receive"), (END - 73, 73, WRITE, 0))
    rig.deliver(scene.vnic, frame(61))
    assert scene.vnic.memory.read(END - 61, 61) == frame(61)


def test_chains_before_a_bad_one_are_finished_and_none_after_it(rig):
    vnic, guest = rig.start()
    queue = guest.transmit_queues[0]
    queue.add(bytes(12) + frame(70))
    queue.offer(SIZE)
    queue.add(bytes(12) + frame(71))
    queue.publish()
    assert rig.sent() == [frame(70)]
    assert len(queue.take_used()) == 1
    assert rig.received(vnic, guest, frame()) == []
    with pytest.raises(VirtioError, match="needs a reset"):
        guest.set_promiscuous(False)
    vnic.registers.write32(0x70, 15)  # only a reset clears it
    assert Status.NEEDS_RESET in vnic.status


def test_notifications_of_queues_that_do_not_exist_are_ignored(rig):
    vnic, guest = rig.start()
    for number in (2, 3, 5, 16, 0x101, 0x1_0001, 0xFFFF_FFFF):
        vnic.registers.write32(0x50, number)
    assert rig.passes_traffic(vnic, guest)


@pytest.mark.parametrize("role", ["receive", "transmit"])
@pytest.mark.parametrize("area", ["descriptors", "available", "buffer", "used"])
def test_a_bus_error_stops_only_its_vnic(kind, open_rig, area, role):
    scene = Scene(rig := open_rig(kind, check=False))
    queue = scene.queue(role)
    address = DATA if area == "buffer" else getattr(queue.rings, area)
    rig.device.memory.add_fault(scene.vnic.window.start + address - START, 32)
    offer(scene.vnic, queue, (DATA, 99, WRITE if role == "receive" else 0, 0))
    rig.device.receive(scene.vnic.number, frame())
    assert len(rig.device.run()) == (area == "used" and role == "transmit")
    assert (scene.vnic.fault, used_entries(scene.vnic, queue)) == ("bus", [])
    assert rig.passes_traffic(*scene.neighbour)
    rig.device.memory.clear_faults()
    assert rig.passes_traffic(*rig.start(scene.vnic))


def test_a_failed_read_of_a_rings_entry_stops_the_vnic(kind, open_rig):
    scene = Scene(rig := open_rig(kind, check=False))
    vnic, queue = scene.vnic, scene.queue("transmit")
    # The index ahead of the entries is read well, even in beats of 8 bytes.
    for _ in range(2):
        assert scene.guest.send(frame())
    assert len(rig.sent()) == 2
    rig.device.memory.add_fault(vnic.window.start + queue.rings.available + 8 - START, 2)
    assert scene.guest.send(frame())
    assert (rig.sent(), vnic.fault, len(used_entries(vnic, queue))) == ([], "bus", 2)
    assert rig.passes_traffic(*scene.neighbour)


def test_a_failed_read_of_the_used_event_stops_the_vnic_after_its_frame(rig):
    """The scoreboard can follow this one bus error, since no data depends on the read."""
    scene = Scene(rig)
    vnic, queue = scene.vnic, scene.queue("transmit")
    rig.device.memory.add_fault(vnic.window.start + queue.rings.used_event - START, 2)
    assert scene.guest.send(frame())
    assert rig.sent() == [frame()]
    assert (vnic.fault, len(used_entries(vnic, queue))) == ("bus", 1)
    assert vnic.registers.read32(0x60) == Interrupt.CONFIGURATION
    assert rig.passes_traffic(*scene.neighbour)


@pytest.mark.rtl
@pytest.mark.parametrize("config", ["small", "fast"])
def test_a_guest_that_only_ever_notifies_holds_up_no_neighbour(config):
    simulate(virtio_design(config), "tests.virtio.nagging_bench", random_start=True)
