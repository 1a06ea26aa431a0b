"""cocotb tests of the UART and of MDIO, bit by bit."""

from itertools import groupby

import cocotb

from tests.board.cell_rig import drive, start, step, watch

BIT_CYCLES = 25
MDIO_CLOCK_MHZ = 51  # no multiple of MDC's 2.5 MHz
PREAMBLE = "1" * 32


def frame_bits(byte, stop=1):
    return [0, *(byte >> bit & 1 for bit in range(8)), stop]


def stretched(bits, cycles=BIT_CYCLES):
    return [bits[int(at / cycles)] for at in range(int(len(bits) * cycles))]


async def received(dut, levels):
    """Play one level in each cycle, with the line idle before and after."""
    idle, taken = stretched([1] * 12), []
    for level in (*idle, *levels, *idle):
        drive(dut, rx=level)
        await step(dut)
        if dut.rx_valid_o.value:
            taken.append(int(dut.rx_byte_o.value))
    return bytes(taken)


@cocotb.test()
@cocotb.parametrize(speed=[0.96, 1, 1.04])
async def uart_follows_a_sender_whose_rate_is_off(dut, speed):
    data = b"\x00\xff\x55\xaa" + (await start(dut, rx=1, tx_valid=0)).randbytes(4)
    bits = [bit for byte in data for bit in frame_bits(byte)]
    assert await received(dut, stretched(bits, BIT_CYCLES / speed)) == data


@cocotb.test()
async def uart_drops_a_byte_without_its_stop_bit(dut):
    await start(dut, rx=1, tx_valid=0)
    bits = [*frame_bits(0x12, stop=0), 1, *frame_bits(0x34)]
    assert await received(dut, stretched(bits)) == b"\x34"


@cocotb.test()
@cocotb.parametrize(bits=[12, 15, 18])
async def uart_takes_no_byte_from_a_break(dut, bits):
    await start(dut, rx=1, tx_valid=0)
    assert await received(dut, stretched([0] * bits + [1] + frame_bits(0x56))) == b"\x56"


@cocotb.test()
async def uart_ignores_a_glitch_of_under_half_a_bit(dut):
    await start(dut, rx=1, tx_valid=0)
    assert await received(dut, [0] * (BIT_CYCLES // 2 - 1)) == b""


@cocotb.test()
async def uart_sends_back_to_back_with_bits_of_equal_length(dut):
    await start(dut, rx=1, tx_valid=0)
    assert await watch(dut, dut.tx_o, 3) == [1, 1, 1]
    data, levels = b"\x01\xfe\xa5", []
    for byte in data:
        assert dut.tx_ready_o.value
        drive(dut, tx_valid=1, tx_byte=byte)
        levels += await watch(dut, dut.tx_o, 10 * BIT_CYCLES)
    assert levels == stretched([bit for byte in data for bit in frame_bits(byte)])


async def mdio_access(dut, answer="", **command):
    """Return what the PHY sees at each rise of MDC, with z where the line is free."""
    drive(dut, start=1, **command)
    await step(dut)
    drive(dut, start=0)
    seen, clock = "", [0]
    while dut.busy_o.value:
        clock.append(int(dut.mdc_o.value))
        if clock[-2:] == [0, 1]:
            seen += str(dut.mdio_o.value) if dut.mdio_drive_o.value else "z"
            drive(dut, mdio=answer.ljust(70, "1")[len(seen)])
        await step(dut)
    half_periods = [len(list(run)) for _, run in groupby(clock)]
    assert min(half_periods) / MDIO_CLOCK_MHZ >= 0.2, "MDC is faster than 2.5 MHz"
    assert (dut.mdc_o.value, dut.mdio_drive_o.value) == (0, 0)
    return seen


@cocotb.test()
async def mdio_writes_a_clause_22_frame(dut):
    await start(dut, start=0, mdio=1)
    seen = await mdio_access(dut, write=1, phy=0b10011, index=0b01010, data=0xC3A5)
    assert seen == f"{PREAMBLE} 01 01 10011 01010 10 {0xC3A5:016b} z".replace(" ", "")


@cocotb.test()
async def mdio_frees_the_line_for_a_read_and_sees_whether_a_phy_answers(dut):
    await start(dut, start=0, mdio=1)
    request = f"{PREAMBLE} 01 10 00111 11100".replace(" ", "")
    answer = "1" * len(request) + f"10{0x5A3C:016b}"
    seen = await mdio_access(dut, answer, write=0, phy=0b00111, index=0b11100, data=0)
    assert seen == request + "z" * 19
    assert (dut.absent_o.value, dut.data_o.value) == (0, 0x5A3C)
    await mdio_access(dut)
    assert dut.absent_o.value
