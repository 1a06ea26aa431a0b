"""The register file: capabilities, MAC address, mailbox, doorbells, DCQCN and counters."""

from collections.abc import Callable

from goldwire.hca.commands import Commands
from goldwire.hca.config import capability_registers
from goldwire.hca.core import Core
from goldwire.hca.dcqcn import DCQCN_REGISTERS, DcqcnSettings
from goldwire.hca.directory import Directory
from goldwire.hca.port import MAC_SIZE
from goldwire.hca.rings import INDEX_MASK
from goldwire.regs import hca as regs
from goldwire.regs.layout import REGISTER_BYTES, Register

WORD_MASK = 0xFFFF_FFFF

# Every doorbell has its index, or its flag, in the low half and its queue in the high half.
_QUEUE_SHIFT, _ = regs.SEND_DOORBELL.fields["queue"]
_BUSY = regs.COMMAND_STATUS.encode(busy=1)


class Registers:
    """An offset that names no register reads as 0 and ignores writes."""

    def __init__(self, core: Core, directory: Directory) -> None:
        self._core = core
        self._qps = directory.qps
        self._commands = Commands(core, directory)
        self._values = {regs.IDENTITY.offset: regs.IDENTITY.reset}
        self._values |= capability_registers(core.config)
        self._dcqcn_registers: dict[int, Register] = {}
        if core.has(regs.Feature.DCQCN):
            self._dcqcn_registers = {each.offset: each for each in DCQCN_REGISTERS}
            self._values |= {each.offset: each.reset for each in DCQCN_REGISTERS}
        self._mailbox = bytearray(regs.COMMAND_ARGS.count * REGISTER_BYTES)
        #: The opcode and arguments of the command that is started and not yet executed.
        self.command: tuple[int, bytes] | None = None
        #: By offset. Each takes a queue and an index, and returns false for a bad doorbell.
        self.doorbells: dict[int, Callable[[int, int], bool]] = {
            regs.SEND_DOORBELL.offset: self._post_send,
            regs.RECEIVE_DOORBELL.offset: self._post_receive,
            regs.SRQ_DOORBELL.offset: self._post_shared_receive,
            regs.CQ_DOORBELL.offset: self._consume_completions,
            regs.CQ_ARM.offset: self._arm,
            regs.EVENT_DOORBELL.offset: self._consume_events,
        }

    def read(self, offset: int) -> int:
        if offset == regs.PORT_STATUS.offset:
            return regs.PORT_STATUS.encode(lid=self._core.port.lid, state=self._core.port.state)
        if (index := _index_in(regs.COUNTERS, offset)) is not None:
            return self._core.counters[index] & WORD_MASK
        return self._values.get(offset, 0)

    def write(self, offset: int, value: int) -> None:
        """Write any register but a doorbell."""
        if (index := _index_in(regs.COMMAND_ARGS, offset)) is not None:
            start = index * REGISTER_BYTES
            self._mailbox[start : start + REGISTER_BYTES] = value.to_bytes(REGISTER_BYTES, "little")
        elif offset == regs.COMMAND_START.offset and self.command is None:
            self.command = regs.COMMAND_START.decode(value)["opcode"], bytes(self._mailbox)
            self._values[regs.COMMAND_STATUS.offset] = _BUSY
            self._values[regs.QP_RATE.offset] = 0
        elif offset == regs.MAC_LOW.offset:
            self._write_mac(regs.MAC_LOW, value)
        elif offset == regs.MAC_HIGH.offset:
            self._write_mac(regs.MAC_HIGH, value)
        elif offset in self._dcqcn_registers:
            self._write_dcqcn(self._dcqcn_registers[offset], value)

    def execute_command(self) -> None:
        if self.command is not None:
            self._values[regs.COMMAND_STATUS.offset] = self._commands.execute(*self.command)
            self._values[regs.QP_RATE.offset] = self._commands.queried_rate
            self.command = None

    def ring(self, offset: int, value: int) -> None:
        if not self.doorbells[offset](value >> _QUEUE_SHIFT, value & INDEX_MASK):
            self._core.counters[regs.Counter.BAD_DOORBELL] += 1

    def _write_mac(self, half: Register, value: int) -> None:
        self._values[half.offset] = half.decode(value)["value"]
        mac = self.read(regs.MAC_HIGH.offset) << 8 * REGISTER_BYTES | self.read(regs.MAC_LOW.offset)
        self._core.port.set_mac(mac.to_bytes(MAC_SIZE, "little"))

    def _write_dcqcn(self, register: Register, value: int) -> None:
        self._values[register.offset] = register.encode(**register.decode(value))
        self._core.dcqcn = DcqcnSettings.of(self._values)
        self._core.port.set_ecn_capable(capable=self._core.dcqcn.reacts)

    def _post_send(self, slot: int, index: int) -> bool:
        qp = self._qps.get(slot)
        return qp is not None and qp.post_send(index)

    def _post_receive(self, slot: int, index: int) -> bool:
        qp = self._qps.get(slot)
        return qp is not None and qp.post_receive(index)

    def _post_shared_receive(self, number: int, index: int) -> bool:
        srq = self._core.srqs.get(number)
        return srq is not None and srq.post(index)

    def _consume_completions(self, number: int, index: int) -> bool:
        cq = self._core.cqs.get(number)
        return cq is not None and cq.consume(index)

    def _arm(self, number: int, flags: int) -> bool:
        cq = self._core.cqs.get(number)
        if cq is not None:
            cq.arm(solicited_only=bool(regs.CQ_ARM.decode(flags)["solicited_only"]))
        return cq is not None

    def _consume_events(self, _: int, index: int) -> bool:
        ring = self._core.events.ring
        return ring is not None and ring.consume(index)


def _index_in(array: Register, offset: int) -> int | None:
    index, misalignment = divmod(offset - array.offset, REGISTER_BYTES)
    return index if 0 <= index < array.count and not misalignment else None
