"""A vNIC's only way to memory."""

from goldwire.driver.bus import DmaMemory
from goldwire.hca.errors import DmaError
from goldwire.regs.virtio import VnicConfig, VnicFault
from goldwire.virtio.limits import PAGE_BYTES

DIRTY = b"\x01"


class Fault(Exception):
    """The guest broke a rule, or memory failed: the vNIC needs a reset."""

    def __init__(self, cause: VnicFault) -> None:
        super().__init__(cause.name)
        self.cause = cause


def pages_touched(offset: int, length: int) -> range:
    """The pages that `length` bytes, at least one, occupy."""
    return range(offset // PAGE_BYTES, (offset + length - 1) // PAGE_BYTES + 1)


class Window:
    """Takes the guest's addresses, which the caller has checked with `holds`."""

    def __init__(self, memory: DmaMemory, config: VnicConfig) -> None:
        self.start = config.guest_address
        self.size = config.pages * PAGE_BYTES
        self.host_address = config.host_address
        self.log_address: int | None = None
        self._memory = memory

    def holds(self, address: int, length: int) -> bool:
        return self.start <= address and address + length <= self.start + self.size

    def on_bus(self, address: int) -> int:
        return self.host_address + address - self.start

    def read(self, address: int, length: int) -> bytes:
        assert self.holds(address, length)
        try:
            return self._memory.read(self._reach(self.on_bus(address), length), length)
        except DmaError:
            raise Fault(VnicFault.BUS) from None

    def read16(self, address: int) -> int:
        return int.from_bytes(self.read(address, 2), "little")

    def write(self, address: int, data: bytes) -> None:
        assert self.holds(address, len(data))
        self._write(self.on_bus(address), data)
        if self.log_address is not None:
            for page in pages_touched(address - self.start, len(data)):
                self._write(self.log_address + page, DIRTY)

    def _write(self, address: int, data: bytes) -> None:
        try:
            self._memory.write(self._reach(address, len(data)), data)
        except DmaError:
            raise Fault(VnicFault.BUS) from None

    def _reach(self, address: int, length: int) -> int:
        if address + length > self._memory.size:
            raise Fault(VnicFault.BUS)
        return address
