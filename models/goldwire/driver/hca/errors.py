"""How the driver refuses a call."""

from goldwire.errors import GoldwireError


class VerbsError(GoldwireError):
    """A call was refused and changed nothing. The message names the attribute or the state."""


class WaitTimeout(GoldwireError):
    """What a call waited for did not happen in time. Nothing was consumed."""


class DeviceError(GoldwireError):
    """The device is not a Goldwire HCA, or it broke the host interface."""


def check_range(name: str, value: object, low: int, high: int) -> None:
    """Refuse a value that is not an integer from `low` to `high`."""
    if not isinstance(value, int) or not low <= value <= high:
        raise VerbsError(f"{name} must be an integer from {low} to {high}, not {value!r}")


def check_bytes(name: str, value: object) -> bytes:
    """Return the bytes of anything that has a buffer, such as an array, and refuse all else."""
    try:
        return bytes(memoryview(value))  # type: ignore[arg-type]
    except TypeError:
        raise VerbsError(f"{name} must be bytes, not {value!r:.60}") from None


def check_bits(name: str, value: object, width: int) -> None:
    """Refuse a value that does not fit an unsigned field."""
    check_range(name, value, 0, (1 << width) - 1)
