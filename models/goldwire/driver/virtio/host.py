"""The host's driver: it hands out vNICs and their memory."""

from goldwire.driver.allocator import Allocator
from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.virtio.commands import DEFAULT_BURST_BYTES, execute, limit_record
from goldwire.driver.virtio.errors import VirtioError, check_mac, check_range
from goldwire.driver.virtio.state import SavedState
from goldwire.driver.virtio.vnic import Vnic
from goldwire.regs.virtio import IDENTITY, LIMITS, VNICS, VnicCommand, VnicConfig
from goldwire.virtio.limits import PAGE_BYTES
from goldwire.virtio.spec import MIN_MTU

_ADDRESSES = 1 << 64
_LARGEST_WINDOW = ((1 << 32) - 1) * PAGE_BYTES


class HostDriver:
    """Windows and dirty logs come from `region` of `memory`, by default from all of it."""

    def __init__(self, bus: RegisterBus, memory: DmaMemory, *, region: range | None = None) -> None:
        magic = IDENTITY.decode(bus.read32(IDENTITY.offset))["magic"]
        if magic != IDENTITY.decode(IDENTITY.reset)["magic"]:
            raise VirtioError(f"this is no virtio back end of Goldwire's: its magic is {magic:#x}")
        limits = LIMITS.decode(bus.read32(LIMITS.offset))
        self.max_vnics = limits["vnics"]
        self.max_pairs = limits["pairs"]
        self.max_mtu = limits["max_mtu"]
        self._has_all_memory = region is None
        self._vnics: list[Vnic] = []
        region = range(memory.size) if region is None else region
        if not 0 <= region.start <= region.stop <= memory.size:
            raise VirtioError(f"region {region} is not within the memory's {memory.size} bytes")
        self._bus = bus
        self._memory = memory
        self._free = Allocator(region.stop)
        self._free.reserve(0, region.start)
        self._untouched = region.start  # the first address that has never been handed out

    def add_vnic(
        self,
        mac: bytes | str,
        *,
        mtu: int = 1500,
        pairs: int | None = None,
        memory_bytes: int = 1 << 22,
        guest_address: int = 0,
        host_address: int | None = None,
        number: int | None = None,
        suspended: bool = False,
    ) -> Vnic:
        """Add a vNIC, by default under the lowest free number and with all the pairs it can have.

        Its window is `memory_bytes` at `host_address`, which the guest sees at `guest_address`.
        """
        mac = check_mac(mac)
        if mac[0] & 1:
            raise VirtioError(f"{mac.hex(':')} is a group address, which no vNIC can have")
        pairs = self.max_pairs if pairs is None else pairs
        check_range("mtu", mtu, MIN_MTU, self.max_mtu)
        check_range("pairs", pairs, 1, self.max_pairs)
        _check_pages("memory_bytes", memory_bytes, PAGE_BYTES, _LARGEST_WINDOW)
        _check_pages("guest_address", guest_address, 0, _ADDRESSES - memory_bytes)
        number = self._free_number() if number is None else number
        check_range("number", number, 0, self.max_vnics - 1)
        self._check_alone()
        pages = memory_bytes // PAGE_BYTES
        blocks: list[tuple[int, int]] = []

        def release() -> None:
            for block in blocks:
                self._free.free(*block)

        try:
            blocks.append((self._claim(memory_bytes, host_address, clear=True), memory_bytes))
            blocks.append((self._claim(pages, None, clear=False), pages))
            (window, _), (log, _) = blocks
            config = VnicConfig(mac, mtu, guest_address, window, pages, pairs, bool(suspended))
            execute(self._bus, VnicCommand.ADD, number, record=config.pack())
        except VirtioError:
            release()
            raise
        self._revoke(number, blocks)
        self._vnics.append(Vnic(self._bus, self._memory, number, config, log, release))
        return self._vnics[-1]

    def restore_vnic(
        self, state: bytes, *, host_address: int | None = None, number: int | None = None
    ) -> Vnic:
        """Add a vNIC like the one that was saved, suspended. Fill its memory, then resume it."""
        saved = SavedState.unpack(state)
        vnic = self.add_vnic(
            saved.mac,
            mtu=saved.device.mtu,
            pairs=saved.device.pairs,
            memory_bytes=saved.memory_bytes,
            guest_address=saved.guest_address,
            host_address=host_address,
            number=number,
            suspended=True,
        )
        try:
            vnic.restore(state)
        except VirtioError:
            vnic.remove()
            raise
        return vnic

    def set_default_limit(
        self, bits_per_second: int | None, burst_bytes: int = DEFAULT_BURST_BYTES
    ) -> None:
        """Limit every vNIC, present or to come, that has no limit of its own. None is no limit."""
        record = limit_record(bits_per_second, burst_bytes)
        execute(self._bus, VnicCommand.SET_DEFAULT_LIMIT, 0, record=record)

    def _revoke(self, number: int, blocks: list[tuple[int, int]]) -> None:
        """Keep the guests of removed vNICs away from what a new one has been given."""
        for old in self._vnics:
            old.registers.is_revoked |= old.number == number
            for start, length in blocks:
                old.memory.is_revoked |= old.window.start - length < start < old.window.stop
        self._vnics = [
            old for old in self._vnics if not (old.registers.is_revoked and old.memory.is_revoked)
        ]

    def _present(self) -> set[int]:
        present = VNICS.decode(self._bus.read32(VNICS.offset))["present"]
        return {number for number in range(self.max_vnics) if present >> number & 1}

    def _check_alone(self) -> None:
        """The device does not show its windows, so a driver knows only those that it gave out."""
        own = {vnic.number for vnic in self._vnics}
        if self._has_all_memory and (others := self._present() - own):
            raise VirtioError(
                f"another driver added vNIC {min(others)}: give each a region of its own"
            )

    def _free_number(self) -> int:
        present = self._present()
        for number in range(self.max_vnics):
            if number not in present:
                return number
        raise VirtioError(f"all {self.max_vnics} vNICs of the device are in use")

    def _claim(self, length: int, address: int | None, *, clear: bool) -> int:
        if address is None:
            address = self._free.allocate(length, alignment=PAGE_BYTES)
            if address is None:
                raise VirtioError(f"host memory has no room for {length} more bytes")
            if clear:  # no guest may find what an earlier one left
                for page in range(address, min(address + length, self._untouched), PAGE_BYTES):
                    self._memory.write(page, bytes(PAGE_BYTES))
        else:
            _check_pages("host_address", address, 0, _ADDRESSES - length)
            if not self._free.reserve(address, length):
                raise VirtioError(
                    f"the {length} bytes at {address:#x} are in use, or are not memory"
                )
        self._untouched = max(self._untouched, address + length)
        return address


def _check_pages(name: str, value: int, low: int, high: int) -> None:
    check_range(name, value, low, high)
    if value % PAGE_BYTES:
        raise VirtioError(f"{name} must be a multiple of {PAGE_BYTES}, not {value}")
