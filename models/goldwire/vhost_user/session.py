"""One front end, from its connection to its departure."""

import os
import socket
from typing import NamedTuple

from goldwire.driver.virtio import HostDriver, VirtioError, Vnic
from goldwire.vhost_user import vdpa
from goldwire.vhost_user.memory import MappableMemory
from goldwire.vhost_user.messages import (
    MULTIQUEUE,
    NO_DESCRIPTOR,
    PROTOCOL_FEATURES,
    REGION,
    REGION_COUNT,
    RING_ADDRESSES,
    RING_MASK,
    RING_STATE,
    WORD,
    Message,
    Request,
    VhostUserError,
    receive,
    reply,
)
from goldwire.vhost_user.ring import Ring
from goldwire.virtio.limits import LARGEST_QUEUE, OFFERED_FEATURES, PAGE_BYTES
from goldwire.virtio.spec import INDEX_MASK, Feature, Interrupt, Mmio, Rings, le16

#: Each vNIC has this much of the device's address space for its guest's memory.
SLOT_BYTES = 1 << 40

# Addresses that pass an IOMMU would need messages that this back end does not have.
_FEATURES = int(OFFERED_FEATURES ^ Feature.ACCESS_PLATFORM)
_EVENTS = (Request.SET_VRING_KICK, Request.SET_VRING_CALL, Request.SET_VRING_ERR)


class _Region(NamedTuple):
    guest_address: int
    size: int
    front_end_address: int
    file_offset: int


