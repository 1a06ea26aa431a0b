"""Reset values and access rules, through the register model. Setting: "registers"."""

import pytest
import pyuvm
from pyuvm import uvm_sequencer

from goldwire.driver import HostMemory
from goldwire.firmware import PipelineDevice
from goldwire.hca import Hca
from goldwire.regs.flow import ACTION_LIMITS, EVENTS, MATCH_LIMITS, PORT_LIMITS
from goldwire.regs.hca import COMMAND_STATUS, IDENTITY, MAC_HIGH, MAC_LOW, CommandResult, Counter
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.envs.hca import HcaEnv
from goldwire_tb.flow.env import FlowEnv
from goldwire_tb.launcher import configuration
from tests.regs.register_model import RegisterDriver, register_block

ONES = 0xFFFF_FFFF
DOORBELLS = [f"{ring}_doorbell" for ring in ("send", "receive", "srq", "cq", "event")] + ["cq_arm"]


def mask_of(register, is_wanted):
    fields = filter(is_wanted, register.get_fields())
    return sum((1 << field.get_n_bits()) - 1 << field.get_lsb_pos() for field in fields)


def readable(register):
    return mask_of(register, lambda field: field.get_access() != "WO")


class RegisterTest(HarnessTest):
    #: A write to one of these starts something, so each subclass tests them itself.
    triggers = ()
    #: These change by themselves.
    running = ()

    def build_phase(self):
        super().build_phase()
        self.sequencer = uvm_sequencer("sequencer", self)
        self.driver = RegisterDriver("driver", self)

    def connect_phase(self):
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)

    def report_phase(self):
        """It sends no frame."""

    async def check_block(self, bus, name):
        self.driver.bus = bus
        self.block = register_block(name, self.settings["registers"], self.sequencer)
        self.named = {register.get_name(): register for register in self.block.get_registers()}
        assert len(self.named) == len(self.settings["registers"]) > 100
        await self.check_reset_values()
        await self.check_each_register()
        await self.check_that_no_write_lands_elsewhere()

    async def expect(self, register, known=ONES):
        """Write-only fields and unassigned bits read 0. A read updates the mirror."""
        expected = register.get_mirrored_value() & readable(register)
        _, value = await register.read()
        name = register.get_name()
        if name not in self.running:
            assert value & known == expected & known, f"{name} reads {value:#x}, not {expected:#x}"

    async def expect_all(self):
        for register in self.named.values():
            await self.expect(register)

    async def check_reset_values(self):
        for register in self.named.values():
            unknown = mask_of(register, lambda field: not field.has_reset()) & readable(register)
            await self.expect(register, known=ONES & ~unknown)

    def plain_registers(self):
        return [register for name, register in self.named.items() if name not in self.triggers]

    async def check_each_register(self):
        for register in self.plain_registers():
            keeps_bits = mask_of(register, lambda field: field.get_access() == "RW")
            walk = [1 << bit for bit in range(32)] if keeps_bits else []
            for value in [ONES, *walk, 0]:
                await register.write(value)
                await self.expect(register)

    async def check_that_no_write_lands_elsewhere(self):
        random, bus = self.harness.random("values"), self.driver.bus
        registers = self.plain_registers()
        for register in random.sample(registers, len(registers)):
            await register.write(random.getrandbits(32))
        offsets = {offset for _, offset, _ in self.settings["registers"]}
        for offset in sorted(set(range(0, max(offsets), 4)) - offsets):
            await bus.write32(offset, ONES)
            assert await bus.read32(offset) == 0, f"{offset:#x} is no register, and must read 0"
        await self.expect_all()


