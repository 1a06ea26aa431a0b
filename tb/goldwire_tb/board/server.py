"""The cocotb test behind `SimulatedBoard`: a pseudo-terminal on the UART, and calls on the PHY.

Simulated time stands still while nothing is under way, so that a waiting board costs nothing.
"""

import logging
import os
import select
import tty
from multiprocessing.connection import Client
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import Timer
from cocotbext.uart import UartSink, UartSource

from goldwire.board.framing import END
from goldwire_tb.board.phy import Damage, Phy, SentFrame
from goldwire_tb.launcher import RunContext

_STEP_NS = 2000
_LINGER_NS = 30_000  # more than any core takes to answer a frame


class _Terminal:
    """Joins the UART's pins to a pseudo-terminal."""

    def __init__(self, dut: Any) -> None:
        # The far end stays open here too, or the terminal would hang up between two programs.
        self.near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self.near, False)
        self.path = os.ttyname(self._far)
        for signal in (dut.uart_rx_i, dut.uart_tx_o):
            logging.getLogger(f"cocotb.{signal._path}").setLevel(logging.WARNING)
        self._source = UartSource(dut.uart_rx_i, baud=int(dut.baud.value))
        self._sink = UartSink(dut.uart_tx_o, baud=int(dut.baud.value))
        self._unanswered = 0
        self._in_request = False

    @property
    def is_busy(self) -> bool:
        return self._unanswered > 0 or not self._source.idle()

    def to_board(self) -> None:
        data = os.read(self.near, 4096)
        self._source.write_nowait(data)
        for byte in data:
            self._unanswered += self._in_request and byte in END
            self._in_request = byte not in END

    def from_board(self) -> None:
        if data := bytes(self._sink.read_nowait()):
            self._unanswered = max(0, self._unanswered - data.count(END))
            os.write(self.near, data)


class _Bench:
    """Its public methods are the calls that the client makes."""

    def __init__(self, dut: Any) -> None:
        self._dut = dut
        self._quiet_at_ns = 0.0
        self._phy = Phy(dut, self._linger)
        self._terminal = _Terminal(dut)

    async def port(self) -> str:
        return self._terminal.path

    async def send(self, frame: bytes, damage: Damage) -> None:
        self._phy.send(frame, damage)

    async def take(self) -> list[SentFrame]:
        frames, self._phy.sent = self._phy.sent, []
        return frames

    async def settle(self) -> None:
        while self._is_busy():
            await self._step()

    async def set_phy(self, mbps: int | None, clock_runs: bool, answers_mdio: bool) -> None:
        self._phy.set_link(mbps)
        self._phy.answers_mdio = answers_mdio
        self._dut.phy_clock_runs.value = clock_runs
        await self._step()

    async def leds(self) -> dict[str, int]:
        colours = ("red", "green", "blue")
        return {colour: int(~getattr(self._dut, f"{colour}_no").value) for colour in colours}

    async def press_reset(self) -> None:
        for level in (0, 1):
            self._dut.rst_ni.value = level
            await self._step()

    async def _serve(self, address: str) -> None:
        self._dut.rst_ni.value = 1
        await Timer(200, "ns")  # until the PLL's first edges have put the PHY in reset
        await self._phy.start()
        with Client(address, "AF_UNIX") as connection:
            while True:
                inputs: list[Any] = [connection, self._terminal.near]
                ready, _, _ = select.select(inputs, [], [], 0 if self._is_busy() else None)
                if self._terminal.near in ready:
                    self._terminal.to_board()
                if connection in ready:
                    try:
                        calls = connection.recv()
                    except EOFError:
                        return
                    results = [await getattr(self, name)(*values) for name, values in calls]
                    connection.send(results[-1])
                if self._is_busy():
                    await self._step()

    async def _step(self) -> None:
        if self._phy.is_busy:
            self._linger()
        await Timer(_STEP_NS, "ns")
        self._terminal.from_board()

    def _is_busy(self) -> bool:
        is_lingering = get_sim_time("ns") < self._quiet_at_ns
        return is_lingering or self._phy.is_busy or self._terminal.is_busy

    def _linger(self) -> None:
        self._quiet_at_ns = get_sim_time("ns") + _LINGER_NS


@cocotb.test()
async def serve_board(dut: Any) -> None:
    await _Bench(dut)._serve(RunContext.current().settings["address"])
