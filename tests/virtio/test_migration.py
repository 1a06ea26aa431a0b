"""The dirty log, saved state, and migration under load."""

import zlib
from pathlib import Path
from random import Random

import pytest

from goldwire.driver.virtio import GuestDriver, Migration, VirtioError
from goldwire.driver.virtio.layout import RandomLayout
from goldwire.driver.virtio.state import SavedState
from goldwire.regs.virtio import SavedQueue
from goldwire.virtio import Status
from goldwire.virtio.spec import HEADER_BYTES
from tests.virtio.rig import (
    KINDS,
    MAC,
    MEMORY_BYTES,
    OTHER_MAC,
    SPARE,
    WRITE,
    frame,
    offer,
    write_descriptors,
)

STORED = Path(__file__).parents[1] / "data" / "virtio" / "state-version-1.bin"
GROUP = bytes.fromhex("01005e000001")
RARP = b"\x80\x35"


def test_the_log_names_exactly_the_pages_that_the_device_wrote(rig):
    vnic, guest = rig.start(rig.add(guest_address=0x7000_0000), refill=False, queue_size=256)
    start, spare_page = 0x7000_0000, SPARE // 4096
    offer(vnic, guest.receive_queues[0], (start + SPARE + 4000, 9000, WRITE, 0))
    rig.device.run()
    vnic.start_log()
    assert vnic.take_dirty_pages() == []
    rig.deliver(vnic, frame(200))
    used_page = (guest.receive_queues[0].rings.used - start) // 4096
    assert vnic.take_dirty_pages() == [used_page, spare_page, spare_page + 1]
    assert vnic.take_dirty_pages() == []
    vnic.memory.write(start + 9 * 4096 - 1, b"ab")
    assert vnic.take_dirty_pages() == [8, 9]
    vnic.stop_log()
    assert rig.passes_traffic(*rig.start(vnic))


@pytest.mark.parametrize("pages", [1, 2, 3])
@pytest.mark.parametrize("beyond", [-1, 0, 1])
def test_the_log_is_exact_for_a_frame_that_ends_at_the_end_of_a_page(rig, pages, beyond):
    vnic, guest = rig.start(rig.add(mtu=9000), refill=False)
    length = 4096 * pages - 3996 + beyond
    offer(vnic, guest.receive_queues[0], (SPARE + 3996, 9100, WRITE, 0))
    rig.device.run()
    vnic.start_log()
    rig.deliver(vnic, frame(length - HEADER_BYTES))
    in_buffer = [page - SPARE // 4096 for page in vnic.take_dirty_pages() if page >= SPARE // 4096]
    assert in_buffer == list(range(pages + (beyond > 0)))


def test_a_suspended_vnic_touches_nothing_and_catches_up_when_resumed(rig):
    vnic, guest = rig.start()
    vnic.suspend()
    guest.send(frame())
    memory = vnic.memory.read(0, 0x10000)
    rig.deliver(vnic, frame())
    assert vnic.memory.read(0, 0x10000) == memory
    assert vnic.counters()["rx_stopped"] == 1
    vnic.resume()
    assert rig.sent() == [frame()]


def configured_state(rig):
    vnic, guest = rig.start(rig.add(mtu=1400), pairs=2)
    guest.set_mac(OTHER_MAC)
    guest.set_promiscuous(False)
    guest.set_mac_filter(multicast=[GROUP])
    guest.add_vlan(300)
    assert rig.received(vnic, guest, frame(dst=GROUP))
    guest.send(frame(), pair=1)
    assert rig.sent()
    vnic.announce()
    vnic.suspend()
    return vnic.save()


def test_the_model_and_the_rtl_save_the_same_bytes(rig, model_rig):
    assert configured_state(rig) == configured_state(model_rig)


def test_a_state_of_version_1_opens_and_works(rig):
    """The file is `configured_state` as the first release saved it. Never make it anew."""
    vnic = rig.host.restore_vnic(STORED.read_bytes(), number=1)
    assert (vnic.mac, vnic.mtu, vnic.pairs, vnic.suspended) == (MAC, 1400, 2, True)
    assert vnic.save() == STORED.read_bytes()
    assert (vnic.status, vnic.registers.read32(0x60)) == (Status(15), 3)
    # Its guest's memory is gone, so here are the available indices, and two buffers for pair 1.
    for available, index in ((0x100, 1), (0x300, 2), (0x500, 0), (0x700, 1), (0x900, 5)):
        vnic.memory.write(available + 2, index.to_bytes(2, "little"))
    vnic.memory.write(0x304, b"\0\0\1\0")
    write_descriptors(vnic, 0x200, (SPARE, 100, WRITE, 0), (SPARE + 100, 100, WRITE, 0))
    vnic.resume()
    wanted = [frame(dst=OTHER_MAC, vlan=300), frame(dst=GROUP)]
    rig.deliver(vnic, frame(dst=MAC), frame(dst=OTHER_MAC, vlan=301), *wanted, hint=1)
    assert [vnic.memory.read(SPARE + at, 60) for at in (12, 112)] == wanted
    assert (vnic.fault, vnic.counters()["rx_filtered"]) == (None, 2)


def resealed(body):
    return body + zlib.crc32(body).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda state: b"", "not the saved state of a vNIC"),
        (lambda state: state.hex(), "not the saved state of a vNIC"),
        (lambda state: state[:20], "damaged: it ends after 20 bytes"),
        (lambda state: state[:-1], "damaged: it has 867 bytes, not 868"),
        (lambda state: state[:100] + b"\x55" + state[101:], "damaged: its CRC is wrong"),
        (lambda state: state[:6] + b"\2\0", "has version 2, and this release .* opens version 1"),
        (lambda state: resealed(state[:33] + b"\1" + state[34:-4]), "26 blocks do not suit"),
        (lambda state: resealed(state[:32] + b"\2" + state[33:-4]), "of another version"),
        (lambda state: resealed(state[:-36] + b"\1" + state[-35:-4]), "RESTORE .* out of range"),
    ],
)
def test_a_newer_or_damaged_state_is_refused_with_its_cause(model_rig, spoil, complaint):
    with pytest.raises(VirtioError, match=complaint):
        model_rig.host.restore_vnic(spoil(STORED.read_bytes()))
    assert model_rig.device.present == 0


