"""The driver of the switch's RTL. See docs/switch.md."""

from goldwire.driver.switch.driver import SwitchDriver

__all__ = ["SwitchDriver"]
