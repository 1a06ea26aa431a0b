"""Writes a block as a module of goldwire.regs."""

import subprocess
import sys

from tools.regs.block import NOTICE, Block, Enumeration, Field, Layout, camel_case

_IMPORTS = """
from enum import IntEnum
from typing import NamedTuple

from goldwire.regs.layout import Register, misfit
"""


def python_module(block: Block) -> str:
    lines = [f'"""{NOTICE}"""', _IMPORTS]
    for enumeration in block.enumerations:
        lines += _enumeration(enumeration)
    lines += [_register(register) for register in block.registers]
    for record in block.records:
        lines += _record(record)
    return _formatted("\n".join(lines))


def _enumeration(enumeration: Enumeration) -> list[str]:
    members = [f"    {member.name} = {member.value}" for member in enumeration.members]
    return [f"class {camel_case(enumeration.name)}(IntEnum):", *members]


def _register(register: Layout) -> str:
    fields = {field.name: (field.low, field.width) for field in register.fields}
    reset = sum((field.reset or 0) << field.low for field in register.fields)
    return (
        f"{register.name.upper()} = Register({register.name!r}, offset={register.offset:#x}, "
        f"count={register.count}, reset={reset:#x}, fields={fields})"
    )


def _record(record: Layout) -> list[str]:
    # Shifts are written out, because the model packs several records for every packet.
    name = camel_case(record.name)
    size = record.width // 8
    fields = record.fields
    widths = [field.width for field in fields]
    return [
        f"{record.name.upper()}_SIZE = {size}",
        f"class {name}(NamedTuple):",
        *(f"    {_declaration(field)}" for field in fields),
        "    def pack(self) -> bytes:",
        f"        if {' or '.join(_misfits(field) for field in fields)}:",
        f"            raise misfit({record.name!r}, self._asdict(), {widths})",
        f"        bits = {' | '.join(_packed(field) for field in fields)}",
        f"        return bits.to_bytes({size}, 'little')",
        "    @classmethod",
        f"    def unpack(cls, data: bytes | bytearray | memoryview, offset: int = 0) -> {name!r}:",
        f"        bits = int.from_bytes(data[offset : offset + {size}], 'little')",
        f"        return cls({', '.join(_unpacked(field) for field in fields)})",
    ]


def _declaration(field: Field) -> str:
    # These two names hide methods of tuple, which no record needs.
    waiver = "  # type: ignore[assignment]" if field.name in ("index", "count") else ""
    if field.is_bytes:
        return f"{field.name}: bytes = bytes({field.width // 8}){waiver}"
    return f"{field.name}: int = 0{waiver}"


def _misfits(field: Field) -> str:
    if field.is_bytes:
        return f"len(self.{field.name}) != {field.width // 8}"
    return f"self.{field.name} >> {field.width}"


def _packed(field: Field) -> str:
    value = f"self.{field.name}"
    if field.is_bytes:
        value = f"int.from_bytes({value}, 'little')"
    return f"{value} << {field.low}" if field.low else value


def _unpacked(field: Field) -> str:
    shifted = f"bits >> {field.low}" if field.low else "bits"
    value = f"{shifted} & {(1 << field.width) - 1:#x}"
    return f"({value}).to_bytes({field.width // 8}, 'little')" if field.is_bytes else value


def _formatted(source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "generated.py"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
