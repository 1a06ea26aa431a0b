"""cocotb tests of the stream cells, the RAM and the arbiter."""

import cocotb
from cocotb.triggers import RisingEdge

from goldwire_tb.agents import Harness
from tests.common.ports import Receiver, Sender, work

CAPACITY = {"skid": 2, "stage": 1, "fifo2": 3, "fifo8": 9}
LATENCY = {"skid": 1, "stage": 1, "fifo2": 2, "fifo8": 2}
ITEMS = [(number,) for number in range(200)]
RAM_WORDS, REQUESTERS = 4, 5


async def start(dut):
    harness = Harness(dut, "pins")
    await harness.start()
    return harness


async def start_stream(dut, cell, *, gaps, backpressure):
    sender = Sender(dut, f"{cell}_in_valid", f"{cell}_in_ready", [f"{cell}_in_data"])
    receiver = Receiver(dut, f"{cell}_out_valid", f"{cell}_out_ready", [f"{cell}_out_data"])
    sender.pause, receiver.pause = gaps, backpressure
    sender.queue.extend(ITEMS)
    harness = await start(dut)
    work(dut.clk_i, [sender, receiver], harness.random("pauses"))
    return harness, sender, receiver


@cocotb.test()
@cocotb.parametrize(cell=list(CAPACITY), gaps=[0.1, 0.6], backpressure=[0.1, 0.6])
async def items_pass_once_and_in_order(dut, cell, gaps, backpressure):
    harness, sender, receiver = await start_stream(dut, cell, gaps=gaps, backpressure=backpressure)
    await harness.until(lambda: not sender.queue, "the items")
    await harness.cycles(100)
    assert receiver.taken == ITEMS


@cocotb.test()
@cocotb.parametrize(cell=list(CAPACITY))
async def a_blocked_cell_fills_to_its_capacity(dut, cell):
    harness, sender, _ = await start_stream(dut, cell, gaps=0, backpressure=1)
    await harness.cycles(20)
    assert len(ITEMS) - len(sender.queue) == CAPACITY[cell]


@cocotb.test()
@cocotb.parametrize(cell=list(CAPACITY))
async def a_free_cell_passes_an_item_every_cycle(dut, cell):
    harness, sender, receiver = await start_stream(dut, cell, gaps=0, backpressure=0)
    await harness.cycles(101)
    assert len(ITEMS) - len(sender.queue) == 100
    assert len(receiver.taken) == 100 - LATENCY[cell]


@cocotb.test()
async def a_read_holds_and_a_collision_is_forwarded_or_spoiled(dut):
    rng = (await start(dut)).random("accesses")
    words, plain, forwarded = {}, None, None
    for _ in range(500):
        write, read = rng.random() < 0.6, len(words) == RAM_WORDS and rng.random() < 0.6
        waddr, raddr, value = (
            rng.randrange(RAM_WORDS),
            rng.randrange(RAM_WORDS),
            rng.getrandbits(12),
        )
        dut.we_i.value, dut.waddr_i.value, dut.wdata_i.value = write, waddr, value
        dut.re_i.value, dut.raddr_i.value = read, raddr
        await RisingEdge(dut.clk_i)
        if plain is not None:
            assert (dut.plain_rdata.value, dut.forwarded_rdata.value) == (plain, forwarded)
        if read:
            collides = write and waddr == raddr
            plain, forwarded = (words[raddr] ^ 0xFFF, value) if collides else (words[raddr],) * 2
        if write:
            words[waddr] = value
    assert plain is not None


@cocotb.test()
async def the_arbiter_takes_turns_and_holds_a_grant_until_it_is_taken(dut):
    dut.req_i.value = 0
    rng = (await start(dut)).random("requests")
    waiting, first_in_line = set(), 0
    for _ in range(1000):
        waiting |= {number for number in range(REQUESTERS) if rng.random() < 0.1}
        dut.req_i.value = sum(1 << number for number in waiting)
        dut.ready_i.value = taken = rng.random() < 0.5
        await RisingEdge(dut.clk_i)
        if not waiting:
            assert (dut.valid_o.value, dut.grant_o.value) == (0, 0)
            continue
        winner = min(waiting, key=lambda number: (number - first_in_line) % REQUESTERS)
        assert (dut.valid_o.value, dut.grant_o.value, dut.index_o.value) == (1, 1 << winner, winner)
        first_in_line = winner + taken
        if taken:
            waiting.remove(winner)
