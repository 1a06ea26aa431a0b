"""A board's top in a simulator process of its own."""

from functools import partial
from typing import Self

from goldwire_tb.board.design import FAST_BAUD, board_design
from goldwire_tb.board.phy import Damage, SentFrame
from goldwire_tb.rtl_device.simulator import Service, Simulator


class SimulatedBoard:
    """`port` is a pseudo-terminal on its UART's pins. The calls act on the cable and the PHY."""

    def __init__(self, core: str, *, baud: int = FAST_BAUD) -> None:
        design = partial(board_design, baud=baud)
        self._simulator = Simulator(Service(design, core, "goldwire_tb.board.server"))
        self.port = str(self._simulator.call("port"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._simulator.is_running:
                self._simulator.call("port")  # raises what has ended the simulation meanwhile
        finally:
            self._simulator.stop()

    def send(self, frame: bytes, damage: Damage = Damage.NONE) -> None:
        """Queue a frame for the board. Frames go back to back, with the next other call."""
        self._simulator.post("send", frame, damage)

    def take(self) -> list[SentFrame]:
        """Return the frames that the board has sent since the last call."""
        return list(self._simulator.call("take"))

    def settle(self) -> list[SentFrame]:
        """Like `take`, once the link has been quiet for a while."""
        self._simulator.post("settle")
        return self.take()

    def set_phy(
        self, *, mbps: int | None = 1000, clock_runs: bool = True, answers_mdio: bool = True
    ) -> None:
        self._simulator.call("set_phy", mbps, clock_runs, answers_mdio)

    def leds(self) -> dict[str, int]:
        """Return for each colour a bit for each LED that is lit."""
        return dict(self._simulator.call("leds"))

    def press_reset(self) -> None:
        self._simulator.call("press_reset")
