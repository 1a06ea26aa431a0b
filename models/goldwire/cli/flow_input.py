"""The captures of `goldwire flow`, merged into one stream of frames."""

import heapq
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from goldwire.capture import CaptureReader, LinkType, ethernet_frame
from goldwire.cli.progress import with_progress
from goldwire.errors import InputError

NUMBER = re.compile(r"[0-9]{1,18}")


class Capture(NamedTuple):
    """One `--in PORT=CAPTURE`."""

    port: int
    path: Path

    @classmethod
    def parse(cls, argument: str, ports: int) -> Self:
        port, _, path = argument.partition("=")
        if not (NUMBER.fullmatch(port) and path):
            raise InputError(f"--in {argument}: expected PORT=CAPTURE, such as 0=traffic.pcap")
        if int(port) >= ports:
            raise InputError(f"--in {argument}: no port {port}: the ports are 0 to {ports - 1}")
        # The shell leaves a tilde alone after an equals sign.
        return cls(int(port), Path(path).expanduser() if path.startswith("~/") else Path(path))

    @property
    def size(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:  # reading it will say why
            return 0


class Arrival(NamedTuple):
    """A frame at a port. `number` counts within its capture, as Wireshark does."""

    time_ns: int
    port: int
    number: int
    data: bytes


def arrivals(captures: Sequence[Capture], note: Callable[[str], None]) -> Iterator[Arrival]:
    """Yield the frames by time. Each capture keeps its own order, and ties go to the first."""
    if sum(str(capture.path) == "-" for capture in captures) > 1:
        raise InputError("--in: standard input can feed only one port")
    longest = max(captures, key=lambda capture: capture.size)
    streams = [_read(capture, note, show_progress=capture is longest) for capture in captures]
    return heapq.merge(*streams, key=lambda arrival: arrival.time_ns)


def _read(
    capture: Capture, note: Callable[[str], None], *, show_progress: bool
) -> Iterator[Arrival]:
    reader = CaptureReader(capture.path)
    time_ns = usable = foreign = shortened = rebuilt = 0
    for record in with_progress(reader) if show_progress else reader:
        time_ns = time_ns if record.time_ns is None else record.time_ns
        frame = ethernet_frame(record)
        if frame is None:
            foreign += record.link_type != LinkType.NO_FRAME
            continue
        usable += 1
        shortened += record.wire_length > len(record.data)
        rebuilt += record.link_type != LinkType.ETHERNET
        yield Arrival(time_ns, capture.port, record.number, frame)
    if foreign and not usable:
        raise InputError(f"{reader.name}: none of its {foreign} frames is Ethernet or IP")
    remarks = (
        (foreign, "are neither Ethernet nor IP, and were left out"),
        (shortened, "were cut by the snap length, and went in as truncated frames"),
        (rebuilt, "were captured without an Ethernet header, and were given one"),
    )
    for count, remark in remarks:
        if count:
            note(f"{reader.name}: {count} frames {remark}")
    if reader.cut_off or not usable:
        note(f"{reader.name}: {reader.cut_off or 'the capture holds no frames'}")