class HcaTest(RegisterTest):
    triggers = ("command_start", *DOORBELLS)

    def build_phase(self):
        super().build_phase()
        self.env = HcaEnv("env", self, self.harness, self.report)

    async def check_hca(self, bus, name):
        await self.check_block(bus, name)
        for doorbell in DOORBELLS:
            await self.named[doorbell].write(ONES)
        self.named[f"counters[{Counter.BAD_DOORBELL:d}]"].predict(len(DOORBELLS))
        await self.named["command_start"].write(ONES)
        refused = COMMAND_STATUS.encode(result=CommandResult.UNSUPPORTED)
        self.named["command_status"].predict(refused)
        await self.settle()
        await self.expect_all()

    async def settle(self):
        """The model needs no time."""


@pyuvm.test()
class HcaRtl(HcaTest):
    async def settle(self):
        await self.env.settle()

    async def body(self):
        await self.env.start()
        await self.check_hca(self.env.registers, "hca_rtl")


class ModelBus:
    def __init__(self, model=None):
        self.model = model or Hca(HostMemory())

    async def read32(self, offset):
        return self.model.read32(offset)

    async def write32(self, offset, value):
        self.model.write32(offset, value)


@pyuvm.test()
class HcaModel(HcaTest):
    async def body(self):
        await self.check_hca(ModelBus(), "hca_model")


class WrongReset(ModelBus):
    complaint = "mac_high reads 0x1, not 0x0"

    def __init__(self):
        super().__init__()
        self.model.write32(MAC_HIGH.offset, 1)


class WritableIdentity(ModelBus):
    complaint = "identity reads 0xffffffff"
    identity = IDENTITY.reset

    async def read32(self, offset):
        return self.identity if offset == IDENTITY.offset else await super().read32(offset)

    async def write32(self, offset, value):
        if offset == IDENTITY.offset:
            self.identity = value


class StuckBit(ModelBus):
    complaint = "mac_low reads 0xfffffeff"

    async def write32(self, offset, value):
        await super().write32(offset, value & ~0x100)


class Alias(ModelBus):
    complaint = "mac_low reads 0xffffffff"

    async def write32(self, offset, value):
        await super().write32(MAC_LOW.offset if offset == MAC_LOW.offset + 0x100 else offset, value)


@pyuvm.test()
class HcaPlantedFaults(HcaTest):
    async def body(self):
        for fault in (WrongReset, WritableIdentity, StuckBit, Alias):
            with pytest.raises(AssertionError, match=fault.complaint):
                await self.check_hca(fault(), fault.__name__)


class FlowTest(RegisterTest):
    """Every link starts down."""

    triggers = ("command",)
    running = ("ticks",)

    def build_phase(self):
        super().build_phase()
        self.env = FlowEnv("env", self, self.harness, self.report)

    async def check_flow(self, bus, name):
        await self.check_block(bus, name)
        events = self.named["events"]
        await self.raise_first_link()
        events.predict(1)
        self.named["links"].predict(1)
        for value in (0, 1):
            await events.write(value)
            await self.expect(events)
        assert events.get_mirrored_value() == 0
        await self.named["command"].write(0)
        await self.expect_all()


@pyuvm.test()
class FlowRtl(FlowTest):
    async def raise_first_link(self):
        self.harness.dut.link_up_i.value = 1
        await self.harness.cycles(8)

    async def body(self):
        self.harness.dut.link_up_i.value = 0
        await self.harness.reset()
        await self.harness.cycles(600)  # it clears its tables
        await self.check_flow(self.env.registers, "flow_rtl")
        model = PipelineDevice(configuration("gw_flow", "small"))
        for limits in (PORT_LIMITS, MATCH_LIMITS, ACTION_LIMITS):
            assert self.named[limits.name].get_mirrored_value() == model.read32(limits.offset)


@pyuvm.test()
class FlowModel(FlowTest):
    async def raise_first_link(self):
        self.model.set_link(0, up=True)

    async def body(self):
        self.model = PipelineDevice(configuration("gw_flow", "small"))
        assert self.model.read32(EVENTS.offset) == 0
        for port in range(self.env.ports):
            self.model.set_link(port, up=False)
        self.model.write32(EVENTS.offset, 1)
        await self.check_flow(ModelBus(self.model), "flow_model")
