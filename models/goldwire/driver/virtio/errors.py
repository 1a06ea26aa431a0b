"""How the virtio drivers refuse a call."""

from goldwire.driver.hca.errors import VerbsError
from goldwire.errors import GoldwireError
from goldwire.verbs.address import mac_bytes


class VirtioError(GoldwireError):
    """A call was refused, or the device broke the rules. The message names the cause."""


def check_range(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, int) or not low <= value <= high:
        raise VirtioError(f"{name} must be an integer from {low} to {high}, not {value!r}")


def check_mac(mac: bytes | str) -> bytes:
    try:
        return mac_bytes(mac, "a MAC address")
    except VerbsError as error:
        raise VirtioError(str(error)) from None
