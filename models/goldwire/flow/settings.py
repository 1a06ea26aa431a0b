"""The sizes and switches of a pipeline."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """What holds for all ports and rules."""

    ports: int = 8
    max_frame: int = 9216
    parse_window: int = 256
    """A header that ends past this many bytes is not seen."""
    max_lookups: int = 8
    """The groups that one frame may visit."""
    vxlan_port: int = 4789
    geneve_port: int = 6081
    verify_checksums: bool = True
    """Whether decapsulation verifies the outer UDP or STT checksum."""
