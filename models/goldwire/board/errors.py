"""How work with a board goes wrong."""

from goldwire.errors import GoldwireError


class BoardError(GoldwireError):
    """The board cannot be reached, or cannot do what was asked."""


class CheckFailed(BoardError):
    """The board answers, but a test or a transfer went wrong."""
