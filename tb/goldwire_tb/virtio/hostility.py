"""The ways in which a random guest breaks its rings."""

from random import Random

from goldwire.driver.virtio import GuestDriver, Vnic
from goldwire.regs.virtio import VnicFault
from goldwire.virtio.spec import DESCRIPTOR, INDEX_MASK, INDIRECT, NEXT, WRITE, Mmio, le16

GUEST_FAULTS = [fault for fault in VnicFault if fault not in (VnicFault.NONE, VnicFault.BUS)]


def break_a_ring(random: Random, vnic: Vnic, guest: GuestDriver, fault: VnicFault) -> None:
    """Add a buffer and spoil it before the device may see it. The guest must then keep still."""
    queues = [*guest.receive_queues, *guest.transmit_queues]
    queue = random.choice([*queues, guest.control_queue or queues[0]])
    rings, memory = queue.rings, vnic.memory
    if fault is VnicFault.RING:
        stray = random.choice([(Mmio.QUEUE_SIZE, 6), (Mmio.QUEUE_USED + 4, 1 << 20)])
        writes = (Mmio.QUEUE_SELECT, queue.number), (Mmio.QUEUE_READY, 0), stray
        for offset, value in (*writes, (Mmio.QUEUE_READY, 1)):
            vnic.registers.write32(offset, value)
        return
    readable = b"" if queue in guest.receive_queues else bytes(80)
    if queue not in guest.receive_queues:
        queue.take_used()
    if not queue.add(readable, 0 if queue in guest.transmit_queues else 2000):
        return
    entry = rings.available_entry(queue.offered - 1)
    head = int.from_bytes(memory.read(entry, 2), "little")
    place = rings.descriptors + DESCRIPTOR.size * head
    address, length, flags, following = DESCRIPTOR.unpack(memory.read(place, DESCRIPTOR.size))
    beyond = random.choice([rings.size, random.randint(rings.size, INDEX_MASK)])
    match fault:
        case VnicFault.AVAILABLE_INDEX:
            queue.offered = (queue.offered + random.randint(rings.size, 60_000)) & INDEX_MASK
        case VnicFault.DESCRIPTOR_INDEX if random.random() < 0.5:
            memory.write(entry, le16(beyond))
        case VnicFault.DESCRIPTOR_INDEX:
            flags, following = flags | NEXT, beyond
        case VnicFault.CHAIN_LENGTH:
            flags, following = NEXT | (0 if readable else WRITE), head
        case VnicFault.DIRECTION:
            flags = 0 if not readable or queue is guest.control_queue else WRITE
        case VnicFault.WINDOW:
            outside = [memory.size - length + 1, memory.start - 1, address ^ 1 << 50]
            address = random.choice(outside) % (1 << 64)
        case VnicFault.INDIRECT:
            flags, length = INDIRECT, random.choice([0, 17, 40])
    memory.write(place, DESCRIPTOR.pack(address, length, flags, following))
    queue.publish()
    vnic.registers.write32(Mmio.QUEUE_NOTIFY, queue.number)
