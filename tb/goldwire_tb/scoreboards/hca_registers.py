"""Holds the values that the RTL's registers give to the model's."""

from goldwire.hca import Hca
from goldwire.regs import hca as layout
from goldwire.regs.hca import COMMAND_STATUS, COUNTERS, Counter
from goldwire.regs.layout import Register
from goldwire_tb.agents import RegisterAccess

_REGISTERS = {value.offset: value for value in vars(layout).values() if isinstance(value, Register)}
_COUNTERS = {COUNTERS.at(counter): counter for counter in Counter}


def read_difference(model: Hca, read: RegisterAccess, *, at_rest: bool) -> str | None:
    """Say how a value read is wrong, if it is. Until it is `at_rest`, the RTL may lag."""
    expected = model.read32(read.offset)
    if read.value == expected:
        return None
    if read.offset in _COUNTERS:
        if read.value < expected and not at_rest:
            return None
        return f"counter {_COUNTERS[read.offset].name}: expected {expected}, got {read.value}"
    register = _REGISTERS.get(read.offset)
    if register is COMMAND_STATUS and register.decode(read.value)["busy"] and not at_rest:
        return None
    if register:
        wanted, found = register.decode(expected), register.decode(read.value)
        for name in wanted:
            if wanted[name] != found[name]:
                return f"{register.name}.{name}: expected {wanted[name]}, got {found[name]}"
    return f"register {read.offset:#x}: expected {expected:#x}, got {read.value:#x}"
