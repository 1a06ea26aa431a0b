"""Reads and writes a board's address space through its serial bridge.

A write is sent at once, but its reply is awaited only by the next read or `flush`.
"""

import random
import re
from collections import deque
from typing import NamedTuple

from goldwire.board.errors import BoardError
from goldwire.board.framing import END, frame, unframe
from goldwire.board.port import Port
from goldwire.regs.board import IDENTITY, SerialHeader, SerialOpcode, SerialResult, Window
from goldwire.regs.layout import REGISTER_BYTES as WORD

_BACKLOG_BYTES = 2048
_REQUEST_BYTES = 128 * WORD
_TAGS = 256
_ALL_BYTES = 0xF
# Either enough equal words to pay for a request of their own, or the words before such a run.
_RUN = rb"(?P<word>.{4})(?P=word){9,16383}"
_PIECE = re.compile(_RUN + rb"|(?:(?!(?P<next>.{4})(?P=next){9}).{4}){1,128}", re.DOTALL)
_REFUSALS: dict[int, str] = {
    SerialResult.BAD_ADDRESS: "this design has nothing at address {:#x}",
    SerialResult.TIMEOUT: "the core does not answer at address {:#x}; press the reset button",
}


class _Pending(NamedTuple):
    header: SerialHeader
    line_bytes: int


class Bridge:
    def __init__(self, port: Port) -> None:
        self._port = port
        self._pending: deque[_Pending] = deque()
        self._tag = random.randrange(_TAGS)
        self._broken: BoardError | None = None

    def greet(self) -> None:
        """Find the start of a reply, past whatever an earlier program has left on the line."""
        self._port.send(END)
        self._send(SerialHeader(SerialOpcode.READ, words=1, address=Window.BOARD))
        magic = IDENTITY.reset.to_bytes(WORD, "little")[2:]
        deadline, heard = self._port.deadline(), False
        while (framed := self._port.receive(deadline)) is not None:
            if (unframe(framed) or b"")[2:] == magic + bytes([self._tag, SerialResult.OK]):
                self._pending.clear()
                return
            heard = True
            if self._port.is_past(deadline):
                break
        raise self._port.no_answer(heard_frames=heard)

    def read(self, address: int, length: int) -> bytes:
        """Read from the highest address down, so that no ring entry is older than its phase."""
        start, end = address - address % WORD, address + length + -(address + length) % WORD
        self.flush()
        downwards = bytearray()
        for top in range(end, start, -_REQUEST_BYTES) if length else ():
            words = min(_REQUEST_BYTES, top - start) // WORD
            self._send(SerialHeader(SerialOpcode.READ, words=words, address=top - WORD))
            downwards += self._collect()
        data = b"".join(downwards[at - WORD : at] for at in range(len(downwards), 0, -WORD))
        return data[address - start :][:length]

    def write(self, address: int, data: bytes) -> None:
        before, after = address % WORD, -(address + len(data)) % WORD
        padded = bytes(before) + data + bytes(after) if data else b""
        for piece in _PIECE.finditer(padded):
            header = SerialHeader(
                SerialOpcode.FILL if piece["word"] else SerialOpcode.WRITE,
                words=len(piece[0]) // WORD,
                address=address - before + piece.start(),
                first_keep=_ALL_BYTES << before & _ALL_BYTES if piece.start() == 0 else _ALL_BYTES,
                last_keep=_ALL_BYTES >> after if piece.end() == len(padded) else _ALL_BYTES,
            )
            self._send(header, piece["word"] or piece[0])

    def flush(self) -> None:
        while self._pending:
            self._collect()

    def _send(self, header: SerialHeader, data: bytes = b"") -> None:
        if self._broken:
            raise self._broken
        self._tag = (self._tag + 1) % _TAGS
        header = header._replace(tag=self._tag)
        framed = frame(header.pack() + data)
        while sum(pending.line_bytes for pending in self._pending) + len(framed) > _BACKLOG_BYTES:
            self._collect()
        self._port.send(framed)
        self._pending.append(_Pending(header, len(framed)))

    def _collect(self) -> bytes:
        # It stays pending while it is awaited, so that the line is still in step after Ctrl-C.
        header = self._pending[0].header
        try:
            reply = self._reply_to(header)
        except BoardError as error:
            # Nobody knows which requests were carried out, so none may follow them.
            self._broken = error
            self._pending.clear()
            raise
        self._pending.popleft()
        if reply[-1] != SerialResult.OK:
            raise BoardError(f"{self._port.path}: {_REFUSALS[reply[-1]].format(header.address)}")
        return reply[:-2]

    def _reply_to(self, header: SerialHeader) -> bytes:
        framed = self._port.receive(self._port.deadline())
        if framed is None:
            raise BoardError(f"{self._port.path}: the board has stopped answering")
        reply = unframe(framed) or b""
        expected = [bytes([header.tag, result]) for result in (SerialResult.OK, *_REFUSALS)]
        if reply[-2:] not in expected:
            raise BoardError(f"{self._port.path}: bytes were damaged or lost on the serial line")
        return reply
