"""The syndrome byte of an AETH: a kind in the top three bits and a code in the low five."""

from enum import IntEnum

SYNDROME_KIND_MASK = 0xE0
SYNDROME_CODE_MASK = 0x1F
ACK_WITHOUT_CREDITS = 0x1F


class AckKind(IntEnum):
    """`syndrome & SYNDROME_KIND_MASK`. The other values are reserved."""

    ACK = 0x00
    RNR_NAK = 0x20
    NAK = 0x60


class Nak(IntEnum):
    """The whole syndrome of each NAK."""

    SEQUENCE = 0x60
    INVALID_REQUEST = 0x61
    REMOTE_ACCESS = 0x62
    REMOTE_OPERATIONAL = 0x63
    INVALID_RD_REQUEST = 0x64


# fmt: off
#: Receive credits, by the code of an ACK. Code 31 gives no credit information.
CREDITS = (
    0, 1, 2, 3, 4, 6, 8, 12,
    16, 24, 32, 48, 64, 96, 128, 192,
    256, 384, 512, 768, 1024, 1536, 2048, 3072,
    4096, 6144, 8192, 12288, 16384, 24576, 32768,
)

_RNR_DELAY_US = (
    655_360, 10, 20, 30, 40, 60, 80, 120,
    160, 240, 320, 480, 640, 960, 1_280, 1_920,
    2_560, 3_840, 5_120, 7_680, 10_240, 15_360, 20_480, 30_720,
    40_960, 61_440, 81_920, 122_880, 163_840, 245_760, 327_680, 491_520,
)
# fmt: on

#: The least wait before a retry, by the code of an RNR NAK.
RNR_DELAY_NS = tuple(1000 * delay for delay in _RNR_DELAY_US)
