"""Runs a simulated board for `goldwire board` to talk to, until interrupted."""

import click

from goldwire.board import BoardError, rping
from goldwire.errors import GoldwireError
from goldwire_tb.board.peer import PEER_ADDRESS, ModelPeer
from goldwire_tb.board.simulated import SimulatedBoard
from goldwire_tb.board.sources import core_names

_A_DAY_NS = 86_400 * 10**9


def _serve_rping(board: SimulatedBoard) -> None:
    context = ModelPeer(board).context
    try:
        for line in rping.run_server(context, rping.DEFAULT_PORT, timeout_ns=_A_DAY_NS):
            print(f"{PEER_ADDRESS}: {line}", flush=True)
    except BoardError as error:
        print(f"{PEER_ADDRESS}: {error}", flush=True)


@click.command()
@click.argument("core", type=click.Choice(core_names()))
def main(core: str) -> None:
    """Simulate the ECPIX-5 around CORE, with a model host that serves rping on its cable."""
    try:
        with SimulatedBoard(core) as board:
            print(f"The board's serial port is {board.port}", flush=True)
            while True:
                _serve_rping(board)
    except GoldwireError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
