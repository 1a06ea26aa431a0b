"""Host software that reaches a device through registers and DMA memory alone."""

from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.memory import HostMemory

__all__ = ["DmaMemory", "HostMemory", "RegisterBus"]
