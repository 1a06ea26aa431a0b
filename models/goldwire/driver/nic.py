"""Finds the parts of a `gw_nic` in its register map, and attaches their drivers."""

from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.switch import SwitchDriver
from goldwire.driver.virtio import HostDriver
from goldwire.driver.virtio.views import GuestMemory
from goldwire.errors import GoldwireError
from goldwire.regs.nic import IDENTITY, PARTS, NicPort, NicWindow
from goldwire.switch import Pfc, QueueConfig
from goldwire.virtio.limits import PAGE_BYTES, TICK_NS

# A sender stops only between frames, and two more of 4 KiB may already be on their way in.
_HEADROOM_BYTES = 3 * 4224
_XOFF_SHARE_OF_BUFFER = 16


class NicDriver:
    """Attaching empties the rules. The lower half of `memory` is the HCA's, the rest the vNICs'.

    Open the HCA with `Context(bus, nic.hca_memory)`: its registers start at 0.
    """

    def __init__(self, bus: RegisterBus, memory: DmaMemory, node_id: int) -> None:
        own = _Registers(bus, NicWindow.NIC)
        magic = IDENTITY.decode(own.read32(IDENTITY.offset))["magic"]
        if magic != IDENTITY.decode(IDENTITY.reset)["magic"]:
            raise GoldwireError(f"no NIC answers: its identity reads {magic:#06x}")
        parts = PARTS.decode(own.read32(PARTS.offset))
        after_vnics = NicPort.FIRST_VNIC + parts["vnics"]
        #: The switch's port for each MAC.
        self.mac_ports = [int(NicPort.MAC), *range(after_vnics, after_vnics + parts["macs"] - 1)]
        self.hca_memory, vnic_region = share_memory(memory)
        self.virtio = HostDriver(_Registers(bus, NicWindow.VIRTIO), memory, region=vnic_region)
        self.switch = self._attach_switch(_Registers(bus, NicWindow.FLOW), node_id)
        for port in range(NicPort.HCA, after_vnics):
            self.switch.configure_link(port, stalls_sender=True)
        self.hold_back(0)

    def hold_back(self, priority: int, *, port: int = NicPort.HCA) -> None:
        """Make the HCA or a vNIC wait, and not lose frames, when a slower MAC's queue fills."""
        xoff_bytes = self.switch.buffer_bytes // _XOFF_SHARE_OF_BUFFER
        pfc = Pfc(xoff_bytes=xoff_bytes, xon_bytes=xoff_bytes // 2, headroom_bytes=_HEADROOM_BYTES)
        self.switch.configure_queue(priority, QueueConfig(pfc=pfc), ports=[port])

    def _attach_switch(self, bus: RegisterBus, node_id: int) -> SwitchDriver:
        return SwitchDriver(bus, node_id, tick_ns=TICK_NS)


def share_memory(memory: DmaMemory) -> tuple[DmaMemory, range]:
    """Return the HCA's part of host memory, and the addresses that are left for the vNICs."""
    half = memory.size // (2 * PAGE_BYTES) * PAGE_BYTES
    return GuestMemory(memory, range(half), 0), range(half, memory.size)


class _Registers:
    def __init__(self, bus: RegisterBus, base: int) -> None:
        self._bus = bus
        self._base = base

    def read32(self, offset: int) -> int:
        return self._bus.read32(self._base + offset)

    def write32(self, offset: int, value: int) -> None:
        self._bus.write32(self._base + offset, value)

    def wait(self, duration_ns: int) -> None:
        self._bus.wait(duration_ns)
