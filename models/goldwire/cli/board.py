"""The arguments of `goldwire board`."""

from collections.abc import Callable
from importlib import import_module
from ipaddress import IPv4Address
from math import isnan
from pathlib import Path
from typing import Any

import click

_EXAMPLES = """\b
Examples:
  goldwire board --port /dev/ttyUSB1 info
  export GOLDWIRE_PORT=/dev/ttyUSB1
  goldwire board selftest
  goldwire board connect 192.0.2.1     # while `rping -s` runs there
"""
_LINE = "goldwire.board.line"
_Command = Callable[..., None]


class _Positive(click.FloatRange):
    def __init__(self, most: float) -> None:
        super().__init__(0, most, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if isnan(number):
            self.fail("nan is not a number.", param, ctx)
        return number


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value is not None:
        context.meta.setdefault(_LINE, {})[option.name] = value


def _line_options(command: _Command) -> _Command:
    """These may stand before the subcommand or after it."""
    options: list[tuple[list[str], click.ParamType[Any], str]] = [
        (
            ["--timeout", "timeout_s"],
            _Positive(86_400),
            "Seconds to wait for a reply; 2 by default.",
        ),
        (["--baud"], click.IntRange(9600, 50_000_000), "The bitstream's rate; 1000000 by default."),
        (["--port"], click.STRING, "The serial port; by default $GOLDWIRE_PORT."),
    ]
    for names, kind, text in options:
        option = click.option(*names, type=kind, help=text, callback=_remember, expose_value=False)
        command = option(command)
    return command


def _wait_option(default_s: float, subject: str) -> Callable[[_Command], _Command]:
    text = f"Seconds to wait for {subject}."
    return click.option("--wait", type=_Positive(86_400), default=default_s, help=text)


def _size_option(default: int, subject: str) -> Callable[[_Command], _Command]:
    text = f"Bytes of {subject}, with its FCS."
    return click.option("--size", type=click.IntRange(64, 2048), default=default, help=text)


def _run(action: str, **arguments: object) -> None:
    # Imported late, so that the other commands start no slower for it.
    actions = import_module("goldwire.cli.board_run")
    line = click.get_current_context().meta.get(_LINE, {})
    actions.run(getattr(actions, action), line, arguments)


@click.group(epilog=_EXAMPLES, context_settings={"show_default": True})
@_line_options
def board() -> None:
    """Control an FPGA board through its serial port."""


@board.command()
@_line_options
def info() -> None:
    """Identify the loaded design."""
    _run("info")


@board.command()
@click.option("--all", "with_zeros", is_flag=True, help="Show the core's zero counters too.")
@_line_options
def status(with_zeros: bool) -> None:
    """Show the link's state and the counters."""
    _run("status", with_zeros=with_zeros)


@board.command()
@click.argument("ip", type=IPv4Address)
@click.option("--mac", help="A new MAC address too.")
@_line_options
def address(ip: IPv4Address, mac: str | None) -> None:
    """Set the address that answers ARP and ping."""
    _run("address", ip=ip, mac=mac)


@board.command()
@click.option("--bytes", "length", type=click.IntRange(1), help="Test only the first so many.")
@_line_options
def memtest(length: int | None) -> None:
    """Test the host memory. This resets the core."""
    _run("memtest", length=length)


@board.command(short_help="Send frames and RDMA through a loopback.")
@click.option(
    "--loop",
    "loops",
    type=click.Choice(["internal", "phy", "external"]),
    multiple=True,
    default=["internal", "phy"],
    help="Where frames turn back: before the MAC, in the PHY, or in a plug.",
)
@click.option(
    "--count", type=click.IntRange(1, 2**32 - 1), default=10_000, help="Frames in a burst."
)
@_size_option(1518, "the longest frame")
@_wait_option(3, "the link, and for each frame")
@_line_options
def selftest(loops: tuple[str, ...], count: int, size: int, wait: float) -> None:
    """Send frames, and with an HCA a WRITE and READ, through a loopback. This resets the core."""
    _run("selftest", loops=loops, count=count, size=size, wait=wait)


@board.command()
@click.argument("host", type=IPv4Address)
@click.option("--mac", help="The host's MAC address, instead of asking by ARP.")
@click.option("--count", type=click.IntRange(1, 2**32 - 1), default=1000, help="Frames to send.")
@_size_option(64, "a frame")
@click.option("--rate", type=_Positive(1000), default=1000, help="Mb/s, with preamble and gap.")
@click.option("--pipeline", is_flag=True, help="Into port 1 of the pipeline, not onto the link.")
@_wait_option(5, "the answer to ARP")
@_line_options
def generate(**arguments: object) -> None:
    """Send UDP frames to a host's discard port."""
    _run("generate", **arguments)


@board.command(short_help="Replace the pipeline's rules.")
@click.argument("file", type=click.Path(readable=False, path_type=Path))
@click.option(
    "--watch", type=_Positive(86_400), help="Show each rule's hits after so many seconds."
)
@_line_options
def rules(file: Path, watch: float | None) -> None:
    """Replace the pipeline's rules with FILE's testpmd commands. This resets the core."""
    _run("rules", file=file, watch=watch)


@board.command(short_help="Connect a QP to rping on a Linux host.")
@click.argument("host", type=IPv4Address, required=False)
@click.option("--listen", is_flag=True, help="Serve one `rping -c`, instead of calling a HOST.")
@click.option("--service", type=click.IntRange(1, 65535), default=7174, help="rping's port.")
@click.option("--count", type=click.IntRange(1), default=3, help="Rounds, as a client.")
@click.option("--size", type=click.IntRange(26, 65535), default=64, help="As the server's -S.")
@_wait_option(60, "each move of the host")
@_line_options
def connect(host: IPv4Address | None, listen: bool, **arguments: object) -> None:
    """Connect a QP to `rping -s` on HOST, for RDMA READs and WRITEs. This resets the core."""
    if listen == (host is not None):
        raise click.UsageError("Give either HOST or --listen.")
    _run("connect", host=host, **arguments)


@board.command()
@click.argument("register", type=click.IntRange(0, 31))
@click.argument("value", type=lambda text: int(text, 0), required=False)
@_line_options
def mdio(register: int, value: int | None) -> None:
    """Read a register of the PHY, or write VALUE to it."""
    if value is not None and not 0 <= value <= 0xFFFF:
        raise click.BadParameter("a register has 16 bits.", param_hint="VALUE")
    _run("mdio", register=register, value=value)
