"""Compiles a program, and runs it in a process of its own, so that a crash takes only that."""

import os
import shlex
import signal
import socket
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from goldwire.driver import RegisterBus
from goldwire.errors import GoldwireError, InputError
from goldwire.fabric import Device, Fabric
from goldwire.firmware._board import BadCall, Board

_STRICT = ("-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic")

File = str | os.PathLike[str]


class FirmwareError(GoldwireError):
    """A program crashed, hung, or asked for what its board does not have."""


def build(sources: Iterable[File], executable: File, *, flags: Iterable[str] = ()) -> Path:
    """Compile C files with the drivers and the simulated board, using `$CC` or else `cc`.

    `flags` follow the strict defaults, and so can undo them.
    """
    files = [Path(source) for source in sources]
    for file in files:
        if not file.is_file():
            raise InputError(f"{file}: no such file")
    root = _source_root()
    files += [*sorted(root.glob("src/*.c")), root / "sim" / "board.c"]
    output = Path(executable).absolute()
    compiler = shlex.split(os.environ.get("CC") or "cc")
    options = [*_STRICT, "-g", f"-I{root / 'include'}", "-o", str(output)]
    try:
        result = subprocess.run(
            [*compiler, *options, *map(str, files), *flags], capture_output=True
        )
    except OSError as error:
        raise InputError(f"cannot run the C compiler {compiler[0]}: {error.strerror}") from None
    if result.returncode:
        raise InputError(f"the program does not compile:\n{result.stderr.decode(errors='replace')}")
    return output


def run(
    executable: File,
    *,
    hcas: Sequence[Device] = (),
    fabric: Fabric | None = None,
    pipeline: RegisterBus | None = None,
    arguments: Iterable[str] = (),
    timeout_s: float | None = 600,
) -> int:
    """Run a built program on freshly reset devices, and return its exit status.

    An HCA's delays pass on `fabric`, or without one in that HCA alone. `timeout_s` is real time.
    """
    board = Board(hcas, fabric, pipeline, timeout_s)
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            process = _start([str(Path(executable).absolute()), *arguments], theirs.fileno())
        try:
            board.serve(ours)
            status = process.wait(board.seconds_left())
        except (TimeoutError, subprocess.TimeoutExpired):
            message = (
                f"the program has not ended after {timeout_s} s. Does it poll without a delay?"
            )
            raise FirmwareError(message) from None
        except BadCall as error:
            raise FirmwareError(f"the program made a bad call: {error}") from None
        finally:
            process.kill()
            process.wait()
    if status < 0:
        raise FirmwareError(f"the program died of a signal: {signal.strsignal(-status)}")
    return status


def _start(command: list[str], descriptor: int) -> "subprocess.Popen[bytes]":
    environment = os.environ | {"GOLDWIRE_BOARD_SOCKET": str(descriptor)}
    try:
        return subprocess.Popen(command, env=environment, pass_fds=[descriptor])
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None


def _source_root() -> Path:
    package = Path(__file__).resolve().parent
    # Only a wheel has the sources inside the package.
    for root in (package / "c", package.parents[2] / "firmware"):
        if (root / "sim" / "board.c").is_file():
            return root
    raise GoldwireError("this installation has no C sources: use a checkout")
