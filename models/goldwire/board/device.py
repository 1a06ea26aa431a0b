"""One open board."""

from contextlib import ExitStack
from ipaddress import IPv4Address
from typing import NamedTuple, Self

from goldwire.board.bridge import Bridge
from goldwire.board.errors import BoardError
from goldwire.board.pipeline import BoardPipeline
from goldwire.board.port import Port
from goldwire.board.windows import BoardClock, MemoryWindow, RegisterWindow
from goldwire.driver.flow import FlowDriver
from goldwire.regs import board as regs
from goldwire.regs.board import CoreKind, Counter, LinkSpeed, Window
from goldwire.verbs import Context
from goldwire.verbs.address import MAC_BYTES

DEFAULT_BAUD = 1_000_000
DEFAULT_TIMEOUT_S = 2.0

_BLOCKS = {CoreKind.HCA: Window.HCA, CoreKind.FLOW: Window.FLOW}


class Link(NamedTuple):
    """The link as the PHY reports it on its RGMII pins."""

    up: int
    speed: int
    full_duplex: int
    rx_clock: int

    @property
    def is_usable(self) -> bool:
        return bool(self.up and self.full_duplex and self.speed == LinkSpeed.MBPS_1000)

    def __str__(self) -> str:
        if not self.rx_clock:
            return "down, and the PHY gives no receive clock"
        if not self.up:
            return "down"
        text = f"up, {10 * 10**self.speed} Mb/s, {'full' if self.full_duplex else 'half'} duplex"
        return text if self.is_usable else f"{text}, but the MAC needs 1000 Mb/s and full duplex"


class Board:
    """A board at a serial port. Opening it changes nothing that is running there.

    A call raises BoardError if the board leaves a request unanswered for `timeout_s`.
    """

    def __init__(
        self, port: str, *, baud: int = DEFAULT_BAUD, timeout_s: float = DEFAULT_TIMEOUT_S
    ) -> None:
        self._port = Port(port, baud, timeout_s)
        with ExitStack() as undo:
            undo.callback(self._port.close)
            self.bridge = Bridge(self._port)
            self.bridge.greet()
            self.clock = BoardClock(self.bridge)
            self.registers = RegisterWindow(self.bridge, self.clock, Window.BOARD)
            self.build = self.registers.get(regs.BUILD)
            if self.build["core"] not in list(CoreKind):
                raise BoardError(f"{port}: core {self.build['core']} needs a later Goldwire")
            undo.pop_all()
        self.core = CoreKind(self.build["core"])
        self.memory = MemoryWindow(self.bridge, 1 << self.build["log_memory"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            self.close()
        except BoardError:
            if failure is None:  # otherwise the first error says more
                raise

    def close(self) -> None:
        """Wait for the last writes, and leave the core running."""
        try:
            self.bridge.flush()
        finally:
            self._port.close()

    def open_hca(self) -> Context:
        """Reset the core, and return the HCA with the board's address as its first GID."""
        bus = self.bus(Window.HCA)
        self.reset_core()
        return self.attach_hca(bus)

    def open_pipeline(self) -> FlowDriver:
        """Reset the core, and return the driver of its empty pipeline."""
        bus = self.bus(Window.FLOW)
        self.reset_core()
        return BoardPipeline(bus)

    def counters(self) -> dict[str, int]:
        """Return the counters of the logic around the core."""
        counts = self.registers.get_all(regs.COUNTERS)
        return {counter.name.lower(): counts[counter] for counter in Counter}

    def attach_hca(self, bus: RegisterWindow) -> Context:
        context = Context(bus, self.memory, mac=self.mac, clock=self.clock)
        context.add_gid(self.address)
        return context

    def has(self, block: Window) -> bool:
        return _BLOCKS.get(self.core) is block

    def bus(self, block: Window) -> RegisterWindow:
        if not self.has(block):
            raise BoardError(
                f"the loaded core is {self.core.name.lower()}, and this needs another: "
                f"build and load it with `make bitstream CORE={block.name.lower()}`"
            )
        return RegisterWindow(self.bridge, self.clock, block)

    def reset_core(self, *, loopback: bool = False) -> None:
        """Reset the core, the MAC and the generator. Memory, addresses and counters stay."""
        self.clock.services.clear()
        self.registers.set(regs.GENERATOR_COUNT, frames=0)
        self.registers.set(regs.CONTROL, hold=True, loopback=loopback)
        self.bridge.flush()  # queued requests follow too closely for a reset to reach the MAC
        self.registers.set(regs.CONTROL, loopback=loopback)

    @property
    def name(self) -> str:
        low, high = self.registers.get_all(regs.BOARD_NAME)
        return (high << 32 | low).to_bytes(8, "big").lstrip(b"\0").decode(errors="replace")

    @property
    def link(self) -> Link:
        return Link(**self.registers.get(regs.LINK))

    @property
    def mac(self) -> bytes:
        return self.bridge.read(Window.BOARD + regs.MAC_LOW.offset, MAC_BYTES)

    @mac.setter
    def mac(self, mac: bytes) -> None:
        self.bridge.write(Window.BOARD + regs.MAC_LOW.offset, mac)

    @property
    def address(self) -> IPv4Address:
        return IPv4Address(self.bridge.read(Window.BOARD + regs.IPV4.offset, 4))

    @address.setter
    def address(self, address: IPv4Address) -> None:
        self.bridge.write(Window.BOARD + regs.IPV4.offset, address.packed)
