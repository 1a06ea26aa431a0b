"""A guest's virtio-net driver. It knows the virtio rules, and nothing of Goldwire's device."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from goldwire.driver.bus import DmaMemory, RegisterBus
from goldwire.driver.virtio.errors import VirtioError, check_mac, check_range
from goldwire.driver.virtio.layout import Layout
from goldwire.driver.virtio.machine import Machine
from goldwire.driver.virtio.polling import poll
from goldwire.driver.virtio.virtqueue import Virtqueue
from goldwire.virtio.spec import (
    ACK_OK,
    ALL_FEATURES,
    DATA_VALID,
    HEADER_BYTES,
    MAGIC,
    MMIO_VERSION,
    NEED_CONTROL_QUEUE,
    NEEDS_CSUM,
    NET_CONFIG,
    NETWORK_DEVICE,
    VLAN_IDS,
    Command,
    Feature,
    Interrupt,
    LinkStatus,
    Mmio,
    NetHeader,
    Status,
    control_queue_number,
    le16,
)

_ETHERNET_MTU = 1500
_TAGGED_HEADER_BYTES = 18
_LEAST_FRAME_BYTES = 60
_BROADCAST = b"\xff" * 6
_RARP_REQUEST = bytes.fromhex("8035 0001 0800 06 04 0003")


class Received(NamedTuple):
    frame: bytes
    pair: int
    #: Whether the device found the TCP or UDP checksum right.
    checksum_valid: bool


class NetConfig(NamedTuple):
    mac: bytes
    status: LinkStatus
    max_pairs: int
    mtu: int


class GuestDriver:
    """Resets and starts a vNIC, with those of `features` that it offers and `pairs` queue pairs.

    It owns all of `memory`, whose addresses are the guest's own.
    """

    def __init__(
        self,
        registers: RegisterBus,
        memory: DmaMemory,
        *,
        features: Feature = ALL_FEATURES,
        pairs: int = 1,
        queue_size: int = 64,
        layout: Layout | None = None,
        refill: bool = True,
    ) -> None:
        self._machine = Machine(registers, memory)
        self._layout = layout or Layout()
        self._identify()
        self.features = self._negotiate(features)
        config = self.config
        self.mtu = config.mtu if Feature.MTU in self.features else _ETHERNET_MTU
        check_range("pairs", pairs, 1, config.max_pairs if Feature.MQ in self.features else 1)
        self.receive_queues = [self._make_queue(2 * pair, queue_size) for pair in range(pairs)]
        self.transmit_queues = [self._make_queue(2 * pair + 1, queue_size) for pair in range(pairs)]
        self.control_queue: Virtqueue | None = None
        if Feature.CTRL_VQ in self.features:
            number = control_queue_number(self.features, config.max_pairs)
            self.control_queue = self._make_queue(number, queue_size)
        self._add_status(Status.DRIVER_OK)
        if refill:
            self.refill()
        if pairs > 1:
            self.set_pairs(pairs)

    @property
    def status(self) -> Status:
        return Status(self._machine.registers.read32(Mmio.STATUS))

    @property
    def config(self) -> NetConfig:
        registers = self._machine.registers
        while True:
            generation = registers.read32(Mmio.CONFIG_GENERATION)
            words = [registers.read32(Mmio.CONFIG + at) for at in range(0, NET_CONFIG.size, 4)]
            if registers.read32(Mmio.CONFIG_GENERATION) == generation:
                break
        mac, status, pairs, mtu = NET_CONFIG.unpack(
            b"".join(w.to_bytes(4, "little") for w in words)
        )
        return NetConfig(mac, LinkStatus(status), pairs, mtu)

    def send(self, frame: bytes, *, pair: int = 0, checksum: tuple[int, int] | None = None) -> bool:
        """Queue a frame, or return False if the ring is full.

        With `checksum`, a start and an offset from it, the device finishes the checksum there.
        """
        check_range("pair", pair, 0, len(self.transmit_queues) - 1)
        header = NetHeader()
        if checksum:
            self._require(Feature.CSUM, "checksum offload")
            header = NetHeader(NEEDS_CSUM, csum_start=checksum[0], csum_offset=checksum[1])
        queue = self.transmit_queues[pair]
        if not queue.add(header.pack() + frame):
            queue.take_used()
            if not queue.add(header.pack() + frame):
                return False
        queue.publish()
        return True

    def receive(self, *, refill: bool = True) -> list[Received]:
        """The frames that have arrived since the last call, in order for each pair."""
        received = [
            each
            for pair, queue in enumerate(self.receive_queues)
            for each in self._merge(iter(queue.take_used()), pair)
        ]
        if refill:
            self.refill()
        return received

    def refill(self) -> None:
        """Give the device as many receive buffers as its rings hold."""
        whole = HEADER_BYTES + _TAGGED_HEADER_BYTES + self.mtu
        mergeable = Feature.MRG_RXBUF in self.features
        for queue in self.receive_queues:
            while queue.add(b"", self._layout.receive_buffer_bytes(whole, mergeable=mergeable)):
                pass
            queue.publish()

    def handle_interrupt(self) -> Interrupt:
        """Acknowledge the interrupt, ask for the next, and return its causes. Then `receive`.

        If the device asks for it, as after a migration, this announces the MAC with a RARP frame.
        """
        registers = self._machine.registers
        causes = Interrupt(registers.read32(Mmio.INTERRUPT_STATUS))
        registers.write32(Mmio.INTERRUPT_ACK, causes)
        for queue in self.receive_queues:
            queue.interrupt_after(1)
        if Interrupt.CONFIGURATION in causes and Status.NEEDS_RESET not in self.status:
            config = self.config
            if LinkStatus.ANNOUNCE in config.status and Feature.GUEST_ANNOUNCE in self.features:
                rarp = _BROADCAST + config.mac + _RARP_REQUEST + (config.mac + bytes(4)) * 2
                self.send(rarp.ljust(_LEAST_FRAME_BYTES, b"\0"))
                self._demand(Feature.GUEST_ANNOUNCE, Command.ANNOUNCE_ACK, b"")
        return causes

    def set_pairs(self, count: int) -> None:
        """Have received frames spread over the first `count` pairs."""
        check_range("count", count, 1, len(self.receive_queues))
        self._demand(Feature.MQ, Command.QUEUE_PAIRS, le16(count))

    def set_mac(self, mac: bytes | str) -> None:
        self._demand(Feature.CTRL_MAC_ADDR, Command.MAC_ADDRESS, check_mac(mac))

    def set_promiscuous(self, on: bool) -> None:
        self._demand(Feature.CTRL_RX, Command.PROMISCUOUS, bytes([on]))

    def set_all_multicast(self, on: bool) -> None:
        self._demand(Feature.CTRL_RX, Command.ALL_MULTICAST, bytes([on]))

    def set_mac_filter(
        self, unicast: Iterable[bytes | str] = (), multicast: Iterable[bytes | str] = ()
    ) -> None:
        """Replace the addresses that are received besides the vNIC's own and broadcast."""
        data = b""
        for table in (unicast, multicast):
            macs = [check_mac(mac) for mac in table]
            data += len(macs).to_bytes(4, "little") + b"".join(macs)
        self._demand(Feature.CTRL_RX, Command.MAC_TABLES, data)

    def add_vlan(self, vlan_id: int) -> None:
        check_range("vlan_id", vlan_id, 0, VLAN_IDS - 1)
        self._demand(Feature.CTRL_VLAN, Command.VLAN_ADD, le16(vlan_id))

    def remove_vlan(self, vlan_id: int) -> None:
        check_range("vlan_id", vlan_id, 0, VLAN_IDS - 1)
        self._demand(Feature.CTRL_VLAN, Command.VLAN_DELETE, le16(vlan_id))

    def command(self, command: int, data: bytes = b"") -> bool:
        """Send any control command, its class in the high byte. Return whether it was accepted."""
        self._require(Feature.CTRL_VQ, "a control command")
        queue = self.control_queue
        assert queue is not None
        if not queue.add(command.to_bytes(2) + data, 1):
            raise VirtioError("the control queue is too small for the command")
        queue.publish()
        answers = poll(self._machine.registers, lambda: self._answers(queue), "a control command")
        return answers == [bytes([ACK_OK])]

    def reset(self) -> None:
        """Stop the device. To use it again, make a new driver."""
        registers = self._machine.registers
        registers.write32(Mmio.STATUS, 0)
        poll(registers, lambda: not self.status, "the reset")

    def move_to(self, registers: RegisterBus, memory: DmaMemory) -> None:
        """Go on with the vNIC and the memory that a migration has made."""
        self._machine.registers, self._machine.memory = registers, memory

    def _identify(self) -> None:
        read = self._machine.registers.read32
        if (read(Mmio.MAGIC), read(Mmio.VERSION)) != (MAGIC, MMIO_VERSION):
            raise VirtioError("these are not the registers of a virtio-mmio device of version 2")
        if (device := read(Mmio.DEVICE_ID)) != NETWORK_DEVICE:
            raise VirtioError(f"no network device is present: the device ID is {device}")

    def _negotiate(self, wanted: Feature) -> Feature:
        registers = self._machine.registers
        self.reset()
        self._add_status(Status.ACKNOWLEDGE)
        self._add_status(Status.DRIVER)
        offered = 0
        for half in range(2):
            registers.write32(Mmio.DEVICE_FEATURES_SELECT, half)
            offered |= registers.read32(Mmio.DEVICE_FEATURES) << 32 * half
        features = Feature(offered & ALL_FEATURES) & (wanted | Feature.VERSION_1)
        if Feature.CTRL_VQ not in features:
            features ^= features & NEED_CONTROL_QUEUE
        for half in range(2):
            registers.write32(Mmio.DRIVER_FEATURES_SELECT, half)
            registers.write32(Mmio.DRIVER_FEATURES, features >> 32 * half & 0xFFFF_FFFF)
        self._add_status(Status.FEATURES_OK)
        if Status.FEATURES_OK not in self.status:
            self._add_status(Status.FAILED)
            raise VirtioError(f"the device refused the features {features.name}")
        return features

    def _add_status(self, bit: Status) -> None:
        self._machine.registers.write32(Mmio.STATUS, self.status | bit)

    def _make_queue(self, number: int, size: int) -> Virtqueue:
        self._machine.registers.write32(Mmio.QUEUE_SELECT, number)
        check_range("queue_size", size, 1, self._machine.registers.read32(Mmio.QUEUE_SIZE_MAX))
        if size & size - 1:
            raise VirtioError(f"queue_size must be a power of two, not {size}")
        queue = Virtqueue(self._machine, number, size, self.features, self._layout)
        queue.enable()
        return queue

    def _merge(self, buffers: Iterator[bytes], pair: int) -> Iterator[Received]:
        for packet in buffers:
            if len(packet) < HEADER_BYTES:
                raise VirtioError(f"the device wrote {len(packet)} bytes, less than a header")
            header = NetHeader.unpack(packet)
            for _ in range(header.num_buffers - 1):
                if (more := next(buffers, None)) is None:
                    raise VirtioError("the device published only some of a frame's buffers")
                packet += more
            yield Received(packet[HEADER_BYTES:], pair, bool(header.flags & DATA_VALID))

    def _answers(self, queue: Virtqueue) -> list[bytes]:
        stopped = Status.NEEDS_RESET in self.status
        answers = queue.take_used()
        if stopped and not answers:
            raise VirtioError("the device needs a reset")
        return answers

    def _require(self, feature: Feature, purpose: str) -> None:
        if feature not in self.features:
            raise VirtioError(f"{purpose} needs {feature.name}, which was not negotiated")

    def _demand(self, feature: Feature, command: Command, data: bytes) -> None:
        self._require(feature, command.name)
        if not self.command(command, data):
            raise VirtioError(f"the device refused {command.name}")
