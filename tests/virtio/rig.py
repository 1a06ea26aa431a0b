"""A device with its host driver, and what the tests send through it."""

import struct
from contextlib import nullcontext
from random import Random

import pytest

from goldwire.driver.virtio import GuestDriver, HostDriver
from goldwire.virtio import Virtio
from goldwire.virtio.spec import ALL_FEATURES
from tests.hca.memories import FailingMemory, WatchedMemory, _FailingView

KINDS = ["model", pytest.param("small", marks=pytest.mark.rtl)]

MAC = bytes.fromhex("020000000001")
OTHER_MAC = bytes.fromhex("020000000002")
PEER_MAC = bytes.fromhex("0200000000ee")
MEMORY_BYTES = 1 << 20
#: The guest's driver never gets this far, so tests can put their own buffers here.
SPARE = MEMORY_BYTES - 0x20000

NEXT, WRITE, INDIRECT = 1, 2, 4


class WatchedModel(Virtio):
    """The model of `small`. It notes its own accesses, and its memory fails as the RTL's can."""

    def __init__(self):
        self._host_side = FailingMemory()
        device_side = WatchedMemory(_FailingView(self._host_side))
        self.accesses = device_side.accesses
        super().__init__(device_side, vnics=2, pairs=2)

    @property
    def memory(self):
        return self._host_side


def open_device(kind, **options):
    if kind == "model":
        return nullcontext(WatchedModel())
    from goldwire_tb.virtio import RtlVirtio

    return RtlVirtio(config=kind, **options)


class Rig:
    def __init__(self, device):
        self.device = device
        self.host = HostDriver(device, device.memory, region=range(0x1234_5000, 1 << 30))

    def add(self, mac=MAC, **options):
        return self.host.add_vnic(mac, **{"memory_bytes": MEMORY_BYTES, **options})

    def start(self, vnic=None, *, without=0, queue_size=16, **options):
        """A vNIC and its running guest."""
        vnic = vnic or self.add()
        options.setdefault("features", ALL_FEATURES ^ without)
        guest = GuestDriver(vnic.registers, vnic.memory, queue_size=queue_size, **options)
        self.device.run()
        return vnic, guest

    def sent(self):
        return [sent.frame for sent in self.device.run()]

    def deliver(self, vnic, *frames, hint=0):
        for each in frames:
            self.device.receive(vnic.number, each, hint)
        assert self.device.run() == []

    def received(self, vnic, guest, *frames):
        """Which of the frames reach the guest."""
        self.deliver(vnic, *frames)
        return [each.frame for each in guest.receive()]

    def passes_traffic(self, vnic, guest):
        probe = frame(90, dst=vnic.mac)
        assert guest.send(probe)
        return self.device.run() == [(vnic.number, probe)] and (
            self.received(vnic, guest, probe) == [probe]
        )


def frame(length=60, *, dst=MAC, vlan=None, tpid=0x8100, seed=0):
    tag = b"" if vlan is None else struct.pack("!HH", tpid, vlan)
    body = Random(f"{length} {seed}").randbytes(length)
    return (dst + PEER_MAC + tag + b"\x88\xb5" + body)[:length]


def write_descriptors(vnic, table, *descriptors, first=0):
    """Each is (address, length, flags, next)."""
    data = b"".join(struct.pack("<QIHH", *descriptor) for descriptor in descriptors)
    vnic.memory.write(table + 16 * first, data)


def offer(vnic, queue, *descriptors, head=0):
    """Make a chain available behind the driver's back."""
    write_descriptors(vnic, queue.rings.descriptors, *descriptors, first=head)
    queue.offer(head)
    queue.publish()


def read16(vnic, address):
    return int.from_bytes(vnic.memory.read(address, 2), "little")


def used_entries(vnic, queue):
    """Every (head, length) that has been published, for a ring that has not wrapped."""
    count = read16(vnic, queue.rings.used + 2)
    return list(struct.iter_unpack("<II", vnic.memory.read(queue.rings.used + 4, 8 * count)))


def nonzero(counters):
    return {name: count for name, count in counters.items() if count}
