"""Makes nextpnr spread a design out, by taking rows of LUTs away from it.

nextpnr packs cells to a fixed density, however empty the device is. The pipeline's wide
multiplexers need more wire than there is at that density. A spacer is a LUT that is connected to
nothing, so its row keeps its wires for the neighbours.
"""

import json
from pathlib import Path

from goldwire_tb.installer import install

_ROWS_FOR_EACH_EMPTY_ONE = 3
_PLACERS_DENSITY = 0.7
_LUTS_OF_A_TILE = [f"SLICE{letter}.K{half}" for letter in "ABCD" for half in range(2)]


def has_room_to_spread(used_luts: int, available_luts: int) -> bool:
    return used_luts / available_luts + 1 / _ROWS_FOR_EACH_EMPTY_ONE < _PLACERS_DENSITY


def spread(netlist: Path, top: str, part: str) -> None:
    add_spacers(netlist, top, spacer_sites(part))


def spacer_sites(part: str) -> list[str]:
    """Return the LUTs of every third row of a part such as LFE5UM5G-85F, by nextpnr's names."""
    (grid,) = install("nextpnr").prefix.glob(f"*/share/trellis/database/ECP5/{part}/tilegrid.json")
    sites = []
    for name in json.loads(grid.read_text()):
        place, _, kind = name.partition(":")
        row, _, column = place.removeprefix("R").partition("C")
        if kind == "PLC2" and int(row) % _ROWS_FOR_EACH_EMPTY_ONE == 0:
            sites += [f"X{column}/Y{row}/{lut}" for lut in _LUTS_OF_A_TILE]
    return sites


def add_spacers(netlist: Path, top: str, sites: list[str]) -> None:
    design = json.loads(netlist.read_text())
    for number, site in enumerate(sites):
        design["modules"][top]["cells"][f"spacer_{number}"] = {
            "type": "LUT4",
            "parameters": {"INIT": "0" * 16},
            "attributes": {"BEL": site},
            "port_directions": {},
            "connections": {},
        }
    netlist.write_text(json.dumps(design))
