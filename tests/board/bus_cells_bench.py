"""cocotb tests of the board's AXI4-Lite master and of its memory."""

import cocotb
from cocotb.triggers import ReadOnly

from goldwire.regs.board import SerialResult
from tests.board.cell_rig import ACCESS, Struct, drive, idle, start, step

REPLY = Struct(valid=1, result=2, data=32)
LITE_REQUEST = Struct(addr=19, wdata=32, awvalid=1, wvalid=1, arvalid=1)
LITE_RESPONSE = Struct(
    awready=1, wready=1, arready=1, bvalid=1, rvalid=1, bresp=2, rresp=2, rdata=32
)
REQUEST = Struct(
    awid=4,
    arid=4,
    awaddr=64,
    araddr=64,
    wdata=64,
    arlen=8,
    wstrb=8,
    **dict.fromkeys(["awvalid", "wvalid", "wlast", "bready", "arvalid", "rready"], 1),
)
RESPONSE = Struct(
    bid=4,
    rid=4,
    bresp=2,
    rresp=2,
    rdata=64,
    **dict.fromkeys(["awready", "wready", "bvalid", "arready", "rvalid", "rlast"], 1),
)
OKAY, SLAVE_ERROR, DECODE_ERROR = 0, 2, 3
PATIENCE_CYCLES = 1 << 16
MEMORY_BYTES = 4096


async def lite_cycle(dut, *, start=0, **response):
    """Return the channels on offer after one cycle, and the reply if there is one."""
    drive(dut, start=start, axil=LITE_RESPONSE.pack(**response))
    await step(dut)
    request, reply = LITE_REQUEST.unpack(dut.axil_o.value), REPLY.unpack(dut.reply_o.value)
    offers = " ".join(name for name in ("aw", "w", "ar") if request[f"{name}valid"])
    return offers, SerialResult(reply["result"]).name if reply["valid"] else None


@cocotb.test()
@cocotb.parametrize(first=["aw", "w"], bresp=[OKAY, SLAVE_ERROR, DECODE_ERROR])
async def axil_holds_each_channel_of_a_write_until_it_is_taken(dut, first, bresp):
    await start(dut, start=0, axil=0, access=ACCESS.pack(write=1, address=0x7_1234, data=99))
    second = "w" if first == "aw" else "aw"
    assert await lite_cycle(dut, bvalid=1) == ("", None)
    assert await lite_cycle(dut, start=1) == ("aw w", None)
    assert await lite_cycle(dut) == ("aw w", None)
    assert LITE_REQUEST.unpack(dut.axil_o.value).items() >= {("addr", 0x7_1234), ("wdata", 99)}
    assert await lite_cycle(dut, **{f"{first}ready": 1}) == (second, None)
    assert await lite_cycle(dut, **{f"{second}ready": 1}) == ("", None)
    result = "OK" if bresp == OKAY else "BAD_ADDRESS"
    assert await lite_cycle(dut, bvalid=1, bresp=bresp, rresp=bresp ^ SLAVE_ERROR) == ("", result)
    assert await lite_cycle(dut) == ("", None)


@cocotb.test()
@cocotb.parametrize(rresp=[OKAY, SLAVE_ERROR])
async def axil_reads(dut, rresp):
    await start(dut, start=0, axil=0, access=ACCESS.pack(address=8))
    assert await lite_cycle(dut, start=1) == ("ar", None)
    assert await lite_cycle(dut) == ("ar", None)
    assert await lite_cycle(dut, arready=1) == ("", None)
    outcome = await lite_cycle(dut, rvalid=1, rdata=77, rresp=rresp, bresp=rresp ^ SLAVE_ERROR)
    assert outcome == ("", "OK" if rresp == OKAY else "BAD_ADDRESS")
    assert REPLY.unpack(dut.reply_o.value)["data"] == 77


@cocotb.test()
async def axil_times_out_until_a_silent_slave_has_answered(dut):
    await start(dut, start=0, axil=0, access=ACCESS.pack(address=8))
    await lite_cycle(dut, start=1)
    await lite_cycle(dut, arready=1)
    await idle(dut, PATIENCE_CYCLES - 3)
    assert await lite_cycle(dut) == ("", None)
    assert await lite_cycle(dut) == ("", "TIMEOUT")
    assert await lite_cycle(dut, start=1) == ("", "TIMEOUT")
    assert await lite_cycle(dut, rvalid=1) == ("", None)
    assert await lite_cycle(dut, start=1) == ("ar", None)


