"""A gigabit PHY at a board's pins: cocotbext-eth on RGMII, and clause 22 registers on MDIO."""

import logging
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

import cocotb
from cocotb.simtime import convert, get_sim_time
from cocotb.triggers import RisingEdge, Timer
from cocotbext.eth import GmiiFrame, RgmiiSink, RgmiiSource

PHY_ADDRESS = 2
PHY_ID = 0x0022_1622

_CONTROL, _STATUS, _GIGABIT_STATUS = 0, 1, 10
_LOOPBACK, _SELF_CLEARING = 1 << 14, 1 << 9
_RESET_VALUES = {_CONTROL: 0x1140, 2: PHY_ID >> 16, 3: PHY_ID & 0xFFFF, 9: 0x0200}
_ABILITIES, _NEGOTIATED_AND_UP, _PARTNER_GIGABIT_FULL = 0x7949, 0x0024, 0x0800
_SPEED_CODES = {10: 0, 100: 1, 1000: 2}
_PREAMBLE_BITS, _WRITE, _READ = 32, 0b101, 0b110  # with the second start bit
_MDC_PERIOD_NS = 399  # 2.5 MHz, less the drift of the PLL's model
_OUTPUT_DELAY_NS = 300  # the most that clause 22 allows
_PREAMBLE = b"\x55" * 7 + b"\xd5"


class Damage(Enum):
    """What happens to a frame on its way to the board."""

    NONE = auto()
    BAD_FCS = auto()
    PHY_ERROR = auto()
    BAD_PREAMBLE = auto()
    SHORT_PREAMBLE = auto()
    UNPADDED = auto()


class SentFrame(NamedTuple):
    """A frame of the board's, without its FCS. It is well formed if that and the preamble were."""

    data: bytes
    start_ns: float
    is_well_formed: bool


class Phy:
    def __init__(self, dut: Any, on_activity: Callable[[], None]) -> None:
        self.sent: list[SentFrame] = []
        self.registers = dict(_RESET_VALUES)
        self.answers_mdio = True
        self._dut = dut
        self._on_activity = on_activity
        self._last_mdc_ns = 0.0
        self._mbps: int | None = None
        for signal in (dut.phy_rx_data, dut.rgmii_tx_data_o):
            logging.getLogger(f"cocotb.{signal._path}").setLevel(logging.WARNING)
        self._source = RgmiiSource(dut.phy_rx_data, dut.phy_rx_ctl, dut.phy_rx_clk)
        dut.phy_pulls_mdio.value = 0
        dut.phy_clock_runs.value = 1
        self.set_link(1000)

    async def start(self) -> None:
        """Wait for the board to release the PHY's reset."""
        dut = self._dut
        await RisingEdge(dut.phy_rst_no)
        self._sink = RgmiiSink(dut.rgmii_tx_data_o, dut.rgmii_tx_ctl_o, dut.rgmii_tx_clk_o)
        cocotb.start_soon(self._take_frames())
        cocotb.start_soon(self._serve_mdio())

    @property
    def is_busy(self) -> bool:
        return not self._source.idle() or bool(self._dut.rgmii_tx_ctl_o.value)

    def set_link(self, mbps: int | None) -> None:
        """Report a speed, or with None no link. Frames pass at 1000 Mb/s whatever it is."""
        self._mbps = mbps
        self._dut.phy_status.value = 0 if mbps is None else 0b1001 | _SPEED_CODES[mbps] << 1

    def send(self, data: bytes, damage: Damage) -> None:
        frame = GmiiFrame.from_payload(data, min_len=0 if damage is Damage.UNPADDED else 60)
        match damage:
            case Damage.BAD_FCS:
                frame.data[-1] ^= 0x80
            case Damage.PHY_ERROR:
                frame.error = [at == len(frame) // 2 for at in range(len(frame))]
            case Damage.BAD_PREAMBLE:
                frame.data[len(_PREAMBLE) - 1] = 0x5D
            case Damage.SHORT_PREAMBLE:
                del frame.data[: len(_PREAMBLE) - 2]
        self._source.send_nowait(frame)

    async def _take_frames(self) -> None:
        while True:
            frame = await self._sink.recv()
            self._on_activity()
            if self.registers[_CONTROL] & _LOOPBACK:
                self._source.send_nowait(GmiiFrame(frame.data))
                continue
            is_framed = frame.data.startswith(_PREAMBLE)
            is_well_formed = is_framed and not frame.error and frame.check_fcs()
            data = bytes(frame.get_payload() if is_framed else frame.data)
            start_ns = convert(frame.sim_time_start, "step", to="ns")
            self.sent.append(SentFrame(data, start_ns, is_well_formed))

    async def _serve_mdio(self) -> None:
        while True:
            ones = 0
            while await self._mdio_bits(1):
                ones += 1
            assert ones >= _PREAMBLE_BITS, f"an MDIO preamble of {ones} bits"
            operation, address, register = [await self._mdio_bits(bits) for bits in (3, 5, 5)]
            assert operation in (_WRITE, _READ), f"MDIO operation {operation:03b}"
            is_ours = address == PHY_ADDRESS and self.answers_mdio
            if operation == _READ:
                await self._drive_mdio(self._read(register) if is_ours else None)
                continue
            assert await self._mdio_bits(2) == 0b10, "a wrong turnaround in an MDIO write"
            value = await self._mdio_bits(16)
            if is_ours:
                self.registers[register] = value & ~(_SELF_CLEARING if register == _CONTROL else 0)

    def _read(self, register: int) -> int:
        if register == _STATUS:
            return _ABILITIES | (_NEGOTIATED_AND_UP if self._mbps else 0)
        if register == _GIGABIT_STATUS:
            return _PARTNER_GIGABIT_FULL if self._mbps == 1000 else 0
        return self.registers.get(register, 0)

    async def _drive_mdio(self, value: int | None) -> None:
        """Each bit follows a rising edge: the turnaround's zero, the data, and then release."""
        bits = "1" * 18 if value is None else f"0{value:016b}1"
        for bit in bits:
            await self._mdio_bits(1)
            await Timer(_OUTPUT_DELAY_NS, "ns")
            self._dut.phy_pulls_mdio.value = bit == "0"

    async def _mdio_bits(self, count: int) -> int:
        value = 0
        for _ in range(count):
            await RisingEdge(self._dut.mdc_o)
            self._on_activity()
            now_ns = get_sim_time("ns")
            assert now_ns - self._last_mdc_ns >= _MDC_PERIOD_NS, "MDC is over 2.5 MHz"
            self._last_mdc_ns = now_ns
            value = value << 1 | int(self._dut.mdio.value)
        return value
