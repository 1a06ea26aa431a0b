"""The golden model of the HCA: a device with registers, DMA memory and one port."""

from goldwire.hca.config import ETHERNET_FEATURES, INFINIBAND_FEATURES, HcaConfig
from goldwire.hca.device import Hca
from goldwire.hca.errors import DmaError, IllegalStep
from goldwire.hca.native.manager import activation_frames

__all__ = [
    "ETHERNET_FEATURES",
    "INFINIBAND_FEATURES",
    "DmaError",
    "Hca",
    "HcaConfig",
    "IllegalStep",
    "activation_frames",
]
