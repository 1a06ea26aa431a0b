"""Holds the packets of a WRITE to the DMA length in its first one, even across gaps."""

from goldwire.check.findings import Finding, Rule
from goldwire.check.packet import Packet, Write
from goldwire.wire import PATH_MTUS


def open_write(position: int, first: Packet) -> Write | None:
    """Return the WRITE that a First packet describes, unless it is cut or itself faulty."""
    length = first.dma_length
    first.write = (
        Write(position, length, first.size) if length and first.size in PATH_MTUS else None
    )
    return first.write


def continue_write(write: Write, position: int, packet: Packet) -> Finding | None:
    """Judge a Middle or Last packet, if its position lies within the WRITE."""
    remaining = write.length - (position - write.position) * write.path_mtu
    if not 0 < remaining < write.length:
        return None
    if packet.info.ends:
        if packet.size == remaining:
            return None
    elif packet.size != write.path_mtu:
        return None  # one of the two has the wrong size, which is the path MTU's rule
    elif packet.size < remaining:
        packet.write = write
        return None
    message = (
        f"{packet.name} carries {packet.size} bytes, but {remaining} remain of the DMA length "
        f"of {write.length}"
    )
    more = "" if packet.info.ends else ", so it should be the Last packet"
    return packet.finding(Rule.DMA_LENGTH, message + more)
