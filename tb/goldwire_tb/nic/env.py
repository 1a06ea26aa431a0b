"""The NIC's environment: agents on its pins, and each part under its own scoreboard."""

from collections.abc import Callable
from functools import partial
from random import Random

from pyuvm import uvm_component

from goldwire.driver import RegisterBus
from goldwire.driver.nic import NicDriver, share_memory
from goldwire.flow import Channel
from goldwire.regs.nic import INTERRUPTS, NicPort, NicWindow
from goldwire.regs.virtio import LIMITS
from goldwire_tb.agents import (
    Frame,
    Harness,
    MemoryRead,
    MemoryWrite,
    Probe,
    RegisterAccess,
    Stalls,
    StreamSink,
    StreamTap,
)
from goldwire_tb.envs.hca import HcaEnv
from goldwire_tb.flow.scoreboard import Way
from goldwire_tb.nic.steering import Steering
from goldwire_tb.scoreboards.hca_timers import TICK_NS
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.switch.mirror import MirroredDriver
from goldwire_tb.switch.scoreboard import SwitchScoreboard
from goldwire_tb.virtio.scoreboard import VirtioScoreboard

_SOFTWARE_STALLS = [Stalls(), Stalls(0.5)]


class MirroredNicDriver(NicDriver):
    """The real driver, with a switch driver that also sets the scoreboard's model up."""

    switch: MirroredDriver

    def __init__(self, bus: RegisterBus, env: "NicEnv", node_id: int) -> None:
        self._scoreboard = env.switch_scoreboard
        super().__init__(bus, env.dma, node_id)

    def _attach_switch(self, bus: RegisterBus, node_id: int) -> MirroredDriver:
        return MirroredDriver(bus, node_id, self._scoreboard, tick_ns=TICK_NS)


