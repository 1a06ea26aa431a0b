"""A board at the end of a serial line, under the same drivers as the model."""

from goldwire.board.device import Board
from goldwire.board.errors import BoardError

__all__ = ["Board", "BoardError"]
