"""The arguments of `goldwire flow`."""

from pathlib import Path
from typing import Annotated

import typer

EXAMPLES = """Examples:

goldwire flow examples/vxlan.rules --in 1=examples/tenant.pcap --out out

goldwire flow my.rules --in 0=uplink.pcap --in 1=vm.pcapng --out out --rtl

goldwire flow my.rules --in 0=uplink.pcap --explain 7
"""


def flow(
    context: typer.Context,
    rules: Annotated[
        Path,
        typer.Argument(metavar="RULES", help="A file of testpmd commands.", show_default=False),
    ],
    inputs: Annotated[
        list[str],
        typer.Option(
            "--in", metavar="PORT=CAPTURE", help="Frames that enter a port. Repeat it for more."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where port<N>.pcap and upcall.pcap are written."),
    ] = None,
    rtl: Annotated[
        bool, typer.Option("--rtl", help="Simulate the fast RTL, and hold it to the model.")
    ] = False,
    explain: Annotated[
        str | None,
        typer.Option(
            metavar="FRAME", help="Show the way of one frame: N of the first capture, or PORT:N."
        ),
    ] = None,
) -> None:
    """Run captures through the flow pipeline, and count hits per rule and drops per reason."""
    # Imported late, so that the other commands start no slower for it.
    from goldwire.cli.flow_run import run_flow

    given = [*inputs, *context.args]  # one --in may be followed by several captures
    run_flow(rules, given, out, rtl=rtl, explain=explain)
