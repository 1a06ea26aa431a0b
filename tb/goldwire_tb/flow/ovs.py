"""Cases recorded from Open vSwitch, each with rules of ours that say what its OpenFlow did."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Raw

from goldwire.wire import UDP_SIZE, first_difference

_UPLINK = "up"
_ENTROPY_PORTS = range(49152, 65536)


class Step(NamedTuple):
    """A frame that went in, and those that came out, by port."""

    port: int
    frame: bytes
    outputs: dict[int, bytes]


@dataclass(frozen=True)
class OvsCase:
    name: str
    rules: str
    steps: list[Step]
    uplink: int | None

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        steps = json.loads((folder / f"{name}.json").read_text())["steps"]
        has_uplink = any(out["port"] == _UPLINK for step in steps for out in step["outputs"])
        # Every case fits in ports 0 to 3, since none uses p3, p4 and the uplink together.
        ports = {_UPLINK: 0, "p1": 1, "p2": 2, "p3": 3, "p4": 3 if has_uplink else 0}
        loaded = [
            Step(
                ports[step["in_port"]],
                bytes.fromhex(step["hex"]),
                {ports[out["port"]]: bytes.fromhex(out["hex"]) for out in step["outputs"]},
            )
            for step in steps
        ]
        return cls(name, (folder / f"{name}.rules").read_text(), loaded, 0 if has_uplink else None)

    def difference(self, step: Step, sent: list[tuple[int, bytes]]) -> str | None:
        """Say how the frames sent out of ports differ from Open vSwitch's, if they do."""
        return output_difference(sent, list(step.outputs.items()), self.uplink)


def output_difference(
    ours: list[tuple[int, bytes]], theirs: list[tuple[int, bytes]], uplink: int | None
) -> str | None:
    """Compare the copies that were made of one frame: pairs of a port and what it sent."""
    ours, theirs = (sorted(sent, key=lambda copy: copy[0]) for sent in (ours, theirs))
    ports, expected_ports = ([port for port, _ in sent] for sent in (ours, theirs))
    if ports != expected_ports:
        return f"sent to ports {ports}, where Open vSwitch sent to {expected_ports}"
    for (port, frame), (_, expected) in zip(ours, theirs, strict=True):
        if port == uplink:
            expected = _with_source_port_of(frame, expected)
        if difference := first_difference(expected, frame):
            return f"port {port}: {difference}"
    return None


def case_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.json"))


def _with_source_port_of(ours: bytes, theirs: bytes) -> bytes:
    """The outer source port is each side's own hash: take ours, and let scapy redo the checksum."""
    packet = Ether(theirs)
    udp = packet.payload.payload
    if not isinstance(udp, UDP):
        return theirs
    offset = len(theirs) - len(udp)
    port = int.from_bytes(ours[offset : offset + 2])
    if port in _ENTROPY_PORTS:
        udp.sport = port
    if not isinstance(packet.payload, IP):
        # As bytes, or scapy would leave what it takes for inner padding out of the sum.
        udp.payload = Raw(theirs[offset + UDP_SIZE :])
        del udp.chksum
    return bytes(packet)
