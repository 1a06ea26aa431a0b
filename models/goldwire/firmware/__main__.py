"""`python -m goldwire.firmware`: runs a C program on two HCAs that share a cable."""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click

from goldwire.driver import HostMemory
from goldwire.errors import GoldwireError, InputError
from goldwire.extras import require_testbench
from goldwire.fabric import Device, Fabric
from goldwire.firmware import build, run
from goldwire.hca import Hca

_CHECK_FAILED, _UNUSABLE_INPUT = 1, 2
_PATH = click.Path(readable=False, path_type=Path)


@click.command()
@click.argument("sources", type=_PATH, nargs=-1, required=True)
@click.option("--rtl", is_flag=True, help="Both HCAs are RTL, not models.")
@click.option("--cflag", multiple=True, help="A flag for the compiler.")
@click.option("--pcap", type=_PATH, help="Record the cable in this file.")
@click.option("--timeout", type=click.FloatRange(0), default=600, help="Seconds allowed.")
def main(
    sources: tuple[Path, ...], rtl: bool, cflag: tuple[str, ...], pcap: Path | None, timeout: float
) -> None:
    """Compile a C program with the drivers, and run it on two HCAs that share a cable."""
    try:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            program = build(sources, folder / "program", flags=cflag)
            hcas = [_rtl(stack) if rtl else Hca(HostMemory()) for _ in range(2)]
            fabric = stack.enter_context(Fabric())
            fabric.link(hcas[0], hcas[1], pcap=pcap)
            status = run(program, hcas=hcas, fabric=fabric, timeout_s=timeout)
    except (GoldwireError, OSError) as error:
        print(f"goldwire: {error}", file=sys.stderr)
        status = _UNUSABLE_INPUT if isinstance(error, InputError | OSError) else _CHECK_FAILED
    sys.exit(status)


def _rtl(stack: ExitStack) -> Device:
    require_testbench("--rtl")
    from goldwire_tb.rtl_device import RtlDevice

    return stack.enter_context(RtlDevice())


if __name__ == "__main__":
    main(prog_name="python -m goldwire.firmware")
