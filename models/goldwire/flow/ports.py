"""What ports do apart from the rules: MTU, address filters, rate limits and bonds."""

from dataclasses import dataclass
from enum import Enum

from goldwire.flow.errors import ErrorType, FlowError
from goldwire.flow.meter import Bucket, Rate
from goldwire.flow.parser import Headers
from goldwire.flow.results import Dropped, DropReason

_MTUS = range(68, 1 << 16)
_GROUP_BIT = 1 << 40
_BROADCAST = (1 << 48) - 1


class BondMode(Enum):
    """How a bond picks among its members whose link is up."""

    ACTIVE_BACKUP = "active-backup"
    LACP = "802.3ad"


@dataclass(frozen=True, slots=True, kw_only=True)
class PortConfig:
    """One port's settings. The defaults let everything pass."""

    mtu: int | None = None
    mac: int = 0
    promiscuous: bool = True
    all_multicast: bool = False
    bond: tuple[int, ...] = ()
    """The ports by which frames sent to this one leave, if not by itself."""
    bond_mode: BondMode = BondMode.ACTIVE_BACKUP
    rate: Rate | None = None
    """The limit on what enters. None takes `Settings.default_rate`."""

    def __post_init__(self) -> None:
        if self.mtu is not None and self.mtu not in _MTUS:
            message = f"MTU {self.mtu} is not from {_MTUS[0]} to {_MTUS[-1]}"
            raise FlowError(ErrorType.UNSPECIFIED, message)
        if not 0 <= self.mac <= _BROADCAST:
            raise FlowError(ErrorType.UNSPECIFIED, f"{self.mac:#x} is not a MAC address")


class Ports:
    """The ports as frames meet them."""

    def __init__(self, count: int) -> None:
        self.configs = [PortConfig()] * count
        self.links_up = [True] * count
        self._buckets = [Bucket() for _ in range(count)]

    def apply_rates(self, default: Rate | None, now_ns: int) -> None:
        for config, bucket in zip(self.configs, self._buckets, strict=True):
            bucket.set_rate(config.rate or default, now_ns)

    def admit(self, port: int, headers: Headers, length: int, now_ns: int) -> None:
        config = self.configs[port]
        if not config.promiscuous and headers.fields["eth.src"] != config.mac:
            raise Dropped(DropReason.ADDRESS_FILTER)
        if not self._buckets[port].admits(length, now_ns):
            raise Dropped(DropReason.METER)

    def way_out(self, port: int, headers: Headers) -> int:
        """Return the physical port by which a frame for this one leaves."""
        config = self.configs[port]
        live = [member for member in sorted(set(config.bond or [port])) if self.links_up[member]]
        if not live:
            raise Dropped(DropReason.LINK_DOWN)
        if config.bond_mode is BondMode.LACP:
            return live[(headers.flow_hash() & 0xFF) % len(live)]
        return live[0]

    def check_mtu(self, port: int, headers: Headers, length: int) -> None:
        mtu = self.configs[port].mtu
        if mtu is not None and length - headers.network > mtu:
            raise Dropped(DropReason.MTU)

    def check_destination(self, port: int, headers: Headers) -> None:
        config, destination = self.configs[port], headers.fields["eth.dst"]
        if destination & _GROUP_BIT:
            wanted = config.all_multicast or destination == _BROADCAST
        else:
            wanted = destination == config.mac
        if not (wanted or config.promiscuous):
            raise Dropped(DropReason.ADDRESS_FILTER)
