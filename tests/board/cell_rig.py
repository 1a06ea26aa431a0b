"""What the tests of the board's cells share. Each cell is a top of its own."""

from cocotb.triggers import FallingEdge, Timer

from goldwire_tb.agents import CYCLE_NS, Harness
from tests.common.structs import packed, unpacked

LANES = 8


async def start(dut, **inputs):
    """Reset the cell with these inputs, and return a source of randomness."""
    drive(dut, **inputs)
    harness = Harness(dut, "pins")
    await harness.start()
    await step(dut)
    return harness.random("stimulus")


def drive(dut, **inputs):
    for name, value in inputs.items():
        dut[f"{name}_i"].value = int(value)


async def step(dut, cycles=1):
    """Inputs change, and outputs are read, at falling edges."""
    for _ in range(cycles):
        await FallingEdge(dut.clk_i)


async def idle(dut, cycles):
    """The same without Python in every cycle."""
    await Timer(cycles * CYCLE_NS - 1, "ns")
    await step(dut)


async def watch(dut, signal, cycles):
    """Return the signal's value after each of so many cycles."""
    values = []
    for _ in range(cycles):
        await step(dut)
        values.append(int(signal.value))
    return values


class Struct:
    """A packed struct, by the widths of its fields from the highest down."""

    def __init__(self, **widths):
        self._widths = widths

    def pack(self, **values):
        assert values.keys() <= self._widths.keys()
        return packed(*((width, values.get(name, 0)) for name, width in self._widths.items()))

    def unpack(self, word):
        return unpacked(int(word), self._widths)


BEAT = Struct(last=1, top_lane=3, data=64)
ACCESS = Struct(write=1, address=24, data=32, keep=4)


def beats_of(frame):
    pieces = [frame[at : at + LANES] for at in range(0, len(frame), LANES)]
    return [
        BEAT.pack(
            last=number == len(pieces), top_lane=len(each) - 1, data=int.from_bytes(each, "little")
        )
        for number, each in enumerate(pieces, start=1)
    ]


def frames_of(beats):
    frames, frame = [], b""
    for beat in map(BEAT.unpack, beats):
        frame += beat["data"].to_bytes(LANES, "little")[: beat["top_lane"] + 1]
        if beat["last"]:
            frames.append(frame)
            frame = b""
    return frames
