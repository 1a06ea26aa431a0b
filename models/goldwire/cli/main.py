"""The entry point: joins the subcommands and turns errors into exit statuses."""

import sys
from typing import Annotated

import typer

from goldwire import __version__
from goldwire.cli import check, flow, ipt
from goldwire.errors import GoldwireError

_UNUSABLE_INPUT = 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 fine, 1 a check failed, 2 unusable input or usage.",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"goldwire {__version__}")
        raise typer.Exit


@app.callback()
def goldwire(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Judge RDMA captures, read telemetry, and run traffic through Goldwire's model or its RTL."""


app.command(epilog=check.EXAMPLES)(check.check)
app.command(epilog=flow.EXAMPLES, context_settings={"allow_extra_args": True})(flow.flow)
app.command(epilog=ipt.EXAMPLES)(ipt.ipt)


def main() -> None:
    try:
        app(prog_name="goldwire")
    except GoldwireError as error:
        print(f"goldwire: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE_INPUT)
