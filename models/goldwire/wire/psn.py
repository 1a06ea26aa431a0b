"""Arithmetic on packet and message sequence numbers, which are 24 bits wide and wrap."""

PSN_MASK = 0xFF_FFFF
PSN_WINDOW = 1 << 23


def psn_add(psn: int, count: int) -> int:
    """Return the PSN `count` packets after `psn`. A negative count goes back."""
    return (psn + count) & PSN_MASK


def psn_distance(psn: int, origin: int) -> int:
    """Return how far `psn` is ahead of `origin`, in -2**23 .. 2**23 - 1. Negative is the past."""
    return ((psn - origin + PSN_WINDOW) & PSN_MASK) - PSN_WINDOW


def packet_count(length: int, path_mtu: int) -> int:
    """Return the PSNs that a message of `length` bytes uses. An empty message uses one."""
    return max(1, -(-length // path_mtu))
