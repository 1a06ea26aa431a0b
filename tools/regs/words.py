"""Cuts a record into the pieces that Python's struct module packs."""

from dataclasses import dataclass

from tools.regs.block import Field, Layout

_INTEGER_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}


@dataclass(frozen=True)
class Word:
    """`size` bytes from bit `low` on: one byte string, some whole numbers, or padding."""

    low: int
    size: int
    fields: tuple[Field, ...]

    @property
    def name(self) -> str:
        return f"at_{self.low // 8}"

    @property
    def is_number(self) -> bool:
        return not any(field.is_bytes for field in self.fields)

    @property
    def has_odd_size(self) -> bool:
        """Whether it is a number that struct has no code for."""
        return self.is_number and self.size not in _INTEGER_CODES

    @property
    def code(self) -> str:
        if not self.fields:
            return "x" * self.size
        is_integer = self.is_number and not self.has_odd_size
        return _INTEGER_CODES[self.size] if is_integer else f"{self.size}s"


def split_into_words(record: Layout) -> list[Word]:
    words = []
    low = 0
    while low < record.width:
        ends = [end for end in range(low + 8, record.width + 1, 8) if _is_boundary(record, end)]
        options = [_word(record, low, end) for end in ends]
        integers = [word for word in options if word.is_number and not word.has_odd_size]
        words.append((integers or options)[0])
        low += 8 * words[-1].size
    return words


def _is_boundary(record: Layout, bit: int) -> bool:
    return not any(field.low < bit < field.low + field.width for field in record.fields)


def _word(record: Layout, low: int, end: int) -> Word:
    fields = tuple(field for field in record.fields if low <= field.low < end)
    return Word(low, (end - low) // 8, fields)
