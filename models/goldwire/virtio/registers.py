"""The whole register space: the host's block with its commands, and a page for each guest."""

from goldwire.driver.bus import DmaMemory
from goldwire.regs.layout import REGISTER_BYTES, Register
from goldwire.regs.virtio import (
    ANSWER,
    COMMAND,
    IDENTITY,
    LIMITS,
    RECORD,
    STATUS,
    VNIC_STATUS,
    VNICS,
    DirtyLog,
    FrameOutcome,
    Limit,
    VnicCommand,
    VnicConfig,
    VnicResult,
)
from goldwire.virtio import mmio
from goldwire.virtio.limits import GUEST_PAGES, LARGEST_MTU, PAGE_BYTES, saved_blocks
from goldwire.virtio.saved import BLOCK_BYTES, restore_block, save_block
from goldwire.virtio.spec import MIN_MTU, Feature, Interrupt
from goldwire.virtio.vnic import Vnic

_OPCODES = frozenset(VnicCommand)


def element_of(array: Register, offset: int) -> int | None:
    """Which register of an array lies at this offset, if any does."""
    index = (offset - array.offset) // REGISTER_BYTES
    return index if 0 <= index < array.count else None


class Registers:
    def __init__(self, memory: DmaMemory, vnics: int, pairs: int, drain: mmio.Drain) -> None:
        #: The vNICs that have been added, by number.
        self.vnics: dict[int, Vnic] = {}
        self._memory = memory
        self._most_vnics = vnics
        self._most_pairs = pairs
        self._drain = drain
        self._default_limit = Limit()
        self._record = bytearray(BLOCK_BYTES)
        self._answer = bytes(BLOCK_BYTES)
        self._result = VnicResult.OK

    @property
    def present(self) -> int:
        return sum(1 << number for number in self.vnics)

    @property
    def interrupts(self) -> int:
        return sum(1 << n for n, vnic in self.vnics.items() if vnic.settings.interrupt_status)

    def read(self, offset: int, *, idle: bool) -> int:
        offset -= offset % REGISTER_BYTES
        number, within = divmod(offset - GUEST_PAGES, PAGE_BYTES)
        if 0 <= number < self._most_vnics:
            return mmio.read(self.vnics.get(number), within)
        if (word := element_of(ANSWER, offset)) is not None:
            return int.from_bytes(self._answer[REGISTER_BYTES * word :][:REGISTER_BYTES], "little")
        if (index := element_of(VNIC_STATUS, offset)) is not None:
            return _status_of(self.vnics[index]) if index in self.vnics else 0
        sizes = {"vnics": self._most_vnics, "pairs": self._most_pairs, "max_mtu": LARGEST_MTU}
        return {
            IDENTITY.offset: IDENTITY.reset,
            LIMITS.offset: LIMITS.encode(**sizes),
            STATUS.offset: STATUS.encode(result=self._result, idle=idle),
            VNICS.offset: VNICS.encode(present=self.present),
        }.get(offset, 0)

    def write(self, offset: int, value: int) -> None:
        offset -= offset % REGISTER_BYTES
        number, within = divmod(offset - GUEST_PAGES, PAGE_BYTES)
        if number in self.vnics:
            mmio.write(self.vnics[number], within, value, self._drain)
        elif (word := element_of(RECORD, offset)) is not None:
            start = REGISTER_BYTES * word
            self._record[start : start + REGISTER_BYTES] = value.to_bytes(REGISTER_BYTES, "little")
        elif offset == COMMAND.offset:
            fields = COMMAND.decode(value)
            self._result = self._execute(fields["opcode"], fields["vnic"], fields["index"])

    def _execute(self, opcode: int, number: int, index: int) -> VnicResult:
        if opcode not in _OPCODES:
            return VnicResult.INVALID
        command = VnicCommand(opcode)
        if command is VnicCommand.SET_DEFAULT_LIMIT:
            self._default_limit = Limit.unpack(self._record)
            for follower in self.vnics.values():
                if follower.follows_default_limit:
                    follower.set_limit(self._default_limit)
            return VnicResult.OK
        vnic = self.vnics.get(number)
        if vnic is None:
            may_add = command is VnicCommand.ADD and number < self._most_vnics
            return self._add(number) if may_add else VnicResult.NO_VNIC
        if not _is_in_state_for(command, vnic):
            return VnicResult.WRONG_STATE
        if index not in _indices_for(command, vnic):
            return VnicResult.INVALID
        if command is VnicCommand.RESTORE:
            return restore_block(vnic, index, bytes(self._record))
        self._apply(command, number, index)
        return VnicResult.OK

    def _add(self, number: int) -> VnicResult:
        config = VnicConfig.unpack(self._record)
        if not (MIN_MTU <= config.mtu <= LARGEST_MTU and 1 <= config.pairs <= self._most_pairs):
            return VnicResult.INVALID
        if config.guest_address % PAGE_BYTES or config.host_address % PAGE_BYTES:
            return VnicResult.INVALID
        self.vnics[number] = Vnic(self._memory, config, self._default_limit)
        return VnicResult.OK

    def _apply(self, command: VnicCommand, number: int, index: int) -> None:
        vnic = self.vnics[number]
        match command:
            case VnicCommand.REMOVE:
                self._drain(vnic)
                del self.vnics[number]
            case VnicCommand.SET_MTU:
                vnic.mtu = index
            case VnicCommand.SET_LIMIT:
                vnic.follows_default_limit = False
                vnic.set_limit(Limit.unpack(self._record))
            case VnicCommand.USE_DEFAULT_LIMIT:
                vnic.follows_default_limit = True
                vnic.set_limit(self._default_limit)
            case VnicCommand.START_LOG:
                vnic.window.log_address = DirtyLog.unpack(self._record).address
            case VnicCommand.STOP_LOG:
                vnic.window.log_address = None
            case VnicCommand.SUSPEND:
                self._drain(vnic)
                vnic.suspended = True
            case VnicCommand.RESUME:
                vnic.suspended = False
                for queue in vnic.queues:
                    queue.forget_available()
            case VnicCommand.SAVE:
                self._answer = save_block(vnic, index)
            case VnicCommand.ANNOUNCE:
                vnic.settings.announce = True
                vnic.settings.interrupt_status |= Interrupt.CONFIGURATION
                vnic.settings.note_new_config()
            case VnicCommand.READ_COUNTER:
                self._answer = vnic.counters[FrameOutcome(index)].pack().ljust(BLOCK_BYTES, b"\0")


