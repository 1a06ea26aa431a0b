"""A board's top around one of the cores, as a design to lint or synthesize."""

from dataclasses import dataclass
from pathlib import Path

from goldwire_tb.board.sources import board_names, board_sources, core_names
from tools.designs import NamedDesign


@dataclass(frozen=True)
class BoardDesign(NamedDesign):
    """Its configuration is the core's name."""

    @classmethod
    def of(cls, board: str, core: str) -> "BoardDesign":
        return cls(f"gw_{board}", core, {})

    @property
    def board(self) -> str:
        return self.top.removeprefix("gw_")

    @property
    def sources(self) -> list[Path]:
        return board_sources(self.board, self.config)


def board_designs() -> list[BoardDesign]:
    return [BoardDesign.of(board, core) for board in board_names() for core in core_names()]
