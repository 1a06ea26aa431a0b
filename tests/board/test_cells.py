"""The board's cells on their own, in states and over times that a whole board seldom reaches."""

import pytest

from goldwire_tb.launcher import Design, simulate, source_list
from tests.board import bus_cells_bench as bus
from tests.board import frame_cells_bench as frames
from tests.board import serial_cells_bench as serial
from tests.board import time_cells_bench as time

pytestmark = pytest.mark.rtl

TICK = {"ClockMhz": time.TICK_CLOCK_MHZ, "PeriodNs": time.TICK_PERIOD_NS}
#: By the word that starts the names of a cell's tests: the cell, their module and its parameters.
CELLS = {
    "uart": ("uart", serial, {"BitCycles": serial.BIT_CYCLES}),
    "mdio": ("mdio", serial, {"ClockMhz": serial.MDIO_CLOCK_MHZ}),
    "axil": ("axil", bus, {}),
    "memory": ("memory", bus, {"LogBytes": bus.MEMORY_BYTES.bit_length() - 1}),
    "tick": ("tick", time, TICK),
    "reset": ("reset", time, {}),
    "leds": ("leds", time, {}),
    "lossy_fifo": ("frame_fifo", frames, {"Bytes": frames.FIFO_BYTES, "Lossy": True}),
    "lossless_fifo": ("frame_fifo", frames, {"Bytes": frames.FIFO_BYTES, "Lossy": False}),
    "crossing": ("crossing", frames, {}),
    "port": ("port", frames, {}),
    "mac_tx": ("mac_tx", frames, {}),
    "loopback": ("mac", frames, {}),
}


@pytest.mark.parametrize("name", CELLS)
def test_the_cell_keeps_its_promises(name):
    cell, bench, parameters = CELLS[name]
    sources = source_list("boards/shared/shared.f")
    design = Design(f"gw_board_{cell}", sources, parameters, optimize=False)
    simulate(design, bench.__name__, tests=rf"\.{name}_", random_start=True)
