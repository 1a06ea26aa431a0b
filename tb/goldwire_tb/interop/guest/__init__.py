"""A Linux guest in QEMU, built from Debian's packages and reached through UNIX sockets alone."""

from goldwire_tb.interop.guest.agent import Process
from goldwire_tb.interop.guest.image import Image, build_image
from goldwire_tb.interop.guest.machine import Guest, boot

__all__ = ["Guest", "Image", "Process", "boot", "build_image"]