class NicEnv(HcaEnv):
    """`rx` and `tx` are one MAC's. Call `start` and then `attach`.

    The HCA's scoreboard gets its frames at the switch's side of the wires between them, so a wrong
    wire shows there. Steering checks the other ways.
    """

    driver: MirroredNicDriver

    def __init__(self, name: str, parent: uvm_component, harness: Harness, report: Report) -> None:
        super().__init__(name, parent, harness, report)
        dut = harness.dut
        self.vnics = len(dut.vnic_irq_o)
        hca_memory, self._vnic_region = share_memory(self.dma)
        self.memory.size = hca_memory.size
        self.switch_scoreboard = SwitchScoreboard("switch_scoreboard", self, report)
        self.virtio_scoreboard = VirtioScoreboard("virtio_scoreboard", self, report)
        self.software = StreamSink("software", self, harness, dut.software)
        self.lacp = StreamSink("lacp", self, harness, dut.lacp)
        self.on_software: Callable[[Frame], None] = lambda frame: None
        self._steering = Steering(self.vnics, report)
        self._switch_trace = Probe("switch_trace", self, harness, dut.switch_trace.probe)
        self._virtio_trace = Probe("virtio_trace", self, harness, dut.virtio_trace)
        self._upcall = StreamTap("upcall", self, harness, dut.upcall)
        self._to_vnics = StreamTap("to_vnics", self, harness, dut.to_vnics)
        self._from_vnics = StreamTap("from_vnics", self, harness, dut.from_vnics)
        # Verilator finds a generate block by its whole name, but cannot index it.
        local_ports = range(NicPort.HCA, NicPort.FIRST_VNIC + self.vnics)
        scopes = {port: dut[f"g_port[{port}]"] for port in local_ports}
        self._into = {p: StreamTap(f"rx{p}", self, harness, at.rx) for p, at in scopes.items()}
        self._out_of = {p: StreamTap(f"tx{p}", self, harness, at.tx) for p, at in scopes.items()}
        dut.plugged_i.value = 0
        self.mac_port = int(NicPort.MAC)

    def _connect_scoreboard(self) -> None:
        switch, virtio, steering = self.switch_scoreboard, self.virtio_scoreboard, self._steering
        self.registers.subscribe(self._on_register)
        self.dma.subscribe(self._on_memory_write)
        self.dma.subscribe(self._on_memory_read, port=self.dma.read_ap)
        self._switch_trace.subscribe(switch.on_trace)
        self._virtio_trace.subscribe(virtio.on_step)

        self.rx.subscribe(lambda frame: switch.on_frame_in(self.mac_port, frame))
        self.tx.subscribe(lambda frame: self._left_port(self.mac_port, frame))
        self.lacp.subscribe(partial(switch.on_frame_out, Way(Channel.LACP)))
        self._upcall.subscribe(partial(switch.on_frame_out, Way(Channel.UPCALL)))
        for port in self._into:
            self._into[port].subscribe(partial(switch.on_frame_in, port))
            self._out_of[port].subscribe(partial(self._left_port, port))

        self._into[NicPort.HCA].subscribe(self.scoreboard.on_frame_out)
        self._out_of[NicPort.HCA].subscribe(self._reached_hca)
        self._to_vnics.subscribe(virtio.on_frame_in)
        self._from_vnics.subscribe(virtio.on_frame_out)

        self._upcall.subscribe(steering.upcalled)
        self.software.subscribe(steering.to_software.observe)
        self.software.subscribe(lambda frame: self.on_software(frame))
        self._to_vnics.subscribe(steering.to_vnics.observe)
        self._from_vnics.subscribe(steering.vnic_sent)
        for vnic in range(self.vnics):
            self._into[NicPort.FIRST_VNIC + vnic].subscribe(partial(steering.port_received, vnic))
            self._out_of[NicPort.FIRST_VNIC + vnic].subscribe(partial(steering.port_sent, vnic))

    async def start(self) -> None:
        await super().start()
        limits = LIMITS.decode(await self.registers.read32(NicWindow.VIRTIO + LIMITS.offset))
        self.virtio_scoreboard.start(self.dma, vnics=limits["vnics"], pairs=limits["pairs"])

    def attach(self, bus: RegisterBus, node_id: int) -> MirroredNicDriver:
        """Under `bus.run`, before the first frame. It plugs the cable into the last MAC."""
        self.driver = MirroredNicDriver(bus, self, node_id)
        self.bus.block_on(self._plug, len(self.driver.mac_ports) - 1)
        return self.driver

    def shuffle_pressure(self, random: Random, *, may_be_long: bool) -> None:
        super().shuffle_pressure(random, may_be_long=may_be_long)
        self.software.stalls = self.lacp.stalls = random.choice(_SOFTWARE_STALLS)

    async def settle(self) -> None:
        await super().settle()
        dut = self.harness.dut
        self._steering.check_at_rest()
        self.switch_scoreboard.check_at_rest(int(dut.now_ns_o.value), requesting=self._used_ports)
        pins = {"interrupts": int(dut.vnic_irq_o.value), "present": int(dut.present_o.value)}
        self.virtio_scoreboard.check_at_rest(**pins)

    async def finish(self) -> None:
        await super().finish()
        await self.check_interrupts()
        switch = self.driver.switch
        await self.bus.run(lambda: switch.check_counters(switch.used_queues()))

    async def check_interrupts(self) -> dict[str, int]:
        """At rest, the register must show the pins. Return its fields."""
        dut = self.harness.dut
        shown = INTERRUPTS.decode(await self.registers.read32(NicWindow.NIC + INTERRUPTS.offset))
        pins = {"hca": dut.irq_o, "link": dut.link_irq_o, "vnics": dut.vnic_irq_o}
        levels = {name: int(pin.value) for name, pin in pins.items()}
        if shown != levels:
            self.report.fail(f"the interrupts register shows {shown}, and the pins {levels}")
        return shown

    @property
    def _used_ports(self) -> int:
        return sum(1 << port for port in (self.mac_port, *self._into))

    async def _plug(self, mac: int) -> None:
        self.harness.dut.plugged_i.value = mac
        self.mac_port = self.driver.mac_ports[mac]
        await self.settle()

    def _left_port(self, port: int, frame: Frame) -> None:
        self.switch_scoreboard.on_frame_out(Way(Channel.PORT, port), frame)

    def _reached_hca(self, frame: Frame) -> None:
        self.scoreboard.on_frame_in(frame._replace(user=0))  # the HCA is not given the switch's

    def _on_register(self, access: RegisterAccess) -> None:
        if access.offset < NicWindow.FLOW:
            self.scoreboard.on_register(access)
        elif access.offset >= NicWindow.VIRTIO:
            offset = access.offset - NicWindow.VIRTIO
            self.virtio_scoreboard.on_register(access._replace(offset=offset))

    def _on_memory_write(self, write: MemoryWrite) -> None:
        is_vnic = write.address in self._vnic_region
        (self.virtio_scoreboard if is_vnic else self.scoreboard).on_memory_write(write)

    def _on_memory_read(self, read: MemoryRead) -> None:
        is_vnic = read.address in self._vnic_region
        (self.virtio_scoreboard if is_vnic else self.scoreboard).on_memory_read(read)
