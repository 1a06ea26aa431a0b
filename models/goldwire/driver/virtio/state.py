"""A vNIC's saved state as a stored format. Every later release must open each version of it."""

import zlib
from struct import Struct
from typing import NamedTuple, Self

from goldwire.driver.virtio.errors import VirtioError
from goldwire.regs.virtio import SAVED_DEVICE_SIZE, SavedDevice
from goldwire.virtio.limits import STATE_VERSION, saved_blocks

BLOCK_BYTES = SAVED_DEVICE_SIZE

_MAGIC = b"GWVNIC"
_PREAMBLE = Struct("<6sH")  # the magic and the version, which every version starts with
_ORIGIN = Struct("<6sHQQ")  # the assigned MAC, the number of blocks, the window's start and size
_CRC_BYTES = 4


class SavedState(NamedTuple):
    """What the host gave the vNIC, and the device's own blocks."""

    mac: bytes
    guest_address: int
    memory_bytes: int
    blocks: list[bytes]

    @property
    def device(self) -> SavedDevice:
        return SavedDevice.unpack(self.blocks[0])

    def pack(self) -> bytes:
        origin = _ORIGIN.pack(self.mac, len(self.blocks), self.guest_address, self.memory_bytes)
        body = _PREAMBLE.pack(_MAGIC, STATE_VERSION) + origin + b"".join(self.blocks)
        return body + _crc(body)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        if not isinstance(data, bytes | bytearray) or not data.startswith(_MAGIC):
            raise VirtioError("this is not the saved state of a vNIC")
        _, version = _PREAMBLE.unpack_from(data.ljust(_PREAMBLE.size, b"\0"))
        if version != STATE_VERSION:
            known = f"this release of Goldwire opens version {STATE_VERSION}"
            raise VirtioError(f"the saved state has version {version}, and {known}")
        start = _PREAMBLE.size + _ORIGIN.size
        if len(data) < start:
            raise VirtioError(f"the saved state is damaged: it ends after {len(data)} bytes")
        mac, count, guest_address, memory_bytes = _ORIGIN.unpack_from(data, _PREAMBLE.size)
        end = start + count * BLOCK_BYTES
        if len(data) != end + _CRC_BYTES:
            lengths = f"it has {len(data)} bytes, not {end + _CRC_BYTES}"
            raise VirtioError(f"the saved state is damaged: {lengths}")
        if data[end:] != _crc(data[:end]):
            raise VirtioError("the saved state is damaged: its CRC is wrong")
        blocks = [bytes(data[at : at + BLOCK_BYTES]) for at in range(start, end, BLOCK_BYTES)]
        state = cls(mac, guest_address, memory_bytes, blocks)
        if not blocks or count != saved_blocks(state.device.pairs):
            raise VirtioError(f"the saved state is damaged: {count} blocks do not suit its queues")
        return state


def _crc(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CRC_BYTES, "little")
