"""The generated headers, compiled, against the Python layouts."""

import subprocess
from enum import IntEnum
from importlib import import_module
from random import Random

import pytest

from goldwire.regs.layout import Register
from tools import CHECKOUT
from tools.regs.block import Block, Field, Layout, camel_case, load_blocks
from tools.regs.c import c_header

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]


def register_checks(name, register: Register, random):
    last = register.count - 1
    yield f"{name}({last}) == {register.at(last)}" if last else f"{name} == {register.offset}"
    word = random.getrandbits(32)
    for field, value in register.decode(word).items():
        yield f"GW_FROM_REG({name}_{field.upper()}, {word}u) == {value}u"
        yield f"GW_TO_REG({name}_{field.upper()}, {value}u) == {register.encode(**{field: value})}u"


def record_statements(name, layout, record_class, random):
    """Fill a record field by field, then compare it with what Python packs, and read it back."""
    record = record_class.unpack(random.randbytes(layout.width // 8))
    puts, checks = [], []
    for field in random.sample(layout.fields, len(layout.fields)):
        value, macro = getattr(record, field.name), f"{name}_{field.name.upper()}"
        if field.is_bytes or field.width > 64:
            data = value if field.is_bytes else value.to_bytes(field.width // 8, "little")
            puts.append(f"memcpy(GW_AT(record, {macro}), {string(data)}, {len(data)});")
        else:
            puts.append(f"GW_PUT(record, {macro}, UINT64_MAX); GW_PUT(record, {macro}, {value}u);")
            checks.append(f"GW_GET(record, {macro}) == {value}u")
    checks.append(f"sizeof record == {len(record.pack())}")
    checks.append(f"!memcmp(record, {string(record.pack())}, sizeof record)")
    return ["{", f"uint8_t record[{name}_BYTES] = {{0}};", *puts, *map(asserted, checks), "}"]


def string(data):
    return '"' + "".join(f"\\x{byte:02x}" for byte in data) + '"'


def asserted(condition):
    return f"assert({condition});"


def test_c_and_python_agree_on_every_register_record_and_value(tmp_path):
    random, lines = Random(1), []
    headers = ["<assert.h>", "<string.h>"]
    for block in load_blocks(CHECKOUT / "rtl" / "regs"):
        headers.append(f'"goldwire/{block.name}_regs.h"')
        module, prefix = import_module(f"goldwire.regs.{block.name}"), f"GW_{block.name.upper()}"
        for layout in block.registers:
            name, register = (
                f"{prefix}_REG_{layout.name.upper()}",
                vars(module)[layout.name.upper()],
            )
            lines += map(asserted, register_checks(name, register, random))
            if register.reset:
                lines.append(asserted(f"{name}_RESET == {register.reset}u"))
        for layout in block.records:
            record_class = vars(module)[camel_case(layout.name)]
            name = f"{prefix}_{layout.name.upper()}"
            lines += record_statements(name, layout, record_class, random)
        for enumeration in block.enumerations:
            members: type[IntEnum] = vars(module)[camel_case(enumeration.name)]
            name = f"{prefix}_{enumeration.name.upper()}"
            lines += [asserted(f"{name}_{member.name} == {member.value}") for member in members]
    source = [*(f"#include {header}" for header in headers), "int main(void) {", *lines, "}\n"]
    (tmp_path / "check.c").write_text("\n".join(source))
    include = CHECKOUT / "firmware" / "include"
    subprocess.run(["cc", *STRICT, f"-I{include}", "check.c"], cwd=tmp_path, check=True)
    assert len(lines) > 500
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0


def test_two_fields_with_one_name_in_c_are_refused():
    def record(name, field):
        return Layout(name, 0, 1, 32, "", (Field(field, 0, 1, "", None, False, None, "rw"),))

    block = Block("x", "X", "", (), (), (record("a_b", "c"), record("a", "b_c")), None)
    with pytest.raises(ValueError, match="GW_X_A_B_C_LSB"):
        c_header(block)
