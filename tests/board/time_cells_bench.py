"""cocotb tests of the board's tick, reset and lights, whose times no run of a board reaches."""

from itertools import pairwise

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Timer

from goldwire_tb.agents import CYCLE_NS
from tests.board.cell_rig import Struct, drive, start, step, watch

TICK_CLOCK_MHZ, TICK_PERIOD_NS = 50, 250
LINK = Struct(full_duplex=1, speed=2, up=1)
LEDS = Struct(alive=1, link=1, wrong_link=1, traffic=1, fault=1)
GIGABIT = 2


@cocotb.test()
async def tick_keeps_a_period_that_is_no_whole_number_of_cycles(dut):
    await start(dut)
    ticks = [cycle for cycle, tick in enumerate(await watch(dut, dut.tick_o, 2000)) if tick]
    assert {later - tick for tick, later in pairwise([-1, *ticks])} == {12, 13}
    assert ticks[100] - ticks[0] == 100 * TICK_PERIOD_NS * TICK_CLOCK_MHZ // 1000


@cocotb.test()
async def reset_starts_without_a_clock_and_ends_on_the_fourth_edge(dut):
    for _ in range(2):
        drive(dut, cause=0, clk=0)
        await Timer(1, "ns")
        drive(dut, cause=1)
        await Timer(1, "ns")
        drive(dut, cause=0)
        await Timer(1, "ns")
        assert dut.rst_o.value
        clock = Clock(dut.clk_i, CYCLE_NS, "ns")
        clock.start(start_high=False)
        assert await watch(dut, dut.rst_o, 6) == [1, 1, 1, 0, 0, 0]
        clock.stop()


async def start_leds(dut):
    await start(dut, microseconds=0, link=0, traffic=0, fault=0)


async def lit(dut, **inputs):
    drive(dut, **inputs)
    await step(dut, 2)
    return {name for name, is_lit in LEDS.unpack(dut.leds_o.value).items() if is_lit}


@cocotb.test()
async def leds_blink_about_once_a_second(dut):
    await start_leds(dut)
    for microseconds, expected in ((400_000, {"alive"}), (600_000, set()), (1_100_000, {"alive"})):
        assert await lit(dut, microseconds=microseconds) == expected


@cocotb.test()
async def leds_tell_a_gigabit_link_from_all_others(dut):
    await start_leds(dut)
    for link in range(16):
        expected = "link" if link == LINK.pack(full_duplex=1, speed=GIGABIT, up=1) else "wrong_link"
        assert await lit(dut, link=link) - {"alive"} == ({expected} if link & 1 else set())


@cocotb.test()
@cocotb.parametrize((("led", "least_ms", "most_ms"), [("traffic", 65, 135), ("fault", 450, 530)]))
async def leds_glow_for_long_enough_to_be_seen(dut, led, least_ms, most_ms):
    await start_leds(dut)
    assert await lit(dut) == {"alive"}
    assert await lit(dut, **{led: 1}) == {"alive", led}
    drive(dut, **{led: 0})
    glowing = [ms for ms in range(0, 700, 5) if led in await lit(dut, microseconds=1000 * ms)]
    assert least_ms <= glowing[-1] <= most_ms
    assert glowing == list(range(0, glowing[-1] + 1, 5))
