"""What the recordings of stock programs share: a command line, its output, and bare frames."""

import re
import shlex
from collections.abc import Iterable
from hashlib import sha256

from goldwire.verbs import Access, WcOpcode
from goldwire.wire import OPCODES, Packet
from goldwire_tb.recordings.document import Node
from goldwire_tb.recordings.recording import Area, Completion, Frame, Kind, Mismatch, Region
from goldwire_tb.recordings.scenario import mac_of

# The programs do not say where their own buffers are, so these go where no heap does.
PRIVATE_BASE = 0x1000_0000


class Program:
    """One side's command and what it printed."""

    def __init__(self, side: str, endpoint: Node) -> None:
        self.side = side
        self.mac = mac_of(endpoint)
        self.output = endpoint["output"].text()
        self._command = endpoint["command"]
        self._words = self._command.parsed(shlex.split, "a command line") or [""]
        self.name = self._words[0].rpartition("/")[2]

    def has(self, flag: str) -> bool:
        return flag in self._words

    def word(self, flag: str) -> str:
        if flag not in self._words[:-1]:
            raise self._command.error(f"lacks {flag} with its value")
        return self._words[self._words.index(flag) + 1]

    def option(self, flag: str, default: int) -> int:
        try:
            return int(self.word(flag), 0) if self.has(flag) else default
        except ValueError:
            raise self._command.error(f"must give {flag} a number") from None

    def printed(self, pattern: str) -> tuple[str, ...]:
        found = re.search(pattern, self.output)
        if not found:
            raise Mismatch(f"the output of {self.side} has no line like {pattern!r}")
        return found.groups()

    @property
    def succeeded(self) -> bool:
        return self.printed(r"EXIT=(\d+)") == ("0",)


def first_transmissions(frames: Iterable[Frame], side: str, kind: Kind) -> list[Frame]:
    """Return a side's frames of one kind, without those whose PSN it has sent before."""
    firsts: dict[int, Frame] = {}
    for frame in frames:
        if frame.sender == side and frame.kind == kind:
            firsts.setdefault(frame.packet.psn, frame)
    return list(firsts.values())


def message_starts(frames: Iterable[Frame], side: str, count: int) -> list[Frame]:
    """Return the first frame of each of a side's messages, of which there must be `count`."""
    requests = first_transmissions(frames, side, Kind.REQUEST)
    starts = [frame for frame in requests if _starts(frame.packet)]
    if len(starts) != count:
        raise Mismatch(f"{side} sent {len(starts)} messages, and its program sends {count}")
    return starts


def buffer_of(
    base: int, initial: bytes, final: bytes, *, access: int = 0, key: int | None = None
) -> tuple[Area, Region]:
    area = Area(base=base, initial=initial, final_sha256=sha256(final).hexdigest())
    return area, Region(addr=base, length=len(initial), access=Access.LOCAL_WRITE | access, key=key)


def success(wr_id: int, opcode: WcOpcode, length: int) -> Completion:
    return {"wr_id": wr_id, "status": "SUCCESS", "opcode": opcode.name, "byte_len": length}


def _starts(packet: Packet) -> bool:
    return packet.opcode in OPCODES and OPCODES[packet.opcode].starts
