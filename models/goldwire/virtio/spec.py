"""The numbers and layouts that virtio 1.2 gives a network device on virtio-mmio."""

from enum import IntEnum, IntFlag
from struct import Struct
from typing import NamedTuple, Self

MAGIC = 0x74726976
MMIO_VERSION = 2
NETWORK_DEVICE = 1
INDEX_MASK = 0xFFFF  # ring indices run freely
MIN_MTU = 68
MAC_BYTES = 6
VLAN_IDS = 4096


class Feature(IntFlag):
    CSUM = 1 << 0
    GUEST_CSUM = 1 << 1
    MTU = 1 << 3
    MAC = 1 << 5
    MRG_RXBUF = 1 << 15
    STATUS = 1 << 16
    CTRL_VQ = 1 << 17
    CTRL_RX = 1 << 18
    CTRL_VLAN = 1 << 19
    GUEST_ANNOUNCE = 1 << 21
    MQ = 1 << 22
    CTRL_MAC_ADDR = 1 << 23
    INDIRECT_DESC = 1 << 28
    EVENT_IDX = 1 << 29
    VERSION_1 = 1 << 32
    ACCESS_PLATFORM = 1 << 33


ALL_FEATURES = Feature(sum(Feature))
NEED_CONTROL_QUEUE = (
    Feature.CTRL_RX
    | Feature.CTRL_VLAN
    | Feature.GUEST_ANNOUNCE
    | Feature.MQ
    | Feature.CTRL_MAC_ADDR
)


class Status(IntFlag):
    ACKNOWLEDGE = 1
    DRIVER = 2
    DRIVER_OK = 4
    FEATURES_OK = 8
    NEEDS_RESET = 64
    FAILED = 128


class Interrupt(IntFlag):
    USED_BUFFER = 1
    CONFIGURATION = 2


class LinkStatus(IntFlag):
    LINK_UP = 1
    ANNOUNCE = 2


class Mmio(IntEnum):
    """The offsets of the transport's registers. An address has its high half 4 bytes on."""

    MAGIC = 0x000
    VERSION = 0x004
    DEVICE_ID = 0x008
    VENDOR_ID = 0x00C
    DEVICE_FEATURES = 0x010
    DEVICE_FEATURES_SELECT = 0x014
    DRIVER_FEATURES = 0x020
    DRIVER_FEATURES_SELECT = 0x024
    QUEUE_SELECT = 0x030
    QUEUE_SIZE_MAX = 0x034
    QUEUE_SIZE = 0x038
    QUEUE_READY = 0x044
    QUEUE_NOTIFY = 0x050
    INTERRUPT_STATUS = 0x060
    INTERRUPT_ACK = 0x064
    STATUS = 0x070
    QUEUE_DESCRIPTORS = 0x080
    QUEUE_AVAILABLE = 0x090
    QUEUE_USED = 0x0A0
    CONFIG_GENERATION = 0x0FC
    CONFIG = 0x100


class Command(IntEnum):
    """A control command: its class in the high byte, and its number in the low."""

    PROMISCUOUS = 0x0000
    ALL_MULTICAST = 0x0001
    MAC_TABLES = 0x0100
    MAC_ADDRESS = 0x0101
    VLAN_ADD = 0x0200
    VLAN_DELETE = 0x0201
    ANNOUNCE_ACK = 0x0300
    QUEUE_PAIRS = 0x0400


ACK_OK = 0
ACK_ERROR = 1

# The flags of a descriptor, of the two rings and of the packet header.
NEXT = 1
WRITE = 2
INDIRECT = 4
NO_INTERRUPT = 1
NO_NOTIFY = 1
NEEDS_CSUM = 1
DATA_VALID = 2

DESCRIPTOR = Struct("<QIHH")  # address, length, flags, next
USED_ENTRY = Struct("<II")  # head, bytes written
NET_CONFIG = Struct("<6sHHH")  # MAC, link status, most queue pairs, MTU
_NET_HEADER = Struct("<BBHHHHH")
HEADER_BYTES = _NET_HEADER.size


class NetHeader(NamedTuple):
    flags: int = 0
    gso_type: int = 0
    hdr_len: int = 0
    gso_size: int = 0
    csum_start: int = 0
    csum_offset: int = 0
    num_buffers: int = 0

    def pack(self) -> bytes:
        return _NET_HEADER.pack(*self)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls(*_NET_HEADER.unpack_from(data))


class Rings(NamedTuple):
    """Where the three areas of a split virtqueue lie, and so each of its fields."""

    size: int = 0
    descriptors: int = 0
    available: int = 0
    used: int = 0

    @property
    def area_lengths(self) -> tuple[int, int, int]:
        return DESCRIPTOR.size * self.size, 6 + 2 * self.size, 6 + USED_ENTRY.size * self.size

    @property
    def available_index(self) -> int:
        return self.available + 2

    @property
    def used_event(self) -> int:
        return self.available + 4 + 2 * self.size

    @property
    def used_index(self) -> int:
        return self.used + 2

    @property
    def available_event(self) -> int:
        return self.used + 4 + USED_ENTRY.size * self.size

    def available_entry(self, index: int) -> int:
        return self.available + 4 + 2 * (index % self.size)

    def used_entry(self, index: int) -> int:
        return self.used + 4 + USED_ENTRY.size * (index % self.size)


AREA_ALIGNMENTS = (16, 2, 4)


def crosses(event: int, old: int, new: int) -> bool:
    """Whether an index that went from `old` to `new` has passed the entry numbered `event`."""
    return (event - old) & INDEX_MASK < (new - old) & INDEX_MASK


def control_queue_number(features: int, max_pairs: int) -> int:
    return 2 * max_pairs if features & Feature.MQ else 2


def le16(value: int) -> bytes:
    return (value & INDEX_MASK).to_bytes(2, "little")
