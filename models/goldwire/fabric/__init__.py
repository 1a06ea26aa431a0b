"""Devices and switches joined by links, in virtual time."""

from goldwire.fabric.endpoint import Device, Endpoint, RawPort
from goldwire.fabric.fabric import Fabric, Host
from goldwire.fabric.faults import Fault
from goldwire.fabric.link import Link

__all__ = ["Device", "Endpoint", "Fabric", "Fault", "Host", "Link", "RawPort"]
