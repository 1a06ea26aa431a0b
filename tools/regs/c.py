"""Writes a block as a C99 header: bit positions for goldwire/fields.h, and no bit-fields."""

import re
import textwrap
from collections import Counter

from tools.regs.block import NOTICE, Block, Enumeration, Field, Layout

_COMMENT_WIDTH = 90
_DEFINED_NAME = re.compile(r"^(?:#define| {3}) (GW_\w+)", re.MULTILINE)


def c_header(block: Block) -> str:
    prefix = f"GW_{block.name.upper()}"
    guard = f"GOLDWIRE_{block.name.upper()}_REGS_H"
    sections = [
        [f"/* {NOTICE} */", *_comment(f"{block.title} registers and records. {block.description}")],
        [f"#ifndef {guard}", f"#define {guard}"],
        ['#include "goldwire/fields.h"'],
        *(_register(f"{prefix}_REG", register) for register in block.registers),
        *(_record(prefix, record) for record in block.records),
        *(_enumeration(prefix, enumeration) for enumeration in block.enumerations),
        ["#endif"],
    ]
    text = "\n\n".join("\n".join(section) for section in sections) + "\n"
    _refuse_clashes(text)
    return text


def _register(prefix: str, register: Layout) -> list[str]:
    name = f"{prefix}_{register.name.upper()}"
    lines = _comment(register.description)
    if register.count > 1:
        address = f"{register.offset:#05x}u + {register.width // 8}u * (uint32_t)(index)"
        lines += [f"#define {name}(index) ({address})", f"#define {name}_COUNT {register.count}u"]
    else:
        lines.append(f"#define {name} {register.offset:#05x}u")
    if all(field.reset is not None for field in register.fields):
        reset = sum((field.reset or 0) << field.low for field in register.fields)
        lines.append(f"#define {name}_RESET {reset:#010x}u")
    return lines + [line for field in register.fields for line in _field(name, field)]


def _record(prefix: str, record: Layout) -> list[str]:
    name = f"{prefix}_{record.name.upper()}"
    return [
        *_comment(record.description),
        f"#define {name}_BYTES {record.width // 8}u",
        *(line for field in record.fields for line in _field(name, field)),
    ]


def _field(owner: str, field: Field) -> list[str]:
    name = f"{owner}_{field.name.upper()}"
    order = "Bytes in wire order." if field.is_bytes else ""
    return [
        *_comment(f"{order} {field.description}"),
        f"#define {name}_LSB {field.low}u",
        f"#define {name}_BITS {field.width}u",
    ]


def _enumeration(prefix: str, enumeration: Enumeration) -> list[str]:
    name = f"{prefix}_{enumeration.name.upper()}"
    lines = [f"enum {name.lower()} {{"]
    for member in enumeration.members:
        lines += [f"    {line}" for line in _comment(member.description)]
        lines.append(f"    {name}_{member.name} = {member.value},")
    return [*lines, "};"]


def _comment(text: str) -> list[str]:
    lines = textwrap.wrap(text.strip().replace("*/", "* /"), _COMMENT_WIDTH)
    return ("/* " + "\n * ".join(lines) + " */").splitlines() if lines else []


def _refuse_clashes(text: str) -> None:
    """C has one space of names, in which `a_b.c` and `a.b_c` would be the same."""
    clashes = [name for name, uses in Counter(_DEFINED_NAME.findall(text)).items() if uses > 1]
    if clashes:
        raise ValueError(f"the C header would define {', '.join(clashes)} twice")
