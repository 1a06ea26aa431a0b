"""What every build of the back end has in common."""

from goldwire.regs.virtio import SavedBlock
from goldwire.virtio.spec import ALL_FEATURES

OFFERED_FEATURES = ALL_FEATURES
VENDOR = 0x45524957
STATE_VERSION = 1

MOST_VNICS = 16
MOST_PAIRS = 8
LARGEST_QUEUE = 1024
MOST_BUFFERS = 64  # in one chain, and for one received frame
FILTER_ADDRESSES = 16
LARGEST_MTU = 9198
LONGEST_COMMAND = 2048

PAGE_BYTES = 4096
TICK_NS = 4096
RATE_SCALE = 1 << 16  # a limit's rate counts bytes for each tick in these parts

GUEST_PAGES = 0x20000  # where the virtio-mmio registers of vNIC 0 start


def guest_page(vnic: int) -> int:
    return GUEST_PAGES + PAGE_BYTES * vnic


def saved_blocks(pairs: int) -> int:
    return SavedBlock.DATA_QUEUES + 2 * pairs
