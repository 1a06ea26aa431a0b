"""The arguments of `goldwire flow`."""

from pathlib import Path

import click

_EXAMPLES = """\b
Examples:
  goldwire flow examples/vxlan.rules --in 1=examples/tenant.pcap --out out
  goldwire flow my.rules --in 0=uplink.pcap --in 1=vm.pcapng --out out --rtl
  goldwire flow my.rules --in 0=uplink.pcap --explain 7
"""
_PATH = click.Path(readable=False, path_type=Path)


@click.command(
    epilog=_EXAMPLES,
    short_help="Run captures through the flow pipeline.",
    context_settings={"allow_extra_args": True},
)
@click.argument("rules", type=_PATH)
@click.option(
    "--in",
    "inputs",
    metavar="PORT=CAPTURE",
    multiple=True,
    required=True,
    help="Frames that enter a port. Repeat it for more.",
)
@click.option("--out", type=_PATH, metavar="DIR", help="Gets port<N>.pcap and upcall.pcap.")
@click.option("--rtl", is_flag=True, help="Simulate the fast RTL, and hold it to the model.")
@click.option(
    "--explain",
    metavar="FRAME",
    help="Show the way of one frame: N of the first capture, or PORT:N.",
)
def flow(
    rules: Path, inputs: tuple[str, ...], out: Path | None, rtl: bool, explain: str | None
) -> None:
    """Run captures through the flow pipeline, and count hits per rule and drops per reason.

    RULES is a file of testpmd commands.
    """
    # Imported late, so that the other commands start no slower for it.
    from goldwire.cli.flow_run import run_flow

    # One --in may be followed by several captures.
    given = [*inputs, *click.get_current_context().args]
    run_flow(rules, given, out, rtl=rtl, explain=explain)
