"""The RTL as nodes that any program can put on a fabric, with the scoreboard on."""

from goldwire_tb.rtl_device.proxy import RtlDevice
from goldwire_tb.rtl_device.switch_proxy import RtlSwitch

__all__ = ["RtlDevice", "RtlSwitch"]
