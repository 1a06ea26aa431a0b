"""Stops the guest, and with it its clock, while the simulator works.

Otherwise Linux resends faster than the RTL can answer: ibv_rc_pingpong's timeout is a fixed 67 ms.
"""

import socket
from contextlib import suppress

from goldwire.bridge import Bridge

#: Such as a frame's time on a link, which is not worth waking the guest for.
_SHORT_WAIT_NS = 100_000


class Monitor:
    """QEMU's control socket. Its answers are thrown away, and never waited for."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.execute("qmp_capabilities")

    def execute(self, command: str) -> None:
        self._connection.sendall(b'{"execute": "%s"}' % command.encode())
        with suppress(BlockingIOError):
            self._connection.recv(1 << 20, socket.MSG_DONTWAIT)


class TakingTurns(Bridge):
    """A bridge whose guest, once `qemu` is set, runs only while the bridge waits."""

    qemu: Monitor | None = None

    def close(self) -> None:
        super().close()
        if self.qemu:
            self.qemu.execute("cont")

    def _sleep(self, duration_ns: int) -> None:
        if self.qemu is None or duration_ns < _SHORT_WAIT_NS:
            super()._sleep(duration_ns)
            return
        self.qemu.execute("cont")
        super()._sleep(duration_ns)
        self.qemu.execute("stop")
