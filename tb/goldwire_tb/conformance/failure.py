"""How a test fails."""


class Nonconformance(AssertionError):
    """The core broke a rule, or did not do in time what a rule asks."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Nonconformance(message)


def require_equal(what: str, actual: object, expected: object) -> None:
    if actual == expected:
        return
    if isinstance(actual, bytes) and isinstance(expected, bytes):
        raise Nonconformance(f"{what} {_byte_difference(actual, expected)}")
    raise Nonconformance(f"{what} is {_shown(actual)}, and should be {_shown(expected)}")


def _byte_difference(actual: bytes, expected: bytes) -> str:
    if len(actual) != len(expected):
        return f"has {len(actual)} bytes, and should have {len(expected)}"
    at = next(index for index, byte in enumerate(actual) if byte != expected[index])
    return f"has {actual[at]:#04x} in byte {at}, and should have {expected[at]:#04x}"


def _shown(value: object) -> str:
    return str(getattr(value, "name", value))
