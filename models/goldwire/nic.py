"""The model of the whole NIC: the HCA and the vNICs as ports of a switch. See docs/nic.md."""

from collections.abc import Callable

from goldwire.driver import HostMemory
from goldwire.driver.nic import share_memory
from goldwire.driver.virtio import HostDriver
from goldwire.flow import Emitted
from goldwire.hca import Hca
from goldwire.regs.nic import NicPort, NicQueue
from goldwire.switch import Switch
from goldwire.virtio import Virtio

_MOST_UPCALLS = 1024


def steered(queue: int | None, vnics: int) -> tuple[int, int] | None:
    """Return the vNIC and the pair that a rule's queue stands for, if it is a vNIC's."""
    if queue is None:
        return None
    vnic, pair = divmod(queue - NicQueue.FIRST_VNIC, NicQueue.PER_VNIC)
    return (vnic, pair) if 0 <= vnic < vnics else None


class Nic:
    """A `goldwire.fabric.Device` with one MAC. Its registers and `memory` are the HCA's.

    Like the RTL, it forwards nothing until `switch` has rules.
    """

    def __init__(self, node_id: int, *, vnics: int = 2, pairs: int = 2) -> None:
        self.on_wake: Callable[[], None] | None = None
        memory = HostMemory()
        self.memory, vnic_region = share_memory(memory)
        self._hca = Hca(self.memory)
        self._back_end = Virtio(memory, vnics=vnics, pairs=pairs)
        self._vnics = range(vnics)
        self._upcalls: list[Emitted] = []
        self.virtio = HostDriver(self._back_end, memory, region=vnic_region)
        self.switch = Switch(node_id, ports=NicPort.FIRST_VNIC + vnics, latency_ns=0)
        self._hca.on_wake = self._back_end.on_wake = self._wake
        self._follow_vnics()

    def read32(self, offset: int) -> int:
        return self._hca.read32(offset)

    def write32(self, offset: int, value: int) -> None:
        self._hca.write32(offset, value)

    def wait(self, duration_ns: int) -> None:
        self.advance_to(self._hca.now_ns + duration_ns)

    def take_upcalls(self) -> list[Emitted]:
        """Return the frames for software. The latest 1,024 wait."""
        upcalls, self._upcalls = self._upcalls, []
        return upcalls

    def receive(self, frame: bytes) -> None:
        self._follow_vnics()
        self.switch.receive(NicPort.MAC, frame)
        self._deliver()

    def run(self, max_frames: int | None = None) -> list[bytes]:
        """The HCA and the vNICs send by turns, and wait while frames stand in the MAC's queues."""
        self._follow_vnics()
        self._enter(NicPort.HCA, self._hca.run(0))  # its timers run whether or not it may send
        frames: list[bytes] = []
        while len(frames) != max_frames:
            frame = self.switch.transmit(NicPort.MAC)
            self._deliver()  # the report of a trace that ended there
            if frame is not None:
                frames.append(frame)
            elif self.switch.counters(port=NicPort.MAC)["queued_bytes"] or not self._take_turns():
                break
        return frames

    def advance_to(self, now_ns: int, /) -> None:
        self._hca.advance_to(now_ns)
        self.switch.advance_to(now_ns)
        # A driver that polls it has let its clock run ahead.
        self._back_end.advance_to(max(now_ns, self._back_end.now_ns))

    def next_deadline_ns(self) -> int | None:
        deadlines = (self._hca.next_deadline_ns(), self.switch.next_deadline_ns())
        return min((deadline for deadline in deadlines if deadline is not None), default=None)

    def _wake(self) -> None:
        if self.on_wake:
            self.on_wake()

    def _follow_vnics(self) -> None:
        for vnic in self._vnics:
            port, is_present = NicPort.FIRST_VNIC + vnic, bool(self._back_end.present >> vnic & 1)
            if self.switch.pipeline.link_is_up(port) != is_present:
                self.switch.set_link(port, up=is_present)

    def _take_turns(self) -> bool:
        from_hca, from_vnics = self._hca.run(1), self._back_end.run(1)
        self._enter(NicPort.HCA, from_hca)
        for vnic, frame in from_vnics:
            self._enter(NicPort.FIRST_VNIC + vnic, [frame])
        return bool(from_hca or from_vnics)

    def _enter(self, port: int, frames: list[bytes]) -> None:
        for frame in frames:
            self.switch.receive(port, frame)
            self._deliver()

    def _deliver(self) -> None:
        # A trace that ends at one port may be reported by a port that has had its turn.
        while self._deliver_from_each_port():
            continue
        for upcall in self.switch.take_upcalls():
            if target := steered(upcall.queue, len(self._vnics)):
                self._back_end.receive(target[0], upcall.data, target[1])
            else:
                self._upcalls.append(upcall)
        del self._upcalls[:-_MOST_UPCALLS]

    def _deliver_from_each_port(self) -> bool:
        moved = False
        for port in range(NicPort.HCA, NicPort.FIRST_VNIC + len(self._vnics)):
            while (frame := self.switch.transmit(port)) is not None:
                moved = True
                if port == NicPort.HCA:
                    self._hca.receive(frame)
                else:
                    self._back_end.receive(port - NicPort.FIRST_VNIC, frame)
        return moved
