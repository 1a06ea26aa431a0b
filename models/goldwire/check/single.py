"""The rules that one packet breaks by itself, and the events that one frame is."""

from struct import Struct

from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Packet
from goldwire.wire import PATH_MTUS, Operation
from goldwire.wire.transport import CNP_PAYLOAD_SIZE

_ATOMICS = (Operation.COMPARE_SWAP, Operation.FETCH_ADD)
_ATOMIC_SIZE = 8
_WRITE = Operation.WRITE
_LARGEST_PAYLOAD = max(PATH_MTUS)

_PAUSE_OPCODE = b"\x00\x01"
_PFC_OPCODE = b"\x01\x01"
_PFC = Struct("!2xH8H")


def check_shape(packet: Packet) -> Finding | None:
    """Return the first rule that the packet's size or headers break."""
    info, size = packet.info, packet.size
    if not info.has_payload:
        if size:
            message = f"{packet.name} carries {size} bytes of payload, but may carry none"
            return packet.finding(Rule.PAYLOAD_SIZE, message)
        return _check_alignment(packet) if info.operation in _ATOMICS else None
    if not info.ends and size not in PATH_MTUS:
        message = f"{packet.name} carries {size} bytes, but must carry exactly one path MTU"
        return packet.finding(Rule.PATH_MTU, f"{message} (256, 512, 1024, 2048 or 4096)")
    if size > _LARGEST_PAYLOAD:
        message = f"{packet.name} carries {size} bytes, more than any path MTU"
        return packet.finding(Rule.PATH_MTU, message)
    if not info.starts:
        return None if size else packet.finding(Rule.PAYLOAD_SIZE, f"{packet.name} is empty")
    return _check_dma_length(packet) if info.operation is _WRITE else None


def _check_alignment(packet: Packet) -> Finding | None:
    address = int.from_bytes(packet.headers[:8])
    if len(packet.headers) < 8 or address % _ATOMIC_SIZE == 0:
        return None
    message = f"{packet.name} targets {address:#x}, which is not a multiple of {_ATOMIC_SIZE}"
    return packet.finding(Rule.ATOMIC_ALIGNMENT, message)


def _check_dma_length(packet: Packet) -> Finding | None:
    length, size = packet.dma_length, packet.size
    if length is None or (length == size if packet.info.ends else length > size):
        return None
    message = f"{packet.name} carries {size} bytes, but its DMA length is {length}"
    more = "" if packet.info.ends else ", which leaves none for the Last packet"
    return packet.finding(Rule.DMA_LENGTH, message + more)


def cnp_findings(packet: Packet) -> list[Finding]:
    """Return the event that a CNP is, and a warning if it is oddly built."""
    findings = [packet.finding(Rule.CNP, "congestion notification: this QP is to slow down")]
    if packet.size != CNP_PAYLOAD_SIZE:
        message = f"the CNP has {packet.size} reserved bytes, not {CNP_PAYLOAD_SIZE}"
        findings.append(packet.finding(Rule.CNP_FORMAT, message))
    return findings


def pause_event(frame: int, source_mac: bytes, control: bytes) -> Finding | None:
    """Return the event that a MAC control frame is, if it is a pause."""
    if control.startswith(_PFC_OPCODE) and len(control) >= _PFC.size:
        enabled, *times = _PFC.unpack_from(control)
        parts = [
            f"priority {priority} {_pause_text(quanta)}"
            for priority, quanta in enumerate(times)
            if enabled >> priority & 1
        ]
        message = "PFC: " + (", ".join(parts) or "no priority is named")
    elif control.startswith(_PAUSE_OPCODE) and len(control) >= 4:
        message = f"link pause: all traffic {_pause_text(int.from_bytes(control[2:4]))}"
    else:
        return None
    return Rule.PFC_PAUSE.at(frame, message, source_mac.hex(":"))


def _pause_text(quanta: int) -> str:
    return f"pauses for {quanta} quanta" if quanta else "resumes"
