"""What a guest has: its vNIC's registers and its own memory, wherever those are at present."""

from goldwire.driver.allocator import Allocator
from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.virtio.errors import VirtioError


class Machine:
    """A migration replaces `registers` and `memory`, and the guest is none the wiser."""

    def __init__(self, registers: RegisterBus, memory: DmaMemory) -> None:
        self.registers = registers
        self.memory = memory
        self.heap = Allocator(memory.size)
        self.heap.reserve(0, getattr(memory, "start", 0))  # a window need not begin at 0

    def allocate(self, length: int, alignment: int) -> int:
        address = self.heap.allocate(length, alignment=alignment)
        if address is None:
            raise VirtioError(f"the guest's memory has no room for {length} more bytes")
        return address

    def read16(self, address: int) -> int:
        return int.from_bytes(self.memory.read(address, 2), "little")

    def write_register64(self, offset: int, value: int) -> None:
        self.registers.write32(offset, value & 0xFFFF_FFFF)
        self.registers.write32(offset + 4, value >> 32)