class MemoryRig:
    """The core's side of the memory with random pauses, while the bridge cuts in at random."""

    def __init__(self, dut, random):
        self.dut, self.random = dut, random
        self.errors = 0
        #: The last word of the memory, which only the bridge uses.
        self._own_word = None

    async def cycle(self, **request):
        """Return the response that met this request at the clock's edge."""
        dut, random = self.dut, self.random
        cuts_in, word = random.random() < 0.2, random.getrandbits(32)
        writes = self._own_word is None or random.random() < 0.5
        access = ACCESS.pack(write=writes, address=MEMORY_BYTES - 4, data=word, keep=15)
        drive(dut, axi=REQUEST.pack(**request), start=cuts_in, access=access)
        await ReadOnly()
        response = RESPONSE.unpack(dut.axi_o.value)
        self.errors += int(dut.error_o.value)
        await step(dut)
        if cuts_in and writes:
            self._own_word = word
        elif cuts_in:
            assert dut.data_o.value == self._own_word
        return response

    async def offer(self, channel, **request):
        while self.random.random() < 0.3:
            await self.cycle()
        while not (await self.cycle(**request, **{f"{channel}valid": 1}))[f"{channel}ready"]:
            pass

    async def take(self, channel):
        """The next burst must wait until the last of this one's answers has been taken."""
        while True:
            is_ready = self.random.random() < 0.6
            response = await self.cycle(**{f"{channel}ready": is_ready})
            assert not response["awready" if channel == "b" else "arready"]
            if is_ready and response[f"{channel}valid"]:
                return response

    async def write(self, address, beats):
        burst_id = self.random.randrange(16)
        await self.offer("aw", awid=burst_id, awaddr=address)
        for number, (data, strobes) in enumerate(beats, start=1):
            await self.offer("w", wdata=data, wstrb=strobes, wlast=number == len(beats))
        response = await self.take("b")
        assert response["bid"] == burst_id
        return response["bresp"]

    async def read(self, address, count):
        burst_id = self.random.randrange(16)
        await self.offer("ar", arid=burst_id, araddr=address, arlen=count - 1)
        beats = [await self.take("r") for _ in range(count)]
        assert [each["rlast"] for each in beats] == [0] * (count - 1) + [1]
        assert {each["rid"] for each in beats} == {burst_id}
        return [each["rdata"] for each in beats], {each["rresp"] for each in beats}


@cocotb.test()
async def memory_serves_bursts_while_the_bridge_cuts_in(dut):
    rig = MemoryRig(dut, random := await start(dut, start=0, axi=0))
    rows = [random.getrandbits(64) for _ in range(32)]
    assert await rig.write(0, [(row, 0xFF) for row in rows]) == OKAY
    for _ in range(40):
        first, count = random.randrange(24), random.randint(1, 8)
        beats = [(random.getrandbits(64), random.getrandbits(8)) for _ in range(count)]
        assert await rig.write(8 * first, beats) == OKAY
        for row, (data, strobes) in enumerate(beats, start=first):
            mask = sum(0xFF << 8 * lane for lane in range(8) if strobes >> lane & 1)
            rows[row] = rows[row] & ~mask | data & mask
        assert await rig.read(8 * first, count) == (rows[first : first + count], {OKAY})
    assert rig.errors == 0


@cocotb.test()
@cocotb.parametrize(outside=[MEMORY_BYTES, 1 << 63])
async def memory_refuses_a_burst_outside_it_once_and_changes_nothing(dut, outside):
    rig = MemoryRig(dut, await start(dut, start=0, axi=0))
    await rig.write(0, [(1, 0xFF), (2, 0xFF)])
    for bursts in range(1, 6):
        assert await rig.write(outside, [(3, 0xFF), (4, 0xFF)]) == DECODE_ERROR
        assert rig.errors == 2 * bursts - 1
        assert (await rig.read(outside, 3))[1] == {DECODE_ERROR}
        assert rig.errors == 2 * bursts
    assert await rig.read(0, 2) == ([1, 2], {OKAY})
