"""Carries table writes to the device through its staging registers."""

from collections.abc import Iterable
from typing import NamedTuple

from goldwire.driver.bus import RegisterBus
from goldwire.driver.flow.limits import read_fields
from goldwire.regs import flow as regs
from goldwire.regs.flow import TableCommand, TableId
from goldwire.regs.layout import REGISTER_BYTES, Register

_WORD = 0xFFFF_FFFF


class Write(NamedTuple):
    """One command, with its record and key if it has them."""

    command: TableCommand
    table: TableId = TableId.MAIN
    way: int = 0
    row: int = 0
    record: bytes = b""
    key: int | None = None


class Writer:
    """Remembers what the registers hold, since successive keys differ in few words."""

    def __init__(self, bus: RegisterBus) -> None:
        self._bus = bus
        self._held: dict[int, int] = {}
        self._key_words = read_fields(bus, regs.MATCH_LIMITS)["key_words"]
        self._beat_bytes = read_fields(bus, regs.PORT_LIMITS)["beat_bytes"]

    def run(self, writes: Iterable[Write]) -> None:
        for write in writes:
            if write.command is TableCommand.WRITE_TEMPLATE:
                self._write_template(write)
            else:
                self._command(write)

    def set(self, offset: int, word: int) -> None:
        if self._held.get(offset) != word:
            self._bus.write32(offset, word)
            self._held[offset] = word

    def _write_template(self, write: Write) -> None:
        """`row` is the header's byte address, and `record` the whole header."""
        size = self._beat_bytes
        for start in range(0, len(write.record), size):
            beat = write.record[start : start + size].ljust(size, b"\0")
            self._command(write._replace(row=(write.row + start) // size, record=beat))

    def _command(self, write: Write) -> None:
        record_words = len(write.record) // REGISTER_BYTES
        self._stage(regs.RECORD, int.from_bytes(write.record, "little"), record_words)
        if write.key is not None:
            self._stage(regs.KEY, write.key, self._key_words)
        command = regs.COMMAND.encode(
            opcode=write.command, target=write.table, way=write.way, index=write.row
        )
        self._bus.write32(regs.COMMAND.offset, command)

    def _stage(self, array: Register, value: int, words: int) -> None:
        for word in range(words):
            self.set(array.at(word), value >> 32 * word & _WORD)
