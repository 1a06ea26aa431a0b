"""What the owner of a core writes, and what the kit hands to it."""

from dataclasses import dataclass
from inspect import iscoroutinefunction
from ipaddress import IPv4Address, IPv6Address
from typing import Any

from cocotb.simtime import get_sim_time
from cocotb.triggers import Timer

from goldwire.errors import InputError
from goldwire.verbs import WC, Access, QpType, RecvWR, SendWR
from goldwire_tb.conformance.declaration import Capability, Declaration
from goldwire_tb.conformance.operations import NEED_A_RECEIVE


@dataclass(frozen=True, kw_only=True)
class Connection:
    """A QP to take to RTS. The names are those of `ibv_qp_attr`, and "local" is the core."""

    qp_type: QpType
    local_mac: bytes
    remote_mac: bytes
    local_ip: IPv4Address | IPv6Address
    remote_ip: IPv4Address | IPv6Address
    dest_qp_num: int
    sq_psn: int
    rq_psn: int
    #: In bytes.
    path_mtu: int
    qp_access_flags: Access
    timeout: int
    #: For both directions.
    max_rd_atomic: int
    retry_cnt: int = 7
    rnr_retry: int = 7
    min_rnr_timer: int = 1
    pkey: int = 0xFFFF
    qkey: int = 0
    vlan: int | None = None
    roce_v1: bool = False


@dataclass(frozen=True, kw_only=True)
class Region:
    """Registered memory: the address of its first byte, as requests name it, and its keys."""

    addr: int
    rkey: int = 0
    lkey: int = 0


class Adapter:
    """Joins the kit to one core. Each test makes a new one, and its tasks end with the test."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut

    async def reset(self) -> None:
        """Start the clock and the drivers, and reset the core."""
        raise NotImplementedError

    async def register(self, length: int, access: Access) -> Region:
        """Give the core a region of `length` bytes."""
        raise NotImplementedError

    async def read_memory(self, region: Region, offset: int, length: int) -> bytes:
        raise NotImplementedError

    async def write_memory(self, region: Region, offset: int, data: bytes) -> None:
        raise NotImplementedError

    async def connect(self, connection: Connection) -> int:
        """Set up a QP, and return its number."""
        raise NotImplementedError

    async def send_frame(self, frame: bytes) -> None:
        """Give the core an Ethernet frame without its FCS, and return once it has taken it."""
        raise NotImplementedError

    async def take_frames(self) -> list[bytes]:
        """Return the frames that the core has sent since the last call, without waiting."""
        raise NotImplementedError

    async def post_send(self, qp_num: int, wr: SendWR) -> None:
        """Queue the request, without waiting for the wire."""
        raise NotImplementedError

    async def post_recv(self, qp_num: int, wr: RecvWR) -> None:
        """Return once the core can use the receive."""
        raise NotImplementedError

    async def poll(self) -> list[WC]:
        """Return the completions of all queues since the last call, without waiting."""
        raise NotImplementedError

    def now_ns(self) -> int:
        """The time as the core's timers count it. Override it together with `wait`."""
        return int(get_sim_time("ns"))

    async def wait(self, duration_ns: int) -> None:
        """Let so much of the core's time pass."""
        await Timer(duration_ns, "ns", round_mode="ceil")


def defines(adapter: type[Adapter], method: str) -> bool:
    return getattr(adapter, method) is not getattr(Adapter, method)


def check_adapter(adapter: type[Adapter], declaration: Declaration) -> None:
    """Refuse an adapter that lacks a method which the declaration calls for."""
    if not (isinstance(adapter, type) and issubclass(adapter, Adapter)):
        raise InputError(f"the adapter must be a subclass of Adapter, not {adapter!r}")
    if not isinstance(declaration, Declaration):
        raise InputError(f"the declaration must be a Declaration, not {declaration!r}")
    for method, reason in _needed_methods(declaration).items():
        if not defines(adapter, method):
            raise InputError(f"{adapter.__name__} needs a method {method}, {reason}")
    for method, default in vars(Adapter).items():
        if iscoroutinefunction(default) and not iscoroutinefunction(getattr(adapter, method)):
            raise InputError(f"{adapter.__name__}.{method} must be an `async def`")
    if defines(adapter, "now_ns") and not defines(adapter, "wait"):
        raise InputError(f"{adapter.__name__} has its own now_ns, so it needs its own wait too")


def _needed_methods(declaration: Declaration) -> dict[str, str]:
    always = ("reset", "register", "read_memory", "write_memory", "connect", "take_frames")
    needed = dict.fromkeys(always, "as every adapter does")
    if declaration.sends:
        needed["post_send"] = "because `sends` is not empty"
    if Capability.RETRANSMISSION in declaration.capabilities:
        needed["send_frame"] = "because it declares RETRANSMISSION"
    if declaration.serves:
        needed["send_frame"] = "because `serves` is not empty"
    if NEED_A_RECEIVE.intersection(declaration.serves):
        needed["post_recv"] = "because `serves` has an operation that uses a receive"
    if Capability.COMPLETIONS in declaration.capabilities:
        needed["poll"] = "because it declares COMPLETIONS"
    return needed
