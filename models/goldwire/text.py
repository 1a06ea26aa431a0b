"""Numbers as the commands show them to people."""


def duration_text(time_ns: float) -> str:
    """Return a time in the unit that suits it."""
    for unit, size in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if time_ns >= size:
            return f"{time_ns / size:.5g} {unit}"
    return f"{time_ns:.0f} ns"


def counted(count: int, noun: str) -> str:
    """Return a number and its noun, such as "1 frame" or "2,000 frames"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
