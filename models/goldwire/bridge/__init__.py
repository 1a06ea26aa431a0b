"""Joins the model or the RTL to a QEMU guest or a TAP device. docs/bridge.md describes it."""

from goldwire.bridge.bridge import Bridge
from goldwire.bridge.cables import BridgeError
from goldwire.bridge.port import BridgePort

__all__ = ["Bridge", "BridgeError", "BridgePort"]
