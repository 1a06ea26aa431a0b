"""`make generate`, and with --check the lint that generated files are current."""

import sys
from pathlib import Path

import click
from systemrdl.messages import RDLCompileError

from tools import CHECKOUT
from tools.file_lists import file_lists
from tools.regs.block import load_blocks
from tools.regs.c import c_header
from tools.regs.python import python_module
from tools.regs.reference import reference_page
from tools.regs.systemverilog import abi_package, register_file


def generated_files(root: Path) -> dict[Path, str]:
    """Return what each generated file under `root` should hold."""
    source = root / "rtl" / "regs"
    files = {}
    for block in load_blocks(source):
        for name, text in register_file(block).items():
            files[source / "generated" / name] = text
        files[source / "generated" / f"gw_{block.name}_abi_pkg.sv"] = abi_package(block)
        files[root / "models" / "goldwire" / "regs" / f"{block.name}.py"] = python_module(block)
        files[root / "firmware" / "include" / "goldwire" / f"{block.name}_regs.h"] = c_header(block)
        files[root / "docs" / f"{block.name}-registers.md"] = reference_page(block)
    return files


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; fail on a stale file.")
@click.option("--root", type=click.Path(path_type=Path), default=CHECKOUT, help="The checkout.")
def main(check: bool, root: Path) -> None:
    """Generate RTL, Python, C and reference pages from the SystemRDL, and the NIC's lists."""
    try:
        files = generated_files(root)
    except RDLCompileError:
        sys.exit(2)  # the compiler has printed the place and the cause
    if root == CHECKOUT:
        files |= file_lists()
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        if check:
            print(f"{path.relative_to(root)} is stale: run `make generate`")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[path])
            print(f"wrote {path.relative_to(root)}")
    if check and stale:
        sys.exit(1)


if __name__ == "__main__":
    main()
