"""The virtio back end's testbench, and its RTL as a device for any program."""

from goldwire_tb.virtio.proxy import RtlVirtio

__all__ = ["RtlVirtio"]
