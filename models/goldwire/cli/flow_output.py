"""The output folder of `goldwire flow`: afterwards it holds this run's captures and no older."""

import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import Self

from goldwire.capture import PcapWriter
from goldwire.errors import InputError
from goldwire.flow import Channel, Emitted

_OUTPUT_NAME = re.compile(r"(port\d+|upcall|lacp)\.pcap")
_UPCALL_FILE = "upcall.pcap"
# No capture tool picks this snap length, so it tells an earlier run's file from a user's.
_OUR_SNAP_LENGTH = 0x0001_6777
_SNAP_LENGTH_FIELD = slice(16, 20)


class OutputFolder:
    """A context manager. Files appear only if the block succeeds, so a failed run loses nothing."""

    def __init__(self, folder: Path, inputs: Iterable[Path], note: Callable[[str], None]) -> None:
        self.frames: Counter[str] = Counter()
        self._folder = folder
        self._note = note
        self._writers: dict[str, PcapWriter] = {}
        try:
            self._check([path for path in inputs if os.access(path, os.F_OK)])
        except OSError as error:
            raise self._unwritable(error) from error

    def _check(self, inputs: list[Path]) -> None:
        if self._folder.exists() and not self._folder.is_dir():
            raise InputError(f"{self._folder}: --out must be a folder, and this is a file")
        for old in self._old_outputs():
            if old.exists() and any(path.samefile(old) for path in inputs):
                raise InputError(f"{old}: this input would be replaced: choose another --out")

    def __enter__(self) -> Self:
        self._is_new = not self._folder.exists()
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._staging = Path(tempfile.mkdtemp(prefix=".goldwire-", dir=self._folder))
        except OSError as error:
            raise self._unwritable(error) from error
        self._writer(_UPCALL_FILE)
        return self

    def write(self, emitted: Emitted, time_ns: int) -> None:
        is_port = emitted.channel is Channel.PORT
        name = f"port{emitted.port}.pcap" if is_port else f"{emitted.channel.value}.pcap"
        self._writer(name).write(emitted.data, time_ns)
        self.frames[name] += 1

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            for writer in self._writers.values():
                writer.close()
            if error is None:
                self._publish()
        except OSError as failure:
            raise self._unwritable(failure) from failure
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)
            if self._is_new and not any(self._folder.iterdir()):
                self._folder.rmdir()
        if isinstance(error, OSError):
            raise self._unwritable(error) from error

    def _writer(self, name: str) -> PcapWriter:
        if name not in self._writers:
            self._writers[name] = PcapWriter(self._staging / name, snap_length=_OUR_SNAP_LENGTH)
            self.frames[name] = 0
        return self._writers[name]

    def _publish(self) -> None:
        for old in self._old_outputs():
            if _is_ours(old):
                old.unlink()
            else:
                self._set_aside(old)
        for name in self._writers:
            (self._staging / name).rename(self._folder / name)

    def _set_aside(self, path: Path) -> None:
        names = (path.with_name(f"{path.name}.~{number}~") for number in count(1))
        backup = next(name for name in names if not name.exists() and not name.is_symlink())
        path.rename(backup)
        self._note(f"{path} was not written by goldwire flow, and is now {backup.name}")

    def _old_outputs(self) -> list[Path]:
        return [path for path in self._folder.glob("*.pcap") if _OUTPUT_NAME.fullmatch(path.name)]

    def _unwritable(self, error: OSError) -> InputError:
        return InputError(f"{self._folder}: cannot be written: {error.strerror}")


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(_SNAP_LENGTH_FIELD.stop)
    return int.from_bytes(header[_SNAP_LENGTH_FIELD], "little") == _OUR_SNAP_LENGTH
