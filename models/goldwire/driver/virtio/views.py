"""The parts of a device and of host memory that one guest is given."""

from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.virtio.errors import VirtioError
from goldwire.virtio.limits import PAGE_BYTES, guest_page
from goldwire.virtio.window import pages_touched


class _View:
    #: Set once the number or the window of a removed vNIC has become another's.
    is_revoked = False

    def _check_granted(self) -> None:
        if self.is_revoked:
            raise VirtioError("the vNIC has been removed")


class GuestRegisters(_View):
    """One vNIC's page of registers, as a RegisterBus."""

    def __init__(self, bus: RegisterBus, vnic: int) -> None:
        self._bus = bus
        self._base = guest_page(vnic)

    def read32(self, offset: int) -> int:
        return self._bus.read32(self._locate(offset))

    def write32(self, offset: int, value: int) -> None:
        self._bus.write32(self._locate(offset), value)

    def wait(self, duration_ns: int) -> None:
        self._bus.wait(duration_ns)

    def _locate(self, offset: int) -> int:
        self._check_granted()
        if not 0 <= offset < PAGE_BYTES:
            raise IndexError(f"{offset:#x} is outside the guest's page of registers")
        return self._base + offset


class GuestMemory(_View):
    """A window as its guest sees it: a DmaMemory whose addresses run from `start` to `size - 1`."""

    def __init__(self, memory: DmaMemory, window: range, start: int) -> None:
        self.start = start
        self.size = start + len(window)
        #: While the log is on, the pages that the guest's own processor writes. No device sees
        #: those writes; a hypervisor learns of them from its page tables.
        self.dirty_pages: set[int] | None = None
        self._memory = memory
        self._base = window.start

    def read(self, address: int, length: int) -> bytes:
        return self._memory.read(self._base + self._offset(address, length), length)

    def write(self, address: int, data: bytes) -> None:
        offset = self._offset(address, len(data))
        self._memory.write(self._base + offset, data)
        if self.dirty_pages is not None and data:
            self.dirty_pages.update(pages_touched(offset, len(data)))

    def _offset(self, address: int, length: int) -> int:
        self._check_granted()
        if not self.start <= address <= address + length <= self.size:
            raise IndexError(f"{length} bytes at {address:#x} are outside the guest's memory")
        return address - self.start
