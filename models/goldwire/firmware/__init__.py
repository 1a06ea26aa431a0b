"""Builds C programs with the firmware's drivers, and runs them on the model or the RTL."""

from goldwire.firmware._flow_device import PipelineDevice
from goldwire.firmware._program import FirmwareError, build, run

__all__ = ["FirmwareError", "PipelineDevice", "build", "run"]
