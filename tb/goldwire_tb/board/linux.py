"""The bring-up page's steps with a Linux host: the simulated board on a cable to the guest."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from goldwire.bridge.cables import QemuStream
from goldwire.capture import PcapWriter
from goldwire_tb.board.simulated import SimulatedBoard
from goldwire_tb.interop.captures import judge_capture
from goldwire_tb.interop.errors import expect
from goldwire_tb.interop.rdma.linux import IPV4, Linux, soft_roce
from goldwire_tb.interop.row import Row, Setting

_GOLDWIRE = Path(sys.executable).with_name("goldwire")
_PATIENCE_S = 900
_POLL_S = 0.05
_RPING = "-S 2500 -C 2"


class _Desk:
    """Carries frames between the board and the guest while it waits for either."""

    def __init__(self, stack: ExitStack, linux: Linux, folder: Path) -> None:
        self._stack = stack
        self._guest = linux.guest
        self._log = folder / "board.log"
        self._board = stack.enter_context(SimulatedBoard("hca"))
        self._cable = stack.enter_context(closing(QemuStream(linux.socket)))
        self._capture = stack.enter_context(PcapWriter(folder / "wire.pcap"))

    def start_command(self, arguments: str) -> subprocess.Popen[bytes]:
        line = ["--port", self._board.port, "--timeout", str(_PATIENCE_S)]
        log = self._stack.enter_context(self._log.open("ab"))
        command = [str(_GOLDWIRE), "board", *line, *arguments.split()]
        process = self._stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        self._stack.callback(process.kill)
        return process

    def finish_command(self, process: subprocess.Popen[bytes]) -> None:
        self.wait(lambda: process.poll() is not None)
        expect(process.returncode == 0, f"goldwire board failed:\n{self.report()}")

    def report(self) -> str:
        return self._log.read_text()

    def in_guest(self, command: str) -> str:
        process = self._guest.start(command)
        self.wait(lambda: process.status is not None)
        return process.finish()

    def wait(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            expect(time.monotonic() < deadline, f"no end in {_PATIENCE_S} s; see {self._log}")
            self._guest.poll(_POLL_S)
            for frame in self._cable.read():
                self._capture.write(frame, time.time_ns())
                self._board.send(frame)
            for sent in self._board.take():
                expect(sent.is_well_formed, f"the board sent a broken frame: {sent.data.hex()}")
                self._capture.write(sent.data, time.time_ns())
                self._cable.write(sent.data)
            self._cable.flush()


def _bring_up(setting: Setting) -> str:
    linux = setting.peers.get(soft_roce)
    with ExitStack() as stack:
        desk = _Desk(stack, linux, setting.folder)
        desk.finish_command(desk.start_command(f"address {IPV4.ours}"))
        stack.callback(linux.guest.run, "ip neigh flush dev eth0")
        desk.in_guest("ip neigh flush dev eth0")
        desk.in_guest(f"ping -c 1 -W 120 {IPV4.ours} && ping -c 1 -W 120 -s 1471 {IPV4.ours}")

        server = linux.guest.start(f"rping -s -v {_RPING}")
        stack.callback(server.kill)
        desk.finish_command(desk.start_command(f"connect {IPV4.linux} --size 2500 --count 2"))
        desk.wait(lambda: server.status is not None)
        expect("rdma-ping-1: ABC" in server.finish(), f"rping read other text:\n{server.text}")

        listener = desk.start_command("connect --listen")
        desk.wait(lambda: "listening" in desk.report() or listener.poll() is not None)
        # With -V it compares what the board wrote back with what it offered.
        said = desk.in_guest(f"rping -c -a {IPV4.ours} -vV {_RPING}")
        expect(said.count("ping data") == 2 and "mismatch" not in said, f"rping said:\n{said}")
        desk.finish_command(listener)
    return f"{judge_capture(setting.folder / 'wire.pcap'):5} packets: ping, and rping both ways"


ROWS = [Row("board-bring-up", _bring_up)]
