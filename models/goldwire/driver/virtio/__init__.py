"""The host's and the guest's drivers of the virtio back end, for the model and the RTL alike."""

from goldwire.driver.virtio.errors import VirtioError
from goldwire.driver.virtio.guest import GuestDriver, Received
from goldwire.driver.virtio.host import HostDriver
from goldwire.driver.virtio.migration import Migration
from goldwire.driver.virtio.vnic import Vnic

__all__ = ["GuestDriver", "HostDriver", "Migration", "Received", "VirtioError", "Vnic"]
