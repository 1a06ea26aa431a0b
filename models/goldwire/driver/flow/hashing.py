"""The hash by which the RTL finds a key's row in each exact way."""

from functools import cache

_WORD_BITS = 32
_MIX_TURN = 13
_WORD = (1 << _WORD_BITS) - 1


def digest(masked_key: int) -> int:
    """Fold a key to one word, each of its own words in three rotations, and mix that."""
    folded = 0
    for number in range(-(-masked_key.bit_length() // _WORD_BITS)):
        if word := masked_key >> _WORD_BITS * number & _WORD:
            for turn in _turns(number):
                folded ^= _rotated(word, turn)
    return folded + _rotated(folded, _MIX_TURN) & _WORD


def row_of(key_digest: int, way: int, rows: int) -> int:
    return sum(((key_digest & taps).bit_count() & 1) << bit for bit, taps in _row_taps(way, rows))


def _rotated(word: int, turn: int) -> int:
    return (word << turn | word >> _WORD_BITS - turn) & _WORD


@cache
def _turns(word: int) -> list[int]:
    return [_scrambled(word) >> shift & _WORD_BITS - 1 for shift in (0, 5, 10)]


@cache
def _row_taps(way: int, rows: int) -> list[tuple[int, int]]:
    return [(bit, _scrambled((way + 1) * 64 + bit)) for bit in range(rows.bit_length() - 1)]


def _scrambled(number: int) -> int:
    bits = (number + 1) * 0x9E37_79B1 & _WORD
    bits = (bits ^ bits >> 15) * 0x85EB_CA6B & _WORD
    return bits ^ bits >> 13
