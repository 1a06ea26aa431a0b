"""An open device."""

from collections.abc import MutableMapping, Sequence
from typing import cast

from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.hca.capabilities import DeviceAttr
from goldwire.driver.hca.dcqcn import Dcqcn
from goldwire.driver.hca.device import HcaDevice
from goldwire.driver.hca.errors import check_range
from goldwire.driver.hca.table import SlotTable
from goldwire.regs.hca import GidType
from goldwire.verbs.address import Gid, GidEntry, Mac
from goldwire.verbs.buffer import Buffer
from goldwire.verbs.clock import BusClock, Clock
from goldwire.verbs.cq import CQ
from goldwire.verbs.events import AsyncEvent, EventQueue
from goldwire.verbs.keys import MR, MW, REGION_INDICES, WINDOW_INDICES
from goldwire.verbs.pd import PD
from goldwire.verbs.port import Port, PortAttr
from goldwire.verbs.qp import GSI_QPN, QP
from goldwire.verbs.srq import SRQ
from goldwire.wire import MULTICAST_QPN

DEFAULT_MAC = "02:00:00:00:00:01"

_PD_COUNT = 1 << 16
_QP_NUMBERS = range(0x11, MULTICAST_QPN)  # Linux, too, leaves the lowest numbers alone


class Context:
    """`ibv_context`: a freshly reset device, be it the model, a simulation or a board.

    `pd` is a protection domain that is ready for use. Without a `clock`, time passes in `bus.wait`.
    """

    def __init__(
        self,
        bus: RegisterBus,
        memory: DmaMemory,
        *,
        mac: Mac | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.clock: Clock = clock or BusClock(bus)
        self._device = HcaDevice(bus, memory)
        self._port = Port(self._device, DEFAULT_MAC if mac is None else mac)
        attr = self._device.attr
        self._pds: SlotTable[PD] = SlotTable("PD", _PD_COUNT, range(_PD_COUNT))
        self._qps: SlotTable[QP] = SlotTable("QP", attr.max_qp, _QP_NUMBERS)
        self._gsi: SlotTable[QP] = SlotTable("QP1", 1, range(GSI_QPN, GSI_QPN + 1))
        self._cqs: SlotTable[CQ] = SlotTable("CQ", attr.max_cq, range(attr.max_cq))
        self._srqs: SlotTable[SRQ] = SlotTable("SRQ", attr.max_srq, range(attr.max_srq))
        self._regions: SlotTable[MR] = SlotTable("MR", attr.max_mr, REGION_INDICES)
        self._windows: SlotTable[MW] = SlotTable("MW", attr.max_mw, WINDOW_INDICES)
        self._events = EventQueue(self)
        self.pd = PD(self)

    @property
    def mac(self) -> bytes:
        return self._port.mac

    @property
    def neighbours(self) -> MutableMapping[Gid, Mac]:
        """The MAC address of each peer, by its IP address or GID."""
        return self._port.neighbours

    def query_device(self) -> DeviceAttr:
        return self._device.attr

    def query_port(self) -> PortAttr:
        return self._port.query()

    def query_counters(self) -> dict[str, int]:
        """Return every counter by its name, which is Linux's where Linux has one."""
        return self._device.read_counters()

    def set_dcqcn(self, dcqcn: Dcqcn | None) -> None:
        """Turn congestion control on for every QP, change its parameters, or turn it off."""
        self._device.set_dcqcn(dcqcn)

    def add_gid(
        self, address: Gid, *, gid_type: GidType | None = None, vlan: int | None = None
    ) -> int:
        """Give the port an address, by default for RoCEv2, and return its GID index."""
        return self._port.add_gid(address, gid_type, vlan)

    def del_gid(self, index: int) -> None:
        self._port.del_gid(index)

    def query_gid(self, index: int = 0) -> GidEntry:
        return self._port.gid_entry(index, "index")

    def set_pkey(self, index: int, pkey: int) -> None:
        self._port.set_pkey(index, pkey)

    def query_pkey(self, index: int = 0) -> int:
        check_range("index", index, 0, len(self._port.pkeys) - 1)
        return self._port.pkeys[index]

    def alloc_buffer(
        self, length: int, *, addr: int | None = None, pages: Sequence[int] | None = None
    ) -> Buffer:
        """Allocate zeroed memory. The caller may choose its virtual address and its DMA pages."""
        return Buffer(self._device, length, addr, pages)

    def alloc_pd(self) -> PD:
        return PD(self)

    def create_cq(self, cqe: int = 256) -> CQ:
        return CQ(self, cqe)

    def get_async_events(self) -> list[AsyncEvent]:
        """Take the asynchronous events that have happened. No time passes."""
        return self._events.take(notifications=False)

    def get_cq_events(self) -> list[CQ]:
        """Take the notifications that `CQ.req_notify` asked for. No time passes."""
        return [cast(CQ, event.element) for event in self._events.take(notifications=True)]

    def wait(self, duration_ns: int) -> None:
        """Let time pass."""
        self.clock.run_until(lambda: False, duration_ns)

    def _qp_table(self, qp_num: int) -> SlotTable[QP]:
        return self._gsi if qp_num == GSI_QPN else self._qps
