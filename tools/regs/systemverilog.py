"""Writes a block's register file, and a package with its enums and records."""

import tempfile
from pathlib import Path

from peakrdl_regblock import RegblockExporter
from peakrdl_regblock.cpuif.axi4lite import AXI4Lite_Cpuif_flattened

from tools.regs.block import NOTICE, Block, Enumeration, Layout, camel_case

# What PeakRDL's coding style draws from Verilator. A design need not use every value, either.
_WAIVERS = ("GENUNNAMED", "MULTIDRIVEN", "SYMRSVDWORD", "UNUSEDPARAM", "UNUSEDSIGNAL")

# Fixed, so that new registers never widen a top's ports.
_ADDRESS_WIDTH = 16


def register_file(block: Block) -> dict[str, str]:
    """Return PeakRDL's module and package, by file name."""
    with tempfile.TemporaryDirectory() as folder:
        RegblockExporter().export(
            block.address_map,
            folder,
            cpuif_cls=AXI4Lite_Cpuif_flattened,
            address_width=_ADDRESS_WIDTH,
            retime_read_response=True,
        )
        return {path.name: _framed(path.read_text()) for path in Path(folder).iterdir()}


def abi_package(block: Block) -> str:
    lines = [f"package gw_{block.name}_abi_pkg;"]
    for enumeration in block.enumerations:
        lines += ["", *_enumeration(enumeration)]
    for record in block.records:
        lines += ["", *_record(record)]
    return _framed("\n".join([*lines, "endpackage"]))


def _framed(source: str) -> str:
    waivers = [f"/* verilator lint_off {warning} */" for warning in _WAIVERS]
    opening = [f"// {NOTICE}", "/* verilator lint_save */", *waivers]
    if "stall_sr >>" in source:  # PeakRDL shifts a register of one bit by one
        opening.append("// slang lint_off shift-count-overflow")
    return "\n".join([*opening, source.rstrip(), "/* verilator lint_restore */", ""])


def _enumeration(enumeration: Enumeration) -> list[str]:
    width = enumeration.width
    prefix = camel_case(enumeration.name)
    members = [
        f"    {prefix}{camel_case(member.name)} = {width}'d{member.value}"
        for member in enumeration.members
    ]
    return [
        f"  typedef enum logic [{width - 1}:0] {{",
        ",\n".join(members),
        f"  }} {enumeration.name}_e;",
    ]


def _record(record: Layout) -> list[str]:
    members = []
    next_bit = 0
    for field in record.fields:
        if field.low > next_bit:
            members.append(_member(f"reserved_{next_bit}", field.low - next_bit))
        members.append(_member(field.name, field.width))
        next_bit = field.low + field.width
    if next_bit < record.width:
        members.append(_member(f"reserved_{next_bit}", record.width - next_bit))
    return ["  typedef struct packed {", *reversed(members), f"  }} {record.name}_t;"]


def _member(name: str, width: int) -> str:
    return f"    logic {name};" if width == 1 else f"    logic [{width - 1}:0] {name};"
