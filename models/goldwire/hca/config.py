"""The sizes and features of one device."""

from dataclasses import dataclass
from typing import Self

from goldwire.driver.bus import RegisterBus
from goldwire.regs.hca import FEATURES, LIMITS, TABLE_SIZES, Feature
from goldwire.wire import PATH_MTUS

ETHERNET_FEATURES = sum(Feature) - Feature.INFINIBAND
INFINIBAND_FEATURES = sum(Feature) - Feature.IPV6 - Feature.VLAN - Feature.ROCE_V1 - Feature.DCQCN

# A doorbell names its queue in 16 bits, QP1's slot follows the last, and a key has 24 index bits.
_LARGEST_TABLES = {
    "qps": 1 << 15,
    "cqs": 1 << 16,
    "srqs": 1 << 16,
    "regions": 1 << 24,
    "windows": 1 << 24,
    "pages": 1 << 31,
}
_LIMIT_RANGES = {"max_sge": (1, 4), "max_rd_atomic": (0, 255), "gids": (1, 255), "pkeys": (1, 255)}


@dataclass(frozen=True, slots=True, kw_only=True)
class HcaConfig:
    """What the capability registers report. Table sizes are powers of two; unused room is free."""

    #: A set of `Feature` bits.
    features: int = ETHERNET_FEATURES
    qps: int = 1 << 14
    cqs: int = 1 << 16
    srqs: int = 1 << 14
    regions: int = 1 << 16
    windows: int = 1 << 16
    pages: int = 1 << 20
    #: In bytes.
    max_mtu: int = 4096
    max_sge: int = 4
    max_rd_atomic: int = 128
    gids: int = 16
    pkeys: int = 16

    def __post_init__(self) -> None:
        for name, largest in _LARGEST_TABLES.items():
            size = getattr(self, name)
            if not 0 < size <= largest or size.bit_count() != 1:
                raise ValueError(f"{name} must be a power of two up to {largest}, not {size}")
        for name, (lowest, highest) in _LIMIT_RANGES.items():
            limit = getattr(self, name)
            if not lowest <= limit <= highest:
                raise ValueError(f"{name} must be from {lowest} to {highest}, not {limit}")
        if self.max_mtu not in PATH_MTUS:
            raise ValueError(f"max_mtu must be one of {PATH_MTUS}, not {self.max_mtu}")
        if self.features & ~sum(Feature):
            raise ValueError(f"features has unknown bits: {self.features & ~sum(Feature):#x}")

    @classmethod
    def of(cls, bus: RegisterBus) -> Self:
        """Read a device's capability registers, so that a model can mirror that device."""
        logs = TABLE_SIZES.decode(bus.read32(TABLE_SIZES.offset))
        limits = LIMITS.decode(bus.read32(LIMITS.offset))
        return cls(
            features=bus.read32(FEATURES.offset),
            max_mtu=mtu_of_code(limits["max_mtu"]),
            **{name: 1 << logs[f"log_{name}"] for name in _LARGEST_TABLES},
            **{name: limits[name] for name in _LIMIT_RANGES},
        )


def capability_registers(config: HcaConfig) -> dict[int, int]:
    """Return the values of the capability registers by offset."""
    logs = {f"log_{name}": getattr(config, name).bit_length() - 1 for name in _LARGEST_TABLES}
    limits = {name: getattr(config, name) for name in _LIMIT_RANGES}
    return {
        FEATURES.offset: int(config.features),
        TABLE_SIZES.offset: TABLE_SIZES.encode(**logs),
        LIMITS.offset: LIMITS.encode(max_mtu=code_of_mtu(config.max_mtu), **limits),
    }


def mtu_of_code(code: int) -> int:
    return 128 << code


def code_of_mtu(mtu: int) -> int:
    return PATH_MTUS.index(mtu) + 1
