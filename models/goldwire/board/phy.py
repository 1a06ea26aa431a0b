"""The Ethernet PHY, through MDIO and the registers of IEEE 802.3 clause 22."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from goldwire.board.device import Board
from goldwire.board.errors import BoardError
from goldwire.regs.board import MDIO_COMMAND, MDIO_STATUS

_ADDRESSES = 32
_CONTROL, _STATUS, _ID_HIGH, _ID_LOW, _GIGABIT_CONTROL, _GIGABIT_STATUS = 0, 1, 2, 3, 9, 10
_LOOPBACK, _RESTART_NEGOTIATION, _FULL_DUPLEX, _GIGABIT = 1 << 14, 1 << 9, 1 << 8, 1 << 6
_NEGOTIATED, _LINK_UP = 1 << 5, 1 << 2
_MANUAL_ROLE, _MASTER = 1 << 12, 1 << 11
_PARTNER_GIGABIT_FULL = 1 << 11
_POLLS = 100
_NO_PHY = "no PHY answers on MDIO at any of the 32 addresses"


class Phy:
    def __init__(self, board: Board, address: int) -> None:
        self.address = address
        self._registers = board.registers

    @classmethod
    def find(cls, board: Board) -> Self | None:
        """Return the PHY with the lowest address."""
        candidates = (cls(board, address) for address in range(_ADDRESSES))
        return next((phy for phy in candidates if not phy._access(_ID_HIGH)["absent"]), None)

    @classmethod
    def require(cls, board: Board) -> Self:
        phy = cls.find(board)
        if phy is None:
            raise BoardError(_NO_PHY)
        return phy

    def read(self, register: int) -> int:
        return self._access(register)["data"]

    def write(self, register: int, value: int) -> None:
        self._access(register, is_write=True, data=value)

    def describe(self) -> str:
        identifier = self.read(_ID_HIGH) << 16 | self.read(_ID_LOW)
        return f"address {self.address}, ID {identifier:#010x}, {self._state()}"

    @contextmanager
    def looped_back(self) -> Iterator[None]:
        """Have the PHY return what the MAC sends. The link is negotiated anew afterwards."""
        control, gigabit = self.read(_CONTROL), self.read(_GIGABIT_CONTROL)
        try:
            # Without negotiation, a gigabit PHY must be told that it is the slave.
            self.write(_GIGABIT_CONTROL, gigabit & ~_MASTER | _MANUAL_ROLE)
            self.write(_CONTROL, _LOOPBACK | _FULL_DUPLEX | _GIGABIT)
            yield
        finally:
            self.write(_GIGABIT_CONTROL, gigabit)
            self.write(_CONTROL, control & ~_LOOPBACK | _RESTART_NEGOTIATION)

    def _state(self) -> str:
        if self.read(_CONTROL) & _LOOPBACK:
            return "in loopback"
        self.read(_STATUS)  # the link bit stays low after a failure until it has been read
        status = self.read(_STATUS)
        if not status & _LINK_UP:
            return "link down"
        if not status & _NEGOTIATED:
            return "link up, not negotiated"
        offers = self.read(_GIGABIT_STATUS) & _PARTNER_GIGABIT_FULL
        return f"link up, and the partner {'offers' if offers else 'does not offer'} 1000 Mb/s"

    def _access(self, register: int, **fields: int) -> dict[str, int]:
        self._registers.set(MDIO_COMMAND, start=True, phy=self.address, index=register, **fields)
        for _ in range(_POLLS):
            if not (status := self._registers.get(MDIO_STATUS))["busy"]:
                return status
        raise BoardError("the MDIO master stays busy")
