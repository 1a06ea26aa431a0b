"""What the host can do with one vNIC."""

from collections.abc import Callable

from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.virtio.commands import DEFAULT_BURST_BYTES, execute, limit_record, read_answer
from goldwire.driver.virtio.errors import VirtioError, check_range
from goldwire.driver.virtio.polling import poll
from goldwire.driver.virtio.state import BLOCK_BYTES, SavedState
from goldwire.driver.virtio.views import GuestMemory, GuestRegisters
from goldwire.regs.virtio import (
    FRAME_COUNT_SIZE,
    LIMITS,
    VNIC_STATUS,
    VNICS,
    DirtyLog,
    FrameCount,
    FrameOutcome,
    VnicCommand,
    VnicConfig,
    VnicFault,
)
from goldwire.virtio.limits import PAGE_BYTES, saved_blocks
from goldwire.virtio.spec import MIN_MTU, Status

_BYTE_COUNTERS = {FrameOutcome.RX_DELIVERED: "rx_bytes", FrameOutcome.TX_SENT: "tx_bytes"}


class Vnic:
    """Made by `HostDriver.add_vnic`. Its guest gets `registers` and `memory`, and nothing else."""

    def __init__(
        self,
        bus: RegisterBus,
        memory: DmaMemory,
        number: int,
        config: VnicConfig,
        log_address: int,
        release: Callable[[], None],
    ) -> None:
        self.number = number
        self.mac = config.mac
        self.mtu = config.mtu
        self.pairs = config.pairs
        self.window = range(config.host_address, config.host_address + config.pages * PAGE_BYTES)
        self.registers = GuestRegisters(bus, number)
        self.memory = GuestMemory(memory, self.window, config.guest_address)
        self._bus = bus
        self._host_memory = memory
        self._pages = config.pages
        self._is_migrating = False
        self._log_address = log_address
        self._release: Callable[[], None] | None = release

    @property
    def status(self) -> Status:
        return Status(self._state("device_status"))

    @property
    def fault(self) -> str | None:
        """Why the vNIC needs a reset, such as "window", or None."""
        fault = VnicFault(self._state("fault"))
        return fault.name.lower() if fault else None

    @property
    def suspended(self) -> bool:
        return bool(self._state("suspended"))

    def counters(self) -> dict[str, int]:
        """Frames by what became of them since the vNIC was added, and the bytes that passed."""
        counters = {}
        for outcome in FrameOutcome:
            self._execute(VnicCommand.READ_COUNTER, index=outcome)
            count = FrameCount.unpack(read_answer(self._bus, FRAME_COUNT_SIZE))
            counters[outcome.name.lower()] = count.frames
            if outcome in _BYTE_COUNTERS:
                counters[_BYTE_COUNTERS[outcome]] = count.octets
        return counters

    def set_mtu(self, mtu: int) -> None:
        """Only before the driver starts, or after a reset."""
        check_range("mtu", mtu, MIN_MTU, LIMITS.decode(self._bus.read32(LIMITS.offset))["max_mtu"])
        self._execute(VnicCommand.SET_MTU, index=mtu)
        self.mtu = mtu

    def set_limit(
        self, bits_per_second: int | None, burst_bytes: int = DEFAULT_BURST_BYTES
    ) -> None:
        """Limit each direction from now on, whatever the default. None is no limit."""
        self._execute(VnicCommand.SET_LIMIT, record=limit_record(bits_per_second, burst_bytes))

    def use_default_limit(self) -> None:
        self._execute(VnicCommand.USE_DEFAULT_LIMIT)

    def announce(self) -> None:
        """Ask the guest to tell the network where it is."""
        self._execute(VnicCommand.ANNOUNCE)

    def start_log(self) -> None:
        if not self._state("logging"):
            self._host_memory.write(self._log_address, bytes(self._pages))
        self._execute(VnicCommand.START_LOG, record=DirtyLog(self._log_address).pack())
        self.memory.dirty_pages = set()

    def take_dirty_pages(self) -> list[int]:
        """The window's pages that the device or `memory.write` has written since the last call."""
        if self._is_migrating:
            raise VirtioError(f"a migration is using the log of vNIC {self.number}")
        return self._take_dirty_pages()

    def _take_dirty_pages(self) -> list[int]:
        pages = self.memory.dirty_pages
        if pages is None:
            raise VirtioError(f"vNIC {self.number} is not logging")
        log = self._host_memory.read(self._log_address, self._pages)
        for page, mark in enumerate(log):
            if mark:
                # One by one: the device may mark another page at any moment.
                self._host_memory.write(self._log_address + page, b"\0")
                pages.add(page)
        self.memory.dirty_pages = set()
        return sorted(pages)

    def stop_log(self) -> None:
        self._execute(VnicCommand.STOP_LOG)
        self._is_migrating = False
        self.memory.dirty_pages = None

    def suspend(self) -> None:
        """Return once all that the device accepted is in the guest's memory, or has left."""
        self._execute(VnicCommand.SUSPEND)
        self._await_departures()

    def resume(self) -> None:
        self._execute(VnicCommand.RESUME)

    def save(self) -> bytes:
        """The state of a suspended vNIC: all that its guest could notice, but not its memory."""
        blocks = []
        for index in range(saved_blocks(self.pairs)):
            self._execute(VnicCommand.SAVE, index=index)
            blocks.append(read_answer(self._bus, BLOCK_BYTES))
        return SavedState(self.mac, self.memory.start, len(self.window), blocks).pack()

    def restore(self, state: bytes) -> None:
        """Make a suspended vNIC what `save` found. It must have been added like the saved one."""
        saved = SavedState.unpack(state)
        for name, theirs, ours in (
            ("mac", saved.mac.hex(":"), self.mac.hex(":")),
            ("mtu", saved.device.mtu, self.mtu),
            ("pairs", saved.device.pairs, self.pairs),
            ("guest_address", saved.guest_address, self.memory.start),
            ("memory_bytes", saved.memory_bytes, len(self.window)),
        ):
            if theirs != ours:
                raise VirtioError(f"the state needs {name}={theirs}, and this vNIC has {ours}")
        for index, block in enumerate(saved.blocks):
            self._execute(VnicCommand.RESTORE, index=index, record=block)

    def remove(self) -> None:
        """Take the vNIC away, even under traffic. Its number and its memory are free again."""
        self._execute(VnicCommand.REMOVE)
        self._await_departures()
        release, self._release = self._release, None
        assert release is not None
        release()

    def _await_departures(self) -> None:
        def have_left() -> bool:
            return not VNICS.decode(self._bus.read32(VNICS.offset))["sending"] >> self.number & 1

        poll(self._bus, have_left, f"sending for vNIC {self.number}")

    def _state(self, field: str) -> int:
        self._check_present()
        return VNIC_STATUS.decode(self._bus.read32(VNIC_STATUS.at(self.number)))[field]

    def _execute(self, command: VnicCommand, *, index: int = 0, record: bytes = b"") -> None:
        self._check_present()
        execute(self._bus, command, self.number, index=index, record=record)

    def _check_present(self) -> None:
        if self._release is None:  # by now its number may be another's
            raise VirtioError(f"vNIC {self.number} has been removed")
