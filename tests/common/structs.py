"""SystemVerilog's packed structs as the integers that a simulator's ports take and give."""


def packed(*fields):
    """Return a packed struct from its (width, value) pairs, the first at the top."""
    word = 0
    for width, value in fields:
        word = word << width | int(value)
    return word


def unpacked(word, widths):
    fields = {}
    for name, width in reversed(widths.items()):
        fields[name], word = word & (1 << width) - 1, word >> width
    return fields