def _status_of(vnic: Vnic) -> int:
    return VNIC_STATUS.encode(
        device_status=vnic.settings.device_status,
        fault=vnic.settings.fault,
        suspended=vnic.suspended,
        logging=vnic.window.log_address is not None,
    )


def _is_in_state_for(command: VnicCommand, vnic: Vnic) -> bool:
    match command:
        case VnicCommand.ADD:
            return False
        case VnicCommand.SET_MTU:
            return not vnic.settings.device_status
        case VnicCommand.START_LOG:
            return vnic.window.log_address is None
        case VnicCommand.SUSPEND:
            return not vnic.suspended
        case VnicCommand.RESUME | VnicCommand.SAVE | VnicCommand.RESTORE:
            return vnic.suspended
        case VnicCommand.ANNOUNCE:
            return vnic.is_started and bool(vnic.settings.features & Feature.GUEST_ANNOUNCE)
    return True


def _indices_for(command: VnicCommand, vnic: Vnic) -> range:
    match command:
        case VnicCommand.SET_MTU:
            return range(MIN_MTU, LARGEST_MTU + 1)
        case VnicCommand.SAVE | VnicCommand.RESTORE:
            return range(saved_blocks(vnic.pairs))
        case VnicCommand.READ_COUNTER:
            return range(len(FrameOutcome))
    return range(1 << 16)
