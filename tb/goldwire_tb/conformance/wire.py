"""The wire at the core's pins: its capture, and the wire checker's verdict on the core's frames."""

from pathlib import Path
from typing import NamedTuple

from goldwire.capture import PcapWriter
from goldwire.check import Checker, Finding, Severity
from goldwire.wire import (
    CNP_OPCODE,
    OPCODES,
    AckKind,
    Decoded,
    Malformed,
    Opcode,
    Packet,
    Reason,
    decode,
)
from goldwire_tb.conformance.failure import Nonconformance, require

_MOST_FRAMES = 5000  # far more than any test calls for


class Seen(NamedTuple):
    """A packet from the core. `number` is its frame's in the capture."""

    number: int
    time_ns: int
    decoded: Decoded

    @property
    def packet(self) -> Packet:
        return self.decoded.packet

    def __str__(self) -> str:
        return f"frame {self.number} ({describe(self.packet)})"


def is_ack(packet: Packet) -> bool:
    is_positive = packet.aeth is not None and packet.aeth.kind == AckKind.ACK
    return packet.opcode == Opcode.ACKNOWLEDGE and is_positive


def describe(packet: Packet) -> str:
    info = OPCODES.get(packet.opcode)
    name = info.name if info else f"opcode {packet.opcode:#04x}"
    syndrome = f", syndrome {packet.aeth.syndrome:#04x}" if packet.aeth else ""
    return f"{name}, PSN {packet.psn}{syndrome}"


class _UnbufferedCapture(PcapWriter):
    """Whole on disk after each frame, so that it outlasts a crash of the simulator."""

    def write(self, frame: bytes, time_ns: int = 0) -> None:
        super().write(frame, time_ns)
        self._file.flush()


class Wire:
    def __init__(self, capture: Path) -> None:
        #: What the checker says of the core's frames, short of a violation.
        self.remarks: list[Finding] = []
        self._capture = _UnbufferedCapture(capture)
        self._checker = Checker()
        self._frames = 0
        self._foreign_frames = 0
        self._latest: Seen | None = None
        self._core_frames: dict[int, int] = {}  # from the checker's numbers to the capture's

    def to_core(self, frame: bytes, time_ns: int, *, is_void: bool) -> None:
        """A void frame is one that the core must drop, so no response is paired with it."""
        self._record(frame, time_ns)
        if not is_void:
            self._judge(self._checker.feed(frame, time_ns))

    def from_core(self, frame: bytes, time_ns: int) -> Seen | None:
        """Return the packet, unless the frame is none of the transport's business."""
        self._record(frame, time_ns)
        self._core_frames[self._checker.frames + 1] = self._frames
        self._judge(self._checker.feed(frame, time_ns))
        try:
            decoded = decode(frame)
        except Malformed as error:
            require(error.reason is Reason.NOT_RDMA, f"frame {self._frames}: {error}")
            self._foreign_frames += 1
            return None
        if decoded.packet.opcode == CNP_OPCODE:
            return None
        self._latest = Seen(self._frames, time_ns, decoded)
        return self._latest

    def latest_news(self) -> str:
        """What the core last sent, for the message of a test that waited in vain."""
        if self._latest:
            return f"the core's last packet was {self._latest}"
        if self._foreign_frames:
            return f"the core has sent no RoCE packet, only {self._foreign_frames} other frames"
        return "the core has sent nothing"

    def finish(self) -> None:
        self._judge(self._checker.finish())

    def close(self) -> None:
        self._capture.close()

    def _record(self, frame: bytes, time_ns: int) -> None:
        self._frames += 1
        self._capture.write(frame, time_ns)
        require(self._frames < _MOST_FRAMES, f"the core never stops sending: {self.latest_news()}")

    def _judge(self, findings: list[Finding]) -> None:
        for finding in findings:
            number = self._core_frames.get(finding.frame)
            if number is None:
                continue
            if finding.severity is Severity.VIOLATION:
                raise Nonconformance(
                    f"frame {number} breaks the wire rule {finding.rule}: {finding.message}"
                )
            self.remarks.append(finding._replace(frame=number))
