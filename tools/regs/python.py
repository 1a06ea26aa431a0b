"""Writes a block as a module of goldwire.regs."""

import subprocess
import sys
from collections.abc import Iterable

from tools.regs.block import NOTICE, Block, Enumeration, Field, Layout, camel_case
from tools.regs.words import Word, split_into_words

_IMPORTS = """
from enum import IntEnum
from struct import Struct
from typing import NamedTuple

from goldwire.regs.layout import Register, misfit
"""
_IMPORTS_WITHOUT_RECORDS = """
from enum import IntEnum

from goldwire.regs.layout import Register
"""


def python_module(block: Block) -> str:
    lines = [f'"""{NOTICE}"""', _IMPORTS if block.records else _IMPORTS_WITHOUT_RECORDS]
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
    layout = f"_{record.name.upper()}"
    fields = record.fields
    widths = [field.width for field in fields]
    words = split_into_words(record)
    used = [word for word in words if word.fields]
    values = {field: _unpacked(field, word) for word in used for field in word.fields}
    return [
        f"{record.name.upper()}_SIZE = {record.width // 8}",
        f"{layout} = Struct('<{''.join(word.code for word in words)}')",
        f"class {name}(NamedTuple):",
        *(f"    {_declaration(field)}" for field in fields),
        "    def pack(self) -> bytes:",
        f"        {_listed(field.name for field in fields)} = self",
        f"        if {' or '.join(_misfits(field) for field in fields)}:",
        f"            raise misfit({record.name!r}, self._asdict(), {widths})",
        f"        return {layout}.pack({', '.join(_packed(word) for word in used)})",
        "    @classmethod",
        f"    def unpack(cls, data: bytes | bytearray | memoryview, offset: int = 0) -> {name!r}:",
        f"        {_listed(word.name for word in used)} = {layout}.unpack_from(data, offset)",
        f"        return tuple.__new__(cls, {_listed(values[field] for field in fields)})",
    ]


def _listed(items: Iterable[str]) -> str:
    first, *others = items
    return f"({first}, {', '.join(others)})"


def _declaration(field: Field) -> str:
    # These two names hide methods of tuple, which no record needs.
    waiver = "  # type: ignore[assignment]" if field.name in ("index", "count") else ""
    if field.is_bytes:
        return f"{field.name}: bytes = bytes({field.width // 8}){waiver}"
    return f"{field.name}: int = 0{waiver}"


def _misfits(field: Field) -> str:
    if field.is_bytes:
        return f"len({field.name}) != {field.width // 8}"
    return f"{field.name} >> {field.width}"


def _packed(word: Word) -> str:
    shifts = {field.name: field.low - word.low for field in word.fields}
    value = " | ".join(f"{name} << {shift}" if shift else name for name, shift in shifts.items())
    return f"({value}).to_bytes({word.size}, 'little')" if word.has_odd_size else value


def _unpacked(field: Field, word: Word) -> str:
    value = f"int.from_bytes({word.name}, 'little')" if word.has_odd_size else word.name
    if shift := field.low - word.low:
        value = f"{value} >> {shift}"
    is_topmost = shift + field.width == 8 * word.size
    return value if is_topmost else f"{value} & {(1 << field.width) - 1:#x}"


def _formatted(source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "generated.py"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
