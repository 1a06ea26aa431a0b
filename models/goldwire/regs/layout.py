"""What the generated register and record descriptions are built on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

REGISTER_BYTES = 4


@dataclass(frozen=True, slots=True, eq=False)
class Register:
    """A 32-bit register, or an array of `count` of them. Each field is (lowest bit, width)."""

    name: str
    offset: int
    count: int
    reset: int
    fields: Mapping[str, tuple[int, int]]

    def at(self, index: int) -> int:
        """Return the offset of one register of an array."""
        if not 0 <= index < self.count:
            raise IndexError(f"{self.name} has {self.count} registers, so none numbered {index}")
        return self.offset + index * REGISTER_BYTES

    def encode(self, **values: int) -> int:
        word = 0
        for name, value in values.items():
            low, width = self.fields[name]
            if value >> width:
                raise misfit(self.name, {name: value}, [width])
            word |= value << low
        return word

    def decode(self, word: int) -> dict[str, int]:
        return {name: word >> low & (1 << width) - 1 for name, (low, width) in self.fields.items()}


def misfit(owner: str, values: Mapping[str, int | bytes], widths: Sequence[int]) -> ValueError:
    """Return the error that names the fields whose values do not fit their widths in bits."""
    faults = []
    for (name, value), width in zip(values.items(), widths, strict=True):
        if isinstance(value, int):
            if value >> width:
                faults.append(f"{owner}.{name} = {value} does not fit in {width} unsigned bits")
        elif len(value) * 8 != width:
            faults.append(f"{owner}.{name} takes {width // 8} bytes, not {len(value)}")
    return ValueError("; ".join(faults))
