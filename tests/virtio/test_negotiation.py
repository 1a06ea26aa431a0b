"""The virtio-mmio registers, at the offsets that the rules give."""

from random import Random

import pytest

from goldwire.driver.virtio import GuestDriver, VirtioError
from goldwire.virtio import Feature, Status
from tests.virtio.rig import MAC, MEMORY_BYTES, OTHER_MAC, frame

VERSION_1 = 1 << 32
CTRL_VQ, CTRL_RX, MQ = 1 << 17, 1 << 18, 1 << 22


def propose(registers, features):
    """Return the status after the driver has tried to set FEATURES_OK."""
    registers.write32(0x70, 3)
    for half in (0, 1):
        registers.write32(0x24, half)
        registers.write32(0x20, features >> 32 * half & 0xFFFF_FFFF)
    registers.write32(0x70, 11)
    return registers.read32(0x70)


def queue_sizes(registers):
    sizes = []
    for number in (0, 1, 2, 3, 4, 5, 0x100):
        registers.write32(0x30, number)
        sizes.append(registers.read32(0x34))
    return sizes


def test_a_vnic_says_what_it_is(rig):
    registers = rig.add(mtu=1400).registers
    assert [registers.read32(at) for at in (0, 4, 8, 12)] == [0x74726976, 2, 1, 0x45524957]
    config = b"".join(registers.read32(0x100 + at).to_bytes(4, "little") for at in range(0, 16, 4))
    assert config == MAC + bytes.fromhex("0100 0200 7805 00000000")
    assert registers.read32(0xB0) == 0xFFFF_FFFF  # no shared memory
    offered = 0
    for word in range(3):
        registers.write32(0x14, word)
        offered |= registers.read32(0x10) << 32 * word
    bits = [bit for bit in range(96) if offered >> bit & 1]
    assert bits == [0, 1, 3, 5, 15, 16, 17, 18, 19, 21, 22, 23, 28, 29, 32, 33]


@pytest.mark.rtl
@pytest.mark.parametrize("seed", range(3))
def test_after_any_writes_every_register_reads_as_the_models(open_rig, seed):
    random, offsets = Random(seed), range(0, 0x114, 4)
    both = [open_rig(kind).add().registers for kind in ("model", "small")]
    often = [0x14, 0x24, 0x20, 0x30, 0x38, 0x44, 0x70]
    for _ in range(12):
        for _ in range(30):
            offset = random.choice(random.choice([offsets, often]))
            edge = (1 << random.choice([8, 15, 16, 31])) - random.randrange(2)
            value = random.choice([random.randrange(4), random.randrange(16), edge])
            for registers in both:
                registers.write32(offset, value)
        expected, actual = ({at: each.read32(at) for at in offsets} for each in both)
        assert actual == expected


def test_an_empty_slot_has_device_id_0_and_ignores_writes(rig):
    vnic = rig.add()
    vnic.remove()
    vnic.registers.write32(0x70, 1)
    assert [vnic.registers.read32(at) for at in (0, 8, 0x70, 0x100)] == [0x74726976, 0, 0, 0]
    with pytest.raises(VirtioError, match="no network device"):
        GuestDriver(vnic.registers, vnic.memory)


@pytest.mark.parametrize(
    ("features", "status"),
    [
        (VERSION_1, 11),
        (VERSION_1 | CTRL_VQ | CTRL_RX | MQ, 11),
        (0, 3),
        (VERSION_1 | 1 << 34, 3),
        (VERSION_1 | 1 << 11, 3),
        (VERSION_1 | CTRL_RX, 3),
        (VERSION_1 | MQ, 3),
    ],
)
def test_features_ok_stays_only_for_a_legal_subset(rig, features, status):
    assert propose(rig.add().registers, features) == status


@pytest.mark.parametrize(
    ("features", "queues"),
    [(VERSION_1, 2), (VERSION_1 | CTRL_VQ, 3), (VERSION_1 | CTRL_VQ | MQ, 5)],
)
def test_the_features_decide_which_queues_exist(rig, features, queues):
    registers = rig.add().registers
    propose(registers, features)
    registers.write32(0x24, 0)
    registers.write32(0x20, 0xFFFF_FFFF)  # too late to count
    assert queue_sizes(registers) == [1024] * queues + [0] * (7 - queues)


@pytest.mark.parametrize("without", [*Feature, Feature(sum(Feature))], ids=lambda f: f.name[:14])
def test_traffic_passes_without_any_one_feature(rig, without):
    assert rig.passes_traffic(*rig.start(without=without))


def test_nothing_moves_before_driver_ok(rig):
    vnic = rig.add()
    propose(vnic.registers, VERSION_1)
    rig.deliver(vnic, frame())
    assert vnic.counters()["rx_stopped"] == 1


def test_a_reset_undoes_what_the_driver_set(rig):
    vnic, guest = rig.start(pairs=2)
    guest.set_mac(OTHER_MAC)
    guest.set_promiscuous(False)
    rig.deliver(vnic, frame(dst=OTHER_MAC))
    assert rig.device.interrupts == 1
    guest.reset()
    assert (vnic.status, rig.device.interrupts, guest.config.mac) == (Status(0), 0, MAC)
    vnic.registers.write32(0x30, 0)
    assert vnic.registers.read32(0x44) == 0

    _, guest = rig.start(vnic)
    stranger = frame(dst=bytes.fromhex("0200000000aa"))
    rig.deliver(vnic, stranger, hint=1)
    assert guest.receive() == [(stranger, 0, False)]


def test_a_queue_that_is_taken_out_of_service_leaves_the_others_running(rig):
    vnic, guest = rig.start()
    vnic.registers.write32(0x30, 0)
    vnic.registers.write32(0x44, 0)
    assert rig.received(vnic, guest, frame()) == []
    assert vnic.counters()["rx_no_buffer"] == 1
    guest.send(frame())
    assert rig.sent() == [frame()]


def test_a_ready_queue_cannot_be_moved(rig):
    vnic, guest = rig.start()
    for number in (0, 1):
        vnic.registers.write32(0x30, number)
        for offset in (0x38, 0x80, 0x84, 0x90, 0x94, 0xA0, 0xA4):
            vnic.registers.write32(offset, 0x7000_0001)
    assert rig.passes_traffic(vnic, guest)


@pytest.mark.parametrize("beyond", [False, True])
@pytest.mark.parametrize(
    ("register", "length", "alignment"), [(0x80, 16 * 16, 16), (0x90, 38, 2), (0xA0, 134, 4)]
)
def test_a_ring_may_reach_the_windows_end_and_no_further(rig, register, length, alignment, beyond):
    vnic = rig.add()
    registers = vnic.registers
    assert propose(registers, VERSION_1) == 11
    last_place = (MEMORY_BYTES - length) // alignment * alignment
    rings = {0x80: 0x1000, 0x90: 0x2000, 0xA0: 0x3000, register: last_place + alignment * beyond}
    for offset, value in {0x30: 0, 0x38: 16, **rings, 0x44: 1}.items():
        registers.write32(offset, value)
    assert (registers.read32(0x44), vnic.fault) == ((0, "ring") if beyond else (1, None))
