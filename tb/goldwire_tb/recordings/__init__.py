"""Holds a device to recordings of Linux's Soft-RoCE. On the model this needs no simulator."""

from goldwire_tb.recordings.allowances import Allowance
from goldwire_tb.recordings.loader import find_recordings
from goldwire_tb.recordings.runner import Result, check_recording, model_device
from goldwire_tb.recordings.side import DeviceFactory

__all__ = [
    "Allowance",
    "DeviceFactory",
    "Result",
    "check_recording",
    "find_recordings",
    "model_device",
]
