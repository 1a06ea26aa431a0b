"""cocotb tests of the queues and turns between the MAC and the core, which a line seldom fills."""

import zlib
from itertools import groupby
from random import Random

import cocotb
from cocotb.clock import Clock
from cocotb.handle import Immediate
from cocotb.triggers import Timer

from tests.board.cell_rig import beats_of, drive, frames_of, start, step, watch
from tests.common.ports import Receiver, Sender, work

FIFO_BYTES = 128
CROSSING_ITEMS = 16
LINK_QUEUE_BYTES = 8192
PREAMBLE = b"\x55" * 7 + b"\xd5"
VALID = 0b10  # and no error


def count_pulses(dut, signal):
    """Return a list that gains an entry in each cycle in which the signal is high."""
    pulses = []

    class Counter:
        def step(self, _random):
            if signal.value:
                pulses.append(1)

    work(dut.clk_i, [Counter()], None)
    return pulses


def frames_in(receiver):
    return frames_of(beat for (beat,) in receiver.taken)


class FifoRig:
    async def start(self, dut):
        self.dut = dut
        self.sender = Sender(dut, "in_valid_i", "in_ready_o", ["in_beat_i", "in_wanted_i"])
        self.receiver = Receiver(dut, "out_valid_o", "out_ready_i", ["out_beat_o"])
        self.random = await start(dut)
        work(dut.clk_i, [self.sender, self.receiver], self.random)
        self.drops = count_pulses(dut, dut.dropped_o)
        return self

    def send(self, length, *, wanted=True):
        frame = self.random.randbytes(length)
        beats = beats_of(frame)
        for number, beat in enumerate(beats, start=1):
            self.sender.send(beat, wanted if number == len(beats) else self.random.randrange(2))
        return frame

    async def drain(self):
        self.receiver.pause = 0.3
        while self.sender.queue:
            await step(self.dut)
        await step(self.dut, FIFO_BYTES)
        return frames_in(self.receiver)


