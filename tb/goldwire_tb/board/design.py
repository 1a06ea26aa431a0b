"""The ECPIX-5's top around a core, as a design to simulate."""

from pathlib import Path

from goldwire_tb.agents.harness import HANDSHAKE_CHECK_SOURCE
from goldwire_tb.board.sources import board_sources
from goldwire_tb.launcher import Design

#: Four cycles to the bit, the fewest that the UART takes.
FAST_BAUD = 12_500_000

_HDL = Path(__file__).with_name("hdl")
_EMPTY_CELLS = "gw_ecp5_cells.sv"


def board_design(core: str, baud: int = FAST_BAUD) -> Design:
    sources = [path for path in board_sources("ecpix5", core) if path.name != _EMPTY_CELLS]
    checks = [HANDSHAKE_CHECK_SOURCE, _HDL / "gw_tb_board_checks.sv"]
    return Design(
        "gw_ecpix5_harness",
        [*sources, *checks, _HDL / "gw_ecp5_models.sv", _HDL / "gw_ecpix5_harness.sv"],
        {"Baud": baud},
        verilator_flags=["--timing"],
    )
