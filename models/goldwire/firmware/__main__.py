"""`python -m goldwire.firmware`: runs a C program on two HCAs that share a cable."""

import sys
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from goldwire.driver import HostMemory
from goldwire.errors import GoldwireError, InputError
from goldwire.fabric import Device, Fabric
from goldwire.firmware import build, run
from goldwire.hca import Hca

_CHECK_FAILED, _UNUSABLE_INPUT = 1, 2
_SIM_PACKAGES = ("cocotb", "pyuvm")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    sources: Annotated[list[Path], typer.Argument(help="The program's C files.")],
    rtl: Annotated[bool, typer.Option("--rtl", help="Both HCAs are RTL, not models.")] = False,
    cflag: Annotated[list[str] | None, typer.Option(help="A flag for the compiler.")] = None,
    pcap: Annotated[Path | None, typer.Option(help="Record the cable in this file.")] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds that the run may take.")] = 600,
) -> None:
    """Compile a C program with the drivers, and run it on two HCAs that share a cable."""
    try:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            program = build(sources, folder / "program", flags=cflag or ())
            hcas = [_rtl(stack) if rtl else Hca(HostMemory()) for _ in range(2)]
            fabric = stack.enter_context(Fabric())
            fabric.link(hcas[0], hcas[1], pcap=pcap)
            status = run(program, hcas=hcas, fabric=fabric, timeout_s=timeout)
    except (GoldwireError, OSError) as error:
        print(f"goldwire: {error}", file=sys.stderr)
        status = _UNUSABLE_INPUT if isinstance(error, InputError | OSError) else _CHECK_FAILED
    raise typer.Exit(status)


def _rtl(stack: ExitStack) -> Device:
    if not all(find_spec(package) for package in _SIM_PACKAGES):
        raise InputError("--rtl needs the testbench: pip install 'goldwire[sim]'")
    from goldwire_tb.rtl_device import RtlDevice

    return stack.enter_context(RtlDevice())


if __name__ == "__main__":
    app(prog_name="python -m goldwire.firmware")
