"""The HCA's RTL as a device that any program can put on a fabric, with the scoreboard on."""

from goldwire_tb.rtl_device.proxy import RtlDevice

__all__ = ["RtlDevice"]
