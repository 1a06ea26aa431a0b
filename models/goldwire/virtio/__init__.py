"""The golden model of the virtio-net back end: vNICs behind registers and DMA memory."""

from goldwire.virtio.device import Sent, Virtio
from goldwire.virtio.spec import Feature, Interrupt, LinkStatus, Status

__all__ = ["Feature", "Interrupt", "LinkStatus", "Sent", "Status", "Virtio"]
