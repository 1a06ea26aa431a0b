"""Writes a block's reference page."""

from tools.regs.block import NOTICE, Block, Enumeration, Field, Layout


def reference_page(block: Block) -> str:
    subject = "registers and records" if block.records else "registers"
    sections = [f"<!-- {NOTICE} -->", f"# {block.title} {subject}", block.description]
    sections.append("## Registers")
    for register in block.registers:
        sections += _register(register)
    if block.records:
        sections.append("## Records")
        sections.append("Records are little-endian. Bits that no field covers are written as 0.")
    for record in block.records:
        sections += _record(record)
    sections.append("## Values")
    for enumeration in block.enumerations:
        sections += _enumeration(enumeration)
    return "\n\n".join(section for section in sections if section) + "\n"


def _register(register: Layout) -> list[str]:
    array = f"[{register.count}]" if register.count > 1 else ""
    rows = [
        [_bits(field), f"`{field.name}`", field.access, _reset(field), _meaning(field)]
        for field in register.fields
    ]
    return [
        f"### `{register.name}{array}` at {register.offset:#05x}",
        register.description,
        _table(["Bits", "Field", "Access", "Reset", "Meaning"], rows),
    ]


def _record(record: Layout) -> list[str]:
    rows = [[_bits(field), f"`{field.name}`", _meaning(field)] for field in record.fields]
    return [
        f"### `{record.name}`, {record.width // 8} bytes",
        record.description,
        _table(["Bits", "Field", "Meaning"], rows),
    ]


def _enumeration(enumeration: Enumeration) -> list[str]:
    rows = [[str(m.value), f"`{m.name}`", m.description] for m in enumeration.members]
    return [f"### `{enumeration.name}`", _table(["Value", "Name", "Meaning"], rows)]


def _bits(field: Field) -> str:
    return str(field.low) if field.width == 1 else f"{field.low + field.width - 1}:{field.low}"


def _reset(field: Field) -> str:
    return "" if field.reset is None else f"{field.reset:#x}"


def _meaning(field: Field) -> str:
    notes = [
        f"One of `{field.enumeration}`." if field.enumeration else "",
        "Bytes in wire order." if field.is_bytes else "",
        field.description,
    ]
    return " ".join(note for note in notes if note)


def _table(heading: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] * len(heading)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, rule, *rows])