class Session:
    """Any request may change what the device must know, so it stops the vNIC; `start` follows."""

    def __init__(
        self, connection: socket.socket, host: HostDriver, memory: MappableMemory, number: int
    ) -> None:
        self.connection = connection
        self.rings = [Ring() for _ in range(2 * host.max_pairs)]
        self.vnic: Vnic | None = None
        self._host = host
        self._memory = memory
        self._number = number
        self._base = (number + 1) * SLOT_BYTES
        self._features = 0
        self._regions: list[_Region] = []

    def serve_request(self) -> bool:
        """Return False if the front end has gone."""
        message = receive(self.connection)
        if message is None:
            return False
        try:
            if (answer := self._carry_out(message)) is not None:
                reply(self.connection, message.request, answer)
        finally:
            for descriptor in message.descriptors:
                os.close(descriptor)
        return True

    def start(self) -> None:
        if self.vnic or not self._regions or not any(ring.is_live for ring in self.rings):
            return
        if not self._features & Feature.VERSION_1:
            raise VhostUserError("the guest's driver is a legacy one, and the device is virtio 1")
        end = max(region.guest_address + region.size for region in self._regions)
        window = range(self._base, self._base + end)
        try:
            self.vnic = vdpa.start(self._host, self._number, window, self._features, self.rings)
        except VirtioError as error:
            raise VhostUserError(f"the rings cannot be used: {error}") from None

    def forward_kick(self, index: int) -> None:
        kick = self.rings[index].kick
        assert kick is not None and self.vnic is not None
        if len(os.read(kick, WORD.size)) != WORD.size:
            raise VhostUserError(f"the file for the kicks of ring {index} has ended")
        self.vnic.registers.write32(Mmio.QUEUE_NOTIFY, index)

    def forward_interrupt(self) -> None:
        """virtio-mmio has one interrupt for all rings, so this calls those that have moved."""
        assert self.vnic is not None
        causes = self.vnic.registers.read32(Mmio.INTERRUPT_STATUS)
        self.vnic.registers.write32(Mmio.INTERRUPT_ACK, causes)
        for ring in self.rings:
            if ring.is_live and causes & Interrupt.CONFIGURATION:  # it needs a reset
                ring.raise_event(Request.SET_VRING_ERR)
            if ring.is_live and causes & Interrupt.USED_BUFFER:
                index = self.vnic.memory.read(Rings(ring.size, *ring.addresses).used_index, 2)
                if index != ring.announced:
                    ring.announced = index
                    ring.raise_event(Request.SET_VRING_CALL)

    def close(self) -> None:
        self._stop()
        self._unmap()
        for ring in self.rings:
            ring.close()
        self.connection.close()

    def _carry_out(self, message: Message) -> bytes | None:
        match message.request:
            case Request.GET_FEATURES:
                return WORD.pack(_FEATURES | PROTOCOL_FEATURES)
            case Request.GET_PROTOCOL_FEATURES:
                return WORD.pack(MULTIQUEUE)
            case Request.GET_QUEUE_NUM:
                return WORD.pack(self._host.max_pairs)
            case Request.SET_OWNER | Request.RESET_OWNER | Request.SET_PROTOCOL_FEATURES:
                return None
            case Request.SET_FEATURES:
                self._set_features(*message.fields(WORD))
            case Request.SET_MEM_TABLE:
                self._map(message)
            case request if request in _EVENTS:
                self._set_event(message)
            case _:
                return self._change_ring(message)
        return None

    def _set_features(self, features: int) -> None:
        if unknown := features & ~(_FEATURES | PROTOCOL_FEATURES):
            raise VhostUserError(f"the features {unknown:#x} were not offered")
        self._stop()
        self._features = features & _FEATURES
        if not features & PROTOCOL_FEATURES:  # then no request enables a ring
            for ring in self.rings:
                ring.enabled = True

    def _set_event(self, message: Message) -> None:
        (word,) = message.fields(WORD)
        ring = self._ring(word & RING_MASK)
        has_file = not word & NO_DESCRIPTOR and len(message.descriptors) == 1
        if message.request is Request.SET_VRING_KICK:
            if not has_file:
                raise VhostUserError("a ring needs a file for its kicks: the device does not poll")
            self._stop()
        ring.set_event(message.request, message.descriptors[0] if has_file else None)
        if message.request is Request.SET_VRING_CALL and ring.is_live:
            ring.raise_event(message.request)  # in case the last call went to the old file

    def _change_ring(self, message: Message) -> bytes | None:
        index, value = message.fields(RING_STATE)
        ring = self._ring(index)
        self._stop()
        match message.request:
            case Request.SET_VRING_NUM:
                if value > LARGEST_QUEUE:
                    raise VhostUserError(f"a ring holds {LARGEST_QUEUE} at most, not {value}")
                ring.size = value
            case Request.SET_VRING_ADDR:
                descriptors, used, available = map(
                    self._in_guest, message.fields(RING_ADDRESSES)[2:5]
                )
                ring.addresses = descriptors, available, used
            case Request.SET_VRING_BASE:
                ring.position, ring.announced = value & INDEX_MASK, le16(value)
            case Request.SET_VRING_ENABLE:
                ring.enabled = bool(value)
            case Request.GET_VRING_BASE:
                ring.set_event(Request.SET_VRING_KICK, None)
                return RING_STATE.pack(index, ring.position)
        return None

    def _map(self, message: Message) -> None:
        count, _ = message.fields(REGION_COUNT)
        if count != len(message.descriptors):
            raise VhostUserError(f"{count} regions came with {len(message.descriptors)} files")
        self._stop()
        self._unmap()
        for index, descriptor in enumerate(message.descriptors):
            region = _Region(*message.fields(REGION, REGION_COUNT.size + index * REGION.size))
            start, size, _, offset = region
            if not size or (start | size) % PAGE_BYTES or start + size > SLOT_BYTES:
                raise VhostUserError(f"region {index} is not whole pages below {SLOT_BYTES:#x}")
            if offset + size > os.fstat(descriptor).st_size:
                raise VhostUserError(f"region {index} goes beyond the end of its file")
            if any(start < old[0] + old[1] and old[0] < start + size for old in self._regions):
                raise VhostUserError(f"region {index} overlaps another")
            self._memory.map_file(self._base + start, size, descriptor, offset)
            self._regions.append(region)

    def _unmap(self) -> None:
        while self._regions:
            self._memory.unmap(self._base + self._regions.pop().guest_address)

    def _in_guest(self, front_end_address: int) -> int:
        for region in self._regions:
            if 0 <= (offset := front_end_address - region.front_end_address) < region.size:
                return region.guest_address + offset
        raise VhostUserError(f"the ring at {front_end_address:#x} is in no region")

    def _ring(self, index: int) -> Ring:
        if index >= len(self.rings):
            raise VhostUserError(f"there is no ring {index}: the device has {len(self.rings)}")
        return self.rings[index]

    def _stop(self) -> None:
        if self.vnic:
            vdpa.stop(self.vnic, self.rings)
            self.forward_interrupt()
            self.vnic.remove()
            self.vnic = None
