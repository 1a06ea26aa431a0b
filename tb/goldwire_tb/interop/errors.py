"""The two ways in which a row does not pass."""

from goldwire.errors import GoldwireError


class RowFailed(GoldwireError):
    """A peer or a check disagreed with us."""


class MissingPackage(GoldwireError):
    """This machine cannot run the row. The message says what to install."""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise RowFailed(complaint)
