"""What our side of a program has to work with: a host, the guest, and ways to wait for both."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from goldwire.fabric import Host
from goldwire.verbs import CQ, QP, WC, AHAttr, QPChanges, QpType, WcStatus
from goldwire_tb.interop.errors import RowFailed, expect
from goldwire_tb.interop.guest import Guest, Process
from goldwire_tb.interop.guest.agent import PATIENCE_S
from goldwire_tb.interop.rdma.linux import Network

#: 4.3 s, where only a stall can make the timer expire.
_CLEAN_ACK_TIMEOUT = 20
#: 0.54 s: with seven retries, a guest may stand still for four seconds.
_LOSSY_ACK_TIMEOUT = 17
#: 0.13 s, since a simulator takes several times as long to count a wait as the wait lasts.
_LOSSY_RTL_ACK_TIMEOUT = 15

_TCP_PORT = 18515
_PATIENCE_NS = PATIENCE_S * 10**9
_QUEUE_DEPTH = 512
_UNTIL_LISTENING = f"until netstat -ltn | grep -q :{_TCP_PORT}; do usleep 50000; done"


@dataclass
class Meeting:
    host: Host
    guest: Guest
    network: Network
    #: Linux's, in its own table.
    gid_index: int
    we_are_client: bool
    is_lossy: bool
    is_rtl: bool
    random: Random
    may_lose: bool = True
    program: Process | None = None
    _proxy: Process | None = None
    _helpers: list[Process] = field(default_factory=list)

    @property
    def ack_timeout(self) -> int:
        return _LOSSY_RTL_ACK_TIMEOUT if self.is_lossy and self.is_rtl else self.linux_ack_timeout

    @property
    def linux_ack_timeout(self) -> int:
        return _LOSSY_ACK_TIMEOUT if self.is_lossy else _CLEAN_ACK_TIMEOUT

    @property
    def linux_has_ended(self) -> bool:
        return self.program is not None and self.program.status is not None

    def launch(self, command: str) -> None:
        """Start Linux's program."""
        self.program = self.guest.start(command)

    def launch_with_tcp(self, command: str) -> None:
        """Start a program that takes the server's address last, and become its TCP peer."""
        if self.we_are_client:
            self.launch(command)
            self._proxy = self.guest.start(f"{_UNTIL_LISTENING}; exec nc 127.0.0.1 {_TCP_PORT}")
        else:
            self._proxy = self.guest.start(f"exec nc -l -p {_TCP_PORT}")
            self.run(_UNTIL_LISTENING)
            self.launch(f"{command} 127.0.0.1")

    def tell(self, message: bytes) -> None:
        assert self._proxy is not None
        self._proxy.write(message)

    def hear(self, length: int) -> bytes:
        assert self._proxy is not None
        unread = self._proxy.output
        self.wait_for(lambda: len(unread) >= length, f"{length} bytes over TCP")
        message = bytes(unread[:length])
        del unread[:length]
        return message

    def run(self, command: str) -> bytes:
        """Like `Guest.run`, but our host goes on answering meanwhile."""
        helper = self.guest.start(command)
        self._helpers.append(helper)
        self.wait_for(lambda: helper.status is not None, f"the end of `{command}`")
        helper.finish()
        return bytes(helper.output)

    def finish(self) -> str:
        """Wait for Linux's program, which must exit 0, and return its output."""
        assert self.program is not None
        self.wait_for(lambda: self.linux_has_ended, "the end of Linux's program")
        return self.program.finish()

    def close(self) -> None:
        for process in filter(None, [self.program, self._proxy, *self._helpers]):
            process.kill()

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        def is_over() -> object:
            return condition() or (self.program and self.program.status)

        if not self.host.clock.run_until(is_over, _PATIENCE_NS):
            raise RowFailed(f"waited in vain for {what}")
        if self.program and self.program.status:
            self.program.finish()

    def completions(self, cq: CQ, count: int = 1, *, unless_ended: bool = False) -> list[WC]:
        """Wait for so many, all successful. With `unless_ended`, Linux's exit ends the wait."""
        taken: list[WC] = []

        def has_all() -> bool:
            for completion in cq.poll(count - len(taken)):
                expect(completion.status == WcStatus.SUCCESS, f"a request failed: {completion}")
                taken.append(completion)
            return len(taken) == count or (unless_ended and self.linux_has_ended)

        self.wait_for(has_all, f"{count} completions")
        return taken

    @contextmanager
    def without_loss(self) -> Iterator[None]:
        self.may_lose = False
        yield
        self.may_lose = True

    def create_qp(self, qp_type: QpType = QpType.RC) -> QP:
        # A new number each time, since Linux remembers the last connection's for a while.
        return self.host.pd.create_qp(
            qp_type,
            qp_num=self.random.randrange(0x100, 0xFF_FFFF),
            send_cq=self.host.create_cq(_QUEUE_DEPTH),
            recv_cq=self.host.create_cq(_QUEUE_DEPTH),
            max_send_wr=_QUEUE_DEPTH,
            max_recv_wr=_QUEUE_DEPTH,
        )

    def connection(self, qp: QP, *, qpn: int, gid: bytes, psn: int, own_psn: int) -> QPChanges:
        """Return what an RC or UC QP needs to reach Linux's."""
        attributes: QPChanges = {
            "ah_attr": AHAttr(dgid=gid),
            "dest_qp_num": qpn,
            "rq_psn": psn,
            "sq_psn": own_psn,
            "path_mtu": self.network.path_mtu,
        }
        if qp.qp_type == QpType.RC:
            attributes["timeout"] = self.ack_timeout
        return attributes


def expect_bytes(actual: bytes, expected: bytes, what: str) -> None:
    expect(len(actual) == len(expected), f"{what} has {len(actual)} bytes, not {len(expected)}")
    if actual != expected:
        at = next(at for at in range(len(actual)) if actual[at] != expected[at])
        raise RowFailed(f"{what} has {actual[at]:#04x} at byte {at}, not {expected[at]:#04x}")
