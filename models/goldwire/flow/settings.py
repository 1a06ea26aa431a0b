"""The sizes and switches of a pipeline."""

from dataclasses import dataclass

from goldwire.flow.meter import Rate


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """What holds for all ports and rules."""

    ports: int = 8
    max_frame: int = 9216
    max_lookups: int = 8
    """The groups that one frame may visit."""
    vxlan_port: int = 4789
    geneve_port: int = 6081
    verify_checksums: bool = True
    """Whether decapsulation verifies the outer IPv4, UDP and STT checksums."""
    default_rate: Rate | None = None
    """The limit on what enters each port that has no rate of its own."""
    shed_upcalls: bool = True
    """Whether the RTL drops an upcall that finds its queue full. The model has no queue."""
