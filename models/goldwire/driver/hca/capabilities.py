"""What a device says about itself."""

from dataclasses import dataclass

from goldwire.driver.bus import RegisterBus
from goldwire.driver.hca.errors import DeviceError
from goldwire.regs.hca import FEATURES, IDENTITY, LIMITS, TABLE_SIZES, Feature

MTU_CODES = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}
MTU_OF_CODE = {code: mtu for mtu, code in MTU_CODES.items()}


@dataclass(frozen=True, kw_only=True)
class DeviceAttr:
    """A device's features and limits, named after `ibv_device_attr`."""

    features: frozenset[Feature]
    max_qp: int
    max_cq: int
    max_srq: int
    max_mr: int
    max_mw: int
    max_pages: int
    max_mtu: int
    max_sge: int
    max_qp_rd_atom: int
    max_pkeys: int
    gid_tbl_len: int


def read_capabilities(bus: RegisterBus) -> DeviceAttr:
    identity = bus.read32(IDENTITY.offset)
    if IDENTITY.decode(identity)["magic"] != IDENTITY.decode(IDENTITY.reset)["magic"]:
        raise DeviceError(f"the identity register reads {identity:#010x}: not a Goldwire HCA")
    present = bus.read32(FEATURES.offset)
    sizes = TABLE_SIZES.decode(bus.read32(TABLE_SIZES.offset))
    limits = LIMITS.decode(bus.read32(LIMITS.offset))
    if limits["max_mtu"] not in MTU_OF_CODE:
        raise DeviceError(f"the limits register has the unknown MTU code {limits['max_mtu']}")
    return DeviceAttr(
        features=frozenset(feature for feature in Feature if present & feature),
        max_qp=1 << sizes["log_qps"],
        max_cq=1 << sizes["log_cqs"],
        max_srq=1 << sizes["log_srqs"] if present & Feature.SRQ else 0,
        max_mr=1 << sizes["log_regions"],
        max_mw=1 << sizes["log_windows"] if present & Feature.WINDOWS else 0,
        max_pages=1 << sizes["log_pages"],
        max_mtu=MTU_OF_CODE[limits["max_mtu"]],
        max_sge=limits["max_sge"],
        max_qp_rd_atom=limits["max_rd_atomic"],
        max_pkeys=limits["pkeys"],
        gid_tbl_len=limits["gids"],
    )
