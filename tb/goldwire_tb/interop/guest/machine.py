"""Boots the guest in QEMU, without privileges or hardware virtualisation."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from goldwire_tb.interop.child import child
from goldwire_tb.interop.debian import require
from goldwire_tb.interop.errors import RowFailed, expect
from goldwire_tb.interop.guest.agent import PATIENCE_S, Agent
from goldwire_tb.interop.guest.image import build_image

QEMU = "qemu-system-x86_64"

# Tests of the timer and of ciphers fail, or take long, in an emulator on a busy machine.
_KERNEL_OPTIONS = (
    "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check tsc=reliable nosoftlockup"
    " cryptomgr.notests audit=0 init_on_alloc=0"
)
_ACCEPT_POLL_S = 0.2


class Guest(Agent):
    """A running guest: `run` and `start` take shell commands."""

    def __init__(self, connection: socket.socket, qemu: subprocess.Popen[bytes]) -> None:
        super().__init__(connection)
        self.qemu = qemu


@contextmanager
def boot(
    logs: Path,
    qemu_arguments: Sequence[str] = (),
    *,
    modules: Sequence[str] = (),
    memory_mb: int = 256,
    incoming: bool = False,
) -> Iterator[Guest]:
    """Boot a guest that has no network but what the arguments give it, and kill it afterwards.

    `logs` gets console.log and qemu.log. With `incoming` the guest is a migration's target, whose
    agent has already greeted another connection.
    """
    require(QEMU)
    image = build_image(modules=modules)
    logs.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        # Not among the logs, because a socket's path must be short.
        address = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "agent"
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(address))
        listener.listen()
        command = [
            *(QEMU, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
            *("-accel", "tcg", "-m", f"{memory_mb}M", "-serial", f"file:{logs / 'console.log'}"),
            *("-kernel", str(image.kernel), "-initrd", str(image.initramfs)),
            *("-append", _KERNEL_OPTIONS, "-device", "virtio-serial-pci"),
            *("-chardev", f"socket,id=agent,path={address}"),
            *("-device", "virtserialport,chardev=agent,name=goldwire-agent"),
            *qemu_arguments,
        ]
        qemu = stack.enter_context(child(command, logs / "qemu.log"))
        try:
            guest = Guest(stack.enter_context(_accept(listener, qemu)), qemu)
            is_up = incoming or guest.wait(lambda: guest.is_ready, 2 * PATIENCE_S)
            expect(is_up, "it took too long")
        except RowFailed as error:
            said = (logs / "qemu.log").read_text().strip() or f"{error}, in {logs}"
            raise RowFailed(f"the guest did not boot: {said}") from None
        yield guest


def _accept(listener: socket.socket, qemu: subprocess.Popen[bytes]) -> socket.socket:
    listener.settimeout(_ACCEPT_POLL_S)
    end = time.monotonic() + PATIENCE_S
    while qemu.poll() is None and time.monotonic() < end:
        try:
            return listener.accept()[0]
        except TimeoutError:
            continue
    raise RowFailed("QEMU did not start")
