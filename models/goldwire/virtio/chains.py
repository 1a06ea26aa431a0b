"""Follows a chain of descriptors that a guest, which is not trusted, has written."""

from enum import Enum, auto
from typing import NamedTuple

from goldwire.regs.virtio import VnicFault
from goldwire.virtio.limits import MOST_BUFFERS
from goldwire.virtio.spec import DESCRIPTOR, INDIRECT, NEXT, WRITE, Rings
from goldwire.virtio.window import Fault, Window


class Role(Enum):
    RECEIVE = auto()
    TRANSMIT = auto()
    CONTROL = auto()


class Buffer(NamedTuple):
    address: int
    length: int


class Chain(NamedTuple):
    head: int
    readable: list[Buffer]
    writable: list[Buffer]


class TooManyBuffers(Exception):
    """The chain may be sound, but the caller has no room for the rest of it."""


def total_bytes(buffers: list[Buffer]) -> int:
    return sum(buffer.length for buffer in buffers)


def gather(window: Window, buffers: list[Buffer]) -> bytes:
    return b"".join(window.read(*buffer) for buffer in buffers if buffer.length)


def scatter(window: Window, buffers: list[Buffer], data: bytes) -> None:
    for address, length in buffers:
        part, data = data[:length], data[length:]
        if part:
            window.write(address, part)


def walk(
    window: Window, rings: Rings, index: int, role: Role, *, may_be_indirect: bool, room: int
) -> Chain:
    """The chain at an available index, if it has at most `room` buffers. Raises Fault."""
    head = slot = window.read16(rings.available_entry(index))
    chain = Chain(head, [], [])
    table, entries = rings.descriptors, rings.size
    _demand(head < entries, VnicFault.DESCRIPTOR_INDEX)
    while True:
        descriptor = window.read(table + DESCRIPTOR.size * slot, DESCRIPTOR.size)
        address, length, flags, slot = DESCRIPTOR.unpack(descriptor)
        if flags & INDIRECT:
            entries, ragged = divmod(length, DESCRIPTOR.size)
            _demand(may_be_indirect and not flags & NEXT, VnicFault.INDIRECT)
            _demand(entries > 0 and not ragged, VnicFault.INDIRECT)
            _demand(window.holds(address, length), VnicFault.WINDOW)
            table, slot, may_be_indirect = address, 0, False
            continue
        if flags & WRITE:
            _demand(role is not Role.TRANSMIT, VnicFault.DIRECTION)
        else:
            _demand(role is not Role.RECEIVE and not chain.writable, VnicFault.DIRECTION)
        _demand(window.holds(address, length), VnicFault.WINDOW)
        (chain.writable if flags & WRITE else chain.readable).append(Buffer(address, length))
        if not flags & NEXT:
            break
        count = len(chain.readable) + len(chain.writable)
        _demand(count < MOST_BUFFERS, VnicFault.CHAIN_LENGTH)
        _demand(slot < entries, VnicFault.DESCRIPTOR_INDEX)
        if count == room:
            raise TooManyBuffers
    _demand(role is not Role.CONTROL or total_bytes(chain.writable) > 0, VnicFault.DIRECTION)
    return chain


def _demand(condition: bool, otherwise: VnicFault) -> None:
    if not condition:
        raise Fault(otherwise)