@cocotb.test()
async def lossy_fifo_drops_whole_frames_that_find_no_room(dut):
    rig = await FifoRig().start(dut)
    rig.receiver.pause = 1
    first = rig.send(FIFO_BYTES // 2)
    rig.send(FIFO_BYTES, wanted=False)
    rig.send(FIFO_BYTES // 2 + 9)
    # The first beat has moved on to the output, which makes room for one more.
    fitting = rig.send(FIFO_BYTES // 2 + 8)
    rig.send(1)
    assert set(await watch(dut, dut.in_ready_o, FIFO_BYTES)) == {1}
    assert await rig.drain() == [first, fitting]
    assert len(rig.drops) == 2


@cocotb.test()
@cocotb.parametrize(gaps=[0, 0.5])
async def lossless_fifo_waits_and_drops_only_what_could_never_fit(dut, gaps):
    rig = await FifoRig().start(dut)
    rig.sender.pause = gaps
    lengths = [rig.random.choice([1, 8, 9, 70, FIFO_BYTES, FIFO_BYTES + 1, 300]) for _ in range(80)]
    wishes = [rig.random.random() < 0.8 for _ in lengths]
    frames = [rig.send(n, wanted=is_wanted) for n, is_wanted in zip(lengths, wishes, strict=True)]
    wanted = [frame for frame, is_wanted in zip(frames, wishes, strict=True) if is_wanted]
    fitting = [frame for frame in wanted if len(frame) <= FIFO_BYTES]
    assert await rig.drain() == fitting
    assert len(rig.drops) == len(wanted) - len(fitting)


@cocotb.test()
@cocotb.parametrize(out_period_ps=[1_300, 3_900, 11_100])
async def crossing_holds_16_items_and_loses_none(dut, out_period_ps):
    sender = Sender(dut, "in_valid_i", "in_ready_o", ["in_data_i"])
    receiver = Receiver(dut, "out_valid_o", "out_ready_i", ["out_data_o"])
    dut.in_rst_i.value = dut.out_rst_i.value = Immediate(1)
    Clock(dut.in_clk_i, 4_000, "ps").start()
    Clock(dut.out_clk_i, out_period_ps, "ps").start()
    await Timer(100, "ns")
    drive(dut, in_rst=0, out_rst=0)

    random = Random(cocotb.RANDOM_SEED)
    items = [(random.randrange(2),) for _ in range(200)]
    sender.queue.extend(items)
    receiver.pause = 1
    work(dut.in_clk_i, [sender], random)
    work(dut.out_clk_i, [receiver], random)
    await Timer(400, "ns")
    assert len(items) - len(sender.queue) == CROSSING_ITEMS
    sender.pause = receiver.pause = 0.3
    await Timer(8, "us")
    assert receiver.taken == items


@cocotb.test()
async def port_lets_senders_take_turns_and_never_mixes_their_frames(dut):
    senders = [
        Sender(dut, f"{name}_valid_i", f"{name}_ready_o", [f"{name}_beat_i"])
        for name in ("core_tx", "generated")
    ]
    link = Receiver(dut, "mac_tx_valid_o", "mac_tx_ready_i", ["mac_tx_beat_o"])
    random = await start(dut, mac_rx_valid=0, core_rx_ready=0)
    too_long = count_pulses(dut, dut.too_long_o)
    offered = [[random.randbytes(random.randint(60, 900)) for _ in range(12)] for _ in senders]
    for sender, frames in zip(senders, offered, strict=True):
        sender.pause = 0.3
        for frame in frames:
            sender.queue.extend((beat,) for beat in beats_of(frame))
    senders[0].queue.extend((beat,) for beat in beats_of(bytes(LINK_QUEUE_BYTES + 1)))
    link.pause = 1
    work(dut.clk_i, [*senders, link], random)

    await step(dut, LINK_QUEUE_BYTES // 4)
    assert any(sender.queue for sender in senders)
    link.pause = 0.1
    while any(sender.queue for sender in senders):
        await step(dut)
    await step(dut, 20)
    sent = frames_in(link)
    for frames in offered:
        assert [frame for frame in sent if frame in frames] == frames
        assert 4 <= sum(frame in frames for frame in sent[:12]) <= 8
    assert (len(sent), len(too_long)) == (24, 1)


@cocotb.test()
async def mac_tx_pads_short_frames_and_leaves_the_least_gap(dut):
    sender = Sender(dut, "valid_i", "ready_o", ["beat_i"])
    random = await start(dut)
    frames = [random.randbytes(length) for length in (1, 8, 14, 57, 59, 60, 61, 64, 65, 14)]
    sender.queue.extend((beat,) for frame in frames for beat in beats_of(frame))
    await step(dut, 4)
    work(dut.clk_i, [sender], random)

    pins = await watch(dut, dut.gmii_o, 100 * len(frames))
    runs = [(flags, bytes(pin & 0xFF for pin in run)) for flags, run in groupby(pins, flags_of)]
    padded = [frame.ljust(60, b"\0") for frame in frames]
    assert [run for run in runs if run[0]] == [
        (VALID, PREAMBLE + frame + zlib.crc32(frame).to_bytes(4, "little")) for frame in padded
    ]
    assert {len(gap) for flags, gap in runs[1:-1] if not flags} == {12}


def flags_of(gmii):
    return int(gmii) >> 8


@cocotb.test()
async def loopback_gives_a_beat_in_four_cycles_and_spares_the_phy(dut):
    sender = Sender(dut, "tx_valid_i", "tx_ready_o", ["tx_beat_i"])
    for clock in (dut.gmii_tx_clk_i, dut.gmii_rx_clk_i):
        Clock(clock, 2, "ns").start()
    random = await start(dut, loopback=1, gmii_rx=0)
    beats = beats_of(random.randbytes(100))
    sender.queue.extend((beat,) for beat in beats)
    work(dut.clk_i, [sender], random)

    arrivals = {}
    for cycle in range(100):
        await step(dut)
        assert not flags_of(dut.gmii_tx_o.value), "the PHY was sent something"
        if dut.rx_valid_o.value:
            arrivals[cycle] = int(dut.rx_arrival_o.value)
    assert list(arrivals.values()) == beats
    assert list(arrivals) == list(range(min(arrivals), max(arrivals) + 1, 4))