def test_a_state_fits_only_a_vnic_like_its_own(model_rig):
    with pytest.raises(VirtioError, match="needs mtu=1400, and this vNIC has 1500"):
        model_rig.add(suspended=True).restore(STORED.read_bytes())


def test_a_restored_ring_cannot_lie_outside_the_window(rig):
    saved = SavedState.unpack(STORED.read_bytes())
    saved.blocks[-1] = SavedQueue.unpack(saved.blocks[-1])._replace(used=MEMORY_BYTES - 4).pack()
    with pytest.raises(VirtioError, match="out of range"):
        rig.host.restore_vnic(saved.pack())


def test_indices_wrap_at_65536(rig):
    vnic, guest = rig.start(refill=False)
    vnic.suspend()
    saved = SavedState.unpack(vnic.save())
    for block, queue in ((22, guest.receive_queues[0]), (23, guest.transmit_queues[0])):
        saved.blocks[block] = SavedQueue.unpack(saved.blocks[block])._replace(position=65533).pack()
        queue.offered = queue.taken = 65533
        for address in (queue.rings.available_index, queue.rings.used_index):
            vnic.memory.write(address, (65533).to_bytes(2, "little"))
    guest.refill()
    vnic.restore(saved.pack())
    vnic.resume()
    rig.device.run()
    guest.receive_queues[0].interrupt_after(4)
    guest.transmit_queues[0].interrupt_after(None)
    levels = []
    for _ in range(5):
        assert rig.passes_traffic(vnic, guest)
        levels.append(rig.device.interrupts)
    assert levels == [0, 0, 0, 1, 1]


