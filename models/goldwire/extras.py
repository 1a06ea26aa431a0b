"""Tells a user which optional part of Goldwire a command lacks."""

from importlib.util import find_spec

from goldwire.errors import InputError


def require_testbench(user: str) -> None:
    """`user` names the command or flag that needs it."""
    if not all(find_spec(package) for package in ("cocotb", "pyuvm", "scapy")):
        raise InputError(f"{user} needs the testbench: pip install 'goldwire[sim]'")
