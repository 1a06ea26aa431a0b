"""One open device: its registers, its command mailbox and the DMA memory that it uses."""

from goldwire.driver.allocator import Allocator
from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.hca.capabilities import read_capabilities
from goldwire.driver.hca.dcqcn import UNITS_PER_GBPS, Dcqcn, register_values
from goldwire.driver.hca.errors import DeviceError, VerbsError
from goldwire.regs.hca import (
    COMMAND_ARGS,
    COMMAND_START,
    COMMAND_STATUS,
    COUNTERS,
    DCQCN_CONTROL,
    MAC_HIGH,
    MAC_LOW,
    QP_RATE,
    Command,
    CommandResult,
    Counter,
    Feature,
)
from goldwire.regs.layout import REGISTER_BYTES

PAGE_SIZE = 4096

_FIRST_PAUSE_NS = 20
_COMMAND_LIMIT_NS = 100_000_000


class HcaDevice:
    """Everything that the driver does to a device goes through `bus` and `memory`."""

    def __init__(self, bus: RegisterBus, memory: DmaMemory) -> None:
        self.bus = bus
        self.memory = memory
        self.attr = read_capabilities(bus)
        self.dma = Allocator(memory.size)
        self.page_table = Allocator(self.attr.max_pages)

    def require(self, feature: Feature, purpose: str) -> None:
        """Refuse `purpose` if the device lacks the feature."""
        if feature not in self.attr.features:
            raise VerbsError(f"{purpose} needs the feature {feature.name}, which this device lacks")

    def allocate(self, length: int, alignment: int, purpose: str) -> int:
        """Return the address of `length` bytes of DMA memory, whose contents are undefined."""
        address = self.dma.allocate(length, alignment=alignment)
        if address is None:
            raise VerbsError(f"DMA memory has no room for the {length} bytes of {purpose}")
        return address

    def execute(self, command: Command, arguments: bytes, subject: str) -> dict[str, int]:
        """Run a command to its end, and return the fields of the status register."""
        for word, start in enumerate(range(0, len(arguments), REGISTER_BYTES)):
            value = int.from_bytes(arguments[start : start + REGISTER_BYTES], "little")
            self.bus.write32(COMMAND_ARGS.at(word), value)
        self.bus.write32(COMMAND_START.offset, COMMAND_START.encode(opcode=command))
        status = self._finished_status(command)
        if status["result"] != CommandResult.OK:
            reason = CommandResult(status["result"]).name
            raise VerbsError(f"the device refused {command.name} for {subject}: {reason}")
        return status

    def set_mac(self, mac: bytes) -> None:
        self.bus.write32(MAC_LOW.offset, int.from_bytes(mac[:REGISTER_BYTES], "little"))
        self.bus.write32(MAC_HIGH.offset, int.from_bytes(mac[REGISTER_BYTES:], "little"))

    def set_dcqcn(self, dcqcn: Dcqcn | None) -> None:
        if dcqcn is None:
            if Feature.DCQCN in self.attr.features:
                self.bus.write32(DCQCN_CONTROL.offset, DCQCN_CONTROL.reset)
            return
        if not isinstance(dcqcn, Dcqcn):
            raise VerbsError(f"dcqcn must be a Dcqcn or None, not {dcqcn!r}")
        self.require(Feature.DCQCN, "set_dcqcn")
        for register, value in register_values(dcqcn):
            self.bus.write32(register.offset, value)

    def queried_rate_gbps(self) -> float:
        """Return the rate that the latest QUERY_QP found."""
        return self.bus.read32(QP_RATE.offset) / UNITS_PER_GBPS

    def read_counters(self) -> dict[str, int]:
        return {counter.name.lower(): self.bus.read32(COUNTERS.at(counter)) for counter in Counter}

    def _finished_status(self, command: Command) -> dict[str, int]:
        waited_ns = 0
        while (status := COMMAND_STATUS.decode(self.bus.read32(COMMAND_STATUS.offset)))["busy"]:
            if waited_ns >= _COMMAND_LIMIT_NS:
                raise DeviceError(f"{command.name} is still busy after {waited_ns} ns")
            pause_ns = max(_FIRST_PAUSE_NS, waited_ns)
            self.bus.wait(pause_ns)
            waited_ns += pause_ns
        return status
