"""The boards and cores under rtl/boards, and the sources of each pair."""

from pathlib import Path

from goldwire.errors import InputError
from goldwire_tb.launcher.design import source_list
from goldwire_tb.paths import rtl_root

PINS_FILE = "pins.lpf"


def board_names() -> list[str]:
    return sorted(pins.parent.name for pins in rtl_root().glob(f"boards/*/{PINS_FILE}"))


def core_names() -> list[str]:
    return sorted(core.parent.name for core in rtl_root().glob("boards/shared/cores/*/core.f"))


def board_folder(board: str) -> Path:
    if board not in board_names():
        raise InputError(f"no board is named {board!r}; there are {', '.join(board_names())}")
    return rtl_root() / "boards" / board


def board_sources(board: str, core: str) -> list[Path]:
    """The sources of the top `gw_<board>`, in which the FPGA's own cells are empty."""
    if core not in core_names():
        raise InputError(f"no core is named {core!r}; there are {', '.join(core_names())}")
    return [
        *source_list(f"boards/shared/cores/{core}/core.f"),
        *source_list("boards/shared/ecp5/ecp5.f"),
        board_folder(board) / f"gw_{board}.sv",
    ]