class Load:
    """Numbered frames both ways on two pairs. It never lets the device come to rest."""

    def __init__(self, rig, seed):
        self.random = Random(seed)
        self.rig = rig
        self.vnic = rig.add(guest_address=1 << 32)
        layout = RandomLayout(self.random, least_buffer=400)
        self.guest = GuestDriver(self.vnic.registers, self.vnic.memory, pairs=2, layout=layout)
        self.offered, self.received, self.queued, self.left = [], [], [], []

    def burst(self, count=10):
        for _ in range(count):
            pair = self.random.randrange(2)
            self.offered.append(self._numbered(len(self.offered), pair))
            self.rig.device.receive(self.vnic.number, self.offered[-1], pair)
            outgoing = self._numbered(len(self.queued), pair)
            if self.guest.send(outgoing, pair=pair):
                self.queued.append(outgoing)

    def step(self):
        self.received += [each.frame for each in self.guest.receive()]
        self.burst()
        self.left += [each.frame for each in self.rig.device.run(6)]

    def _numbered(self, number, pair):
        return frame(self.random.randint(60, 900), seed=number) + number.to_bytes(2) + bytes([pair])


def by_pair(frames):
    return [[each for each in frames if each[-1] == pair] for pair in (0, 1)]


@pytest.mark.parametrize("there", KINDS)
@pytest.mark.parametrize("here", KINDS)
def test_a_vnic_migrates_under_load_and_no_frame_is_lost_or_doubled(open_rig, here, there):
    source, destination = open_rig(here, latency=50), open_rig(there, latency=50)
    destination.add(OTHER_MAC)  # so that the number and the window's address both change
    load = Load(source, seed=3)
    old = load.vnic
    load.step()
    migration = Migration(old, destination.host)
    for _ in range(5):
        load.step()
        assert 0 < migration.copy_dirty_pages() < MEMORY_BYTES // 4096 // 4
    load.burst(20)  # the guest pauses with frames in its rings, and on their way to it
    old.suspend()
    migration.copy_dirty_pages()
    everything = 1 << 32, MEMORY_BYTES
    assert migration.target.memory.read(*everything) == old.memory.read(*everything)
    new = migration.finish()
    load.left += source.sent()
    left_before = len(load.left)
    accepted_before = old.counters()["rx_delivered"]
    assert left_before < len(load.queued), "the target should inherit frames to send"
    assert len(load.received) < accepted_before, "the guest should move with frames unread"
    old.remove()
    load.guest.move_to(new.registers, new.memory)
    load.rig, load.vnic = destination, new
    load.guest.handle_interrupt()
    for _ in range(4):
        load.step()
    load.left += destination.sent()
    load.received += [each.frame for each in load.guest.receive()]

    announcements = [each for each in load.left[left_before:] if each[12:14] == RARP]
    assert len(announcements) == 1
    load.left.remove(announcements[0])
    assert by_pair(load.left) == by_pair(load.queued)
    accepted = accepted_before + new.counters()["rx_delivered"]
    assert len(load.received) == len(set(load.received)) == accepted
    kept = [each for each in load.offered if each in set(load.received)]
    assert by_pair(load.received) == by_pair(kept)
    assert kept[-30:] == load.offered[-30:]


def test_without_the_devices_log_the_guest_would_lose_frames(open_rig, monkeypatch):
    source, destination = open_rig("model"), open_rig("model")
    vnic, guest = source.start()
    migration = Migration(vnic, destination.host)
    source.deliver(vnic, frame())
    monkeypatch.setattr(vnic, "_take_dirty_pages", lambda: sorted(vnic.memory.dirty_pages))
    new = migration.finish()
    assert len(guest.receive_queues[0].take_used()) == 1
    assert new.memory.read(guest.receive_queues[0].rings.used_index, 2) == bytes(2)


def test_a_cancelled_migration_leaves_the_source_running(rig, model_rig):
    vnic, guest = rig.start()
    migration = Migration(vnic, model_rig.host)
    vnic.suspend()
    migration.cancel()
    assert model_rig.device.present == 0
    assert rig.passes_traffic(vnic, guest)
    with pytest.raises(VirtioError, match="is over"):
        migration.finish()


def test_a_vnic_that_needs_a_reset_still_does_after_it_has_moved(rig, model_rig):
    vnic, guest = model_rig.start()
    guest.transmit_queues[0].offer(99)
    guest.transmit_queues[0].publish()
    model_rig.device.run()
    new = Migration(vnic, rig.host).finish()
    assert (new.fault, Status.NEEDS_RESET in new.status) == ("descriptor_index", True)
    assert rig.passes_traffic(*rig.start(new))
