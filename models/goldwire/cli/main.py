"""The entry point: joins the subcommands and turns errors into exit statuses."""

import sys

import click

from goldwire import __version__
from goldwire.cli import board, check, flow, ipt, regress
from goldwire.errors import GoldwireError

_UNUSABLE_INPUT = 2


@click.group(
    commands=[board.board, check.check, flow.flow, ipt.ipt, regress.regress],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 fine, 1 a check failed, 2 unusable input or usage.",
)
@click.version_option(__version__, message="goldwire %(version)s")
def app() -> None:
    """Judge RDMA captures, read telemetry, run traffic through Goldwire, and control a board."""


def main() -> None:
    try:
        app(prog_name="goldwire")
    except GoldwireError as error:
        print(f"goldwire: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE_INPUT)
