"""cocotb tests of the gathering of payloads, the deparser, and records."""

import cocotb

from goldwire_tb.agents import Stalls
from tests.datapath.control import FETCH_BYTES, PAGE, STORE_BYTES, Control
from tests.datapath.packets import ACKNOWLEDGE, SEND_ONLY, Framing, Packet, every_shape

MAX_GATHER_PIECES = 32


def fetch(control, piece):
    control.memory.write(piece.address, piece.data)
    control.fetch.send(piece.range.packed)


def fetched_ranges(control):
    """The records of each fetch, joined, and whether each of them had an error."""
    data, errors = b"", []
    for record, last, error in control.fetched.taken:
        data += record.to_bytes(FETCH_BYTES, "little")
        errors.append(error)
        if last:
            yield data, errors
            data, errors = b"", []


def assert_fetched(control, pieces):
    for piece, (data, errors) in zip(pieces, fetched_ranges(control), strict=True):
        assert data.startswith(piece.data), piece.range
        assert errors == [0] * -(-len(piece.data) // FETCH_BYTES)


@cocotb.test()
async def every_header_shape_is_built_as_scapy_builds_it(dut):
    control = await Control.start(dut)
    packets = every_shape(control.rng)
    control.rng.shuffle(packets)
    for packet in packets:
        control.transmit(packet)
    await control.finish()
    assert control.gathered.taken == [(0,)] * len(packets)


@cocotb.test()
async def the_pad_and_icrc_follow_a_payload_of_any_length(dut):
    control = await Control.start(dut)
    for length in range(control.lanes + 5):
        packet = Packet.random(
            control.rng, length, opcode=SEND_ONLY, framing=Framing.IPV4, has_vlan=0
        )
        control.transmit(packet, [control.place(packet.payload, offset=PAGE - length // 2 - 1)])
    await control.finish()


@cocotb.test()
async def the_ipv4_checksum_folds_every_carry(dut):
    control = await Control.start(dut)
    ones = {"src_gid": 2**128 - 1, "traffic_class": 0xFF, "hop_limit": 0xFF}
    # These addresses take the sum through 0xFFFF, where folding one carry in makes another.
    for low in range(0x7AB0, 0x7AC8):
        fields = {"opcode": ACKNOWLEDGE, "framing": Framing.IPV4, "dst_gid": 0xFFFF_0000 | low}
        control.transmit(Packet.random(control.rng, 0, **fields, **ones), [])
    await control.finish()
    checksums = {frame.data[-38:-36] for frame in control.frames_sent}
    assert {b"\x00\x00", b"\xff\xfe"} <= checksums


@cocotb.test()
async def discards_and_packets_without_payload_leave_the_rest_in_order(dut):
    control = await Control.start(dut)
    for _ in range(20):
        packet = Packet.random(control.rng, control.rng.choice([0, 1, 130]), opcode=SEND_ONLY)
        control.transmit(packet, discard=control.rng.random() < 0.5)
        if control.rng.random() < 0.5:
            control.transmit(Packet.random(control.rng, 0, opcode=ACKNOWLEDGE), [])
    await control.finish()


@cocotb.test()
async def a_stalled_link_fills_the_buffer_and_fetches_still_pass(dut):
    control = await Control.start(dut, pause=0.05)
    control.sink.stalls = Stalls(1)
    packet = Packet.random(control.rng, control.max_mtu, opcode=SEND_ONLY)
    size = control.max_mtu // MAX_GATHER_PIECES
    for _ in range(int(dut.TxBufferBytes.value) // control.max_mtu + 1):
        starts = range(0, control.max_mtu, size)
        control.transmit(packet, [control.place(packet.payload[at : at + size]) for at in starts])
    await control.harness.cycles(3 * int(dut.TxBufferBytes.value) // control.lanes)
    assert control.gather.queue
    record = control.place(control.rng.randbytes(FETCH_BYTES))
    fetch(control, record)
    await control.harness.until(lambda: control.fetched.taken, "the record", within=200)
    control.sink.stalls = Stalls()
    await control.finish()
    assert_fetched(control, [record])


@cocotb.test()
async def a_payload_that_failed_to_read_never_gets_a_good_icrc(dut):
    control = await Control.start(dut)
    packet = Packet.random(control.rng, 101, opcode=SEND_ONLY)
    for faulty in (0, 1):
        halves = [control.place(packet.payload[:50]), control.place(packet.payload[50:])]
        control.memory.add_fault(*halves[faulty].range)
        control.transmit(packet, halves)
        control.transmit(packet)
    await control.harness.until(lambda: len(control.frames_sent) == 4, "the frames")
    assert control.gathered.taken == [(1,), (0,), (1,), (0,)]
    for frame in control.frames_sent[::2]:
        as_read = Packet(packet.fields, frame.data[-108:-7]).frame()
        assert frame.data == as_read[:-4] + bytes(byte ^ 0xFF for byte in as_read[-4:])
    assert [frame.data for frame in control.frames_sent[1::2]] == [packet.frame()] * 2


@cocotb.test()
async def records_are_fetched_and_stored_at_any_alignment_among_payloads(dut):
    control = await Control.start(dut)
    packet = Packet.random(control.rng, 150, opcode=SEND_ONLY)
    frame, wanted = packet.frame(), []
    for number in range(2 * STORE_BYTES):
        length = control.rng.choice([1, 8, FETCH_BYTES - 1, FETCH_BYTES, 2 * FETCH_BYTES + 1])
        wanted.append(control.place(control.rng.randbytes(length)))
        fetch(control, wanted[-1])
        record = control.place(control.rng.randbytes(number % STORE_BYTES + 1))
        control.store_record(record)
        control.expected_writes.append(record)
        if number % 4 == 0:
            control.receive(packet, frame=frame)
            control.transmit(packet, frame=frame)
    wanted.append(control.place(control.rng.randbytes(2 * PAGE + 1)))
    fetch(control, wanted[-1])
    await control.finish()
    assert_fetched(control, wanted)
    assert control.stored.taken == [(0,)] * 2 * STORE_BYTES


@cocotb.test()
async def record_errors_stay_with_their_own_range(dut):
    control = await Control.start(dut)
    bad, good = (control.place(bytes(3 * FETCH_BYTES), offset=PAGE - FETCH_BYTES) for _ in range(2))
    control.memory.add_fault(bad.address + FETCH_BYTES, 1)
    fetch(control, bad)
    fetch(control, good)
    records = [control.place(b"record", offset=0) for _ in range(2)]
    control.memory.add_fault(*records[0].range)
    control.expected_writes.append(records[1])
    for record in records:
        control.store_record(record)
    await control.finish()
    assert [errors for _, errors in fetched_ranges(control)] == [[0, 1, 1], [0, 0, 0]]
    assert control.stored.taken == [(1,), (0,)]
