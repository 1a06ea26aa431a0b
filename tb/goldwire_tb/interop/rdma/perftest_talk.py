"""What perftest's programs say to each other over TCP. The client speaks first in each exchange."""

import re
from struct import pack
from typing import NamedTuple, Self

from goldwire.driver.hca.capabilities import MTU_CODES
from goldwire_tb.interop.errors import RowFailed
from goldwire_tb.interop.rdma.meeting import Meeting

#: Each half of a program's buffer is at least so long, and short messages cycle through that much.
CYCLE_BUFFER = 4096
CACHE_LINE = 64

_VERSION = b"6.06".ljust(16, b"\0")
_KEYS = re.compile(rb"\w{4}:(\w{4}):(\w{6}):(\w{6}):(\w{8}):(\w{16}):((?:\w\w:){16})\w{8}:\0")
_DONE = b"done\0"


class Keys(NamedTuple):
    read_depth: int
    qpn: int
    psn: int
    rkey: int
    address: int
    gid: bytes

    def pack(self) -> bytes:
        numbers = f"{self.read_depth:04x}:{self.qpn:06x}:{self.psn:06x}:{self.rkey:08x}"
        return f"0000:{numbers}:{self.address:016x}:{self.gid.hex(':')}:00000000:\0".encode()

    @classmethod
    def unpack(cls, message: bytes) -> Self:
        if not (match := _KEYS.fullmatch(message)):
            raise RowFailed(f"perftest sent {message!r} where its keys were due")
        depth, qpn, psn, rkey, address = (int(number, 16) for number in match.groups()[:5])
        return cls(
            depth, qpn, psn, rkey, address, bytes.fromhex(match[6].decode().replace(":", ""))
        )


class Talk:
    def __init__(self, meeting: Meeting, own: Keys) -> None:
        self._meeting = meeting
        self._own = own

    def greet(self) -> Keys:
        mtu_code = MTU_CODES[self._meeting.network.path_mtu]
        for message in (_VERSION, pack("!I", CYCLE_BUFFER), pack("!I", CACHE_LINE)):
            self._exchange(message)
        self._exchange(f"{mtu_code}\0".encode())
        return self.synchronise()

    def synchronise(self, times: int = 1) -> Keys:
        """The programs wait for each other by exchanging their keys again."""
        answers = [self._exchange(self._own.pack()) for _ in range(times)]
        return Keys.unpack(answers[-1])

    def report(self, size: int, iterations: int) -> None:
        """Give the size, the count and three rates, of which a simulation has none."""
        for number in (size, iterations, 0, 0, 0):
            self._exchange(pack("!Q", number))

    def part(self) -> None:
        self.synchronise()
        self._meeting.tell(_DONE)

    def _exchange(self, message: bytes) -> bytes:
        if self._meeting.we_are_client:
            self._meeting.tell(message)
            return self._meeting.hear(len(message))
        answer = self._meeting.hear(len(message))
        self._meeting.tell(message)
        return answer
