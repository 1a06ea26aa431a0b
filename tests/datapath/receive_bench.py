"""cocotb tests of the parser, its checks, and the scattering of payloads."""

from pathlib import Path

import cocotb
from scapy.packet import Raw

from goldwire import wire
from goldwire.capture import read_frames
from tests.datapath.control import PAGE, SCATTER_WORD, Control, Source
from tests.datapath.packets import SEND_ONLY, WRITE_ONLY, Framing, Packet, Verdict, every_shape

HEADER_ROOM = 128
RECORDINGS = Path(__file__).parents[1] / "data" / "rxe"


def reject(control, name, frame, verdict, *, damaged=False):
    control.arrive(control.beats_of(frame, damaged=damaged), verdict, name)


def layouts(control, length=9):
    for framing in Framing:
        for has_vlan in (0, 1):
            fields = {"opcode": WRITE_ONLY, "framing": framing, "has_vlan": has_vlan}
            yield Packet.random(control.rng, length, **fields)


def flipped(frame, offset, bits):
    return frame[:offset] + bytes([frame[offset] ^ bits]) + frame[offset + 1 :]


@cocotb.test()
async def every_header_shape_is_parsed_and_its_payload_lands(dut):
    control = await Control.start(dut)
    packets = every_shape(control.rng)
    control.rng.shuffle(packets)
    for packet in packets:
        ethernet_padding = control.rng.randbytes(control.rng.choice([0, 0, 1, 2, 7, 70]))
        control.receive(packet, frame=packet.frame() + ethernet_padding)
    await control.finish()
    assert control.scattered.taken == [(0,)] * len(packets)


@cocotb.test()
async def the_payloads_of_frames_from_linux_land(dut):
    control = await Control.start(dut, pause=0.05)
    for name in ("rc_mixed_vlan_ipv4", "rc_mixed_ipv6_tclass_flowlabel", "rc_odd_lengths_pad"):
        for frame in read_frames(RECORDINGS / f"{name}.pcap"):
            payload = wire.decode(frame).packet.payload
            if len(payload) > control.max_mtu:
                reject(control, name, frame, Verdict.MALFORMED)
            else:
                control.receive(name, control.split(payload), frame=frame)
    await control.finish()
    assert control.expected_writes


@cocotb.test()
async def payloads_land_at_every_alignment(dut):
    control = await Control.start(dut)
    for length in (1, control.lanes - 1, control.lanes, control.lanes + 2):
        packet = Packet.random(control.rng, length, opcode=SEND_ONLY)
        frame = packet.frame()
        for lane in range(control.lanes):
            piece = control.place(packet.payload, offset=PAGE - control.lanes + lane)
            control.receive(packet, [piece], frame=frame)
    await control.finish()


@cocotb.test()
async def a_word_and_the_network_header_can_be_scattered_and_the_rest_discarded(dut):
    control = await Control.start(dut)
    for packet in layouts(control, length=50):
        header = packet.frame()[packet.network_offset :][: packet.network_size]
        pieces = [
            *control.split((3 * SCATTER_WORD)[:20], source=Source.WORD),
            *control.split(header, source=Source.NETWORK),
            *control.split(packet.payload[:30]),
        ]
        control.receive(packet, pieces)
    await control.finish()


@cocotb.test()
async def a_full_buffer_stalls_the_wire_and_loses_nothing(dut):
    control = await Control.start(dut)
    for length in (0, control.max_mtu):
        packet = Packet.random(control.rng, length, opcode=SEND_ONLY, framing=Framing.IPV4)
        frame = packet.frame()
        control.rx.pause = 1
        for _ in range(
            min(int(dut.RxFrames.value), int(dut.RxBufferBytes.value) // len(frame)) + 2
        ):
            control.receive(packet, frame=frame)
        await control.harness.until(lambda: not dut.s_axis_rx_tready.value, "a full buffer")
        await control.harness.cycles(20)
        assert control.wire.queue
        control.rx.pause = 0.3
        await control.finish()


@cocotb.test()
async def a_frame_cut_at_any_length_is_malformed(dut):
    control = await Control.start(dut, pause=0.05)
    for packet in layouts(control):
        frame = packet.frame()
        for length in range(1, len(frame)):
            reject(control, f"{length} bytes of {packet}", frame[:length], Verdict.MALFORMED)
        control.receive(packet)
    await control.finish()


@cocotb.test()
async def the_icrc_covers_all_but_the_variant_fields(dut):
    control = await Control.start(dut, pause=0.05)
    for packet in layouts(control):
        frame = packet.frame()
        udp_size = 0 if packet.fields["framing"] == Framing.GRH else 8
        bth = packet.network_offset + packet.network_size + udp_size
        for offset in (bth + 2, bth + 5, len(frame) - 5, len(frame) - 4, len(frame) - 1):
            reject(
                control, f"byte {offset} of {packet}", flipped(frame, offset, 1), Verdict.BAD_ICRC
            )
        icrc = frame[-4:]
        for name in ("traffic_class", "flow_label", "hop_limit", "fecn", "becn", "src_mac"):
            changed = Packet(packet.fields | {name: packet.fields[name] ^ 1}, packet.payload)
            control.receive(changed, frame=changed.frame(udp={"chksum": 0x1234})[:-4] + icrc)
    await control.finish()


def broken_frames(packet):
    """Frames that break one rule, or two to show which is checked first."""
    framing, start, frame = packet.fields["framing"], packet.network_offset, packet.frame
    other_type = flipped(frame(), start - 1, 0x06)
    yield "another EtherType", other_type, Verdict.NOT_RDMA
    yield "another EtherType, cut short", other_type[:start], Verdict.NOT_RDMA
    yield "two tags", frame()[:12] + 2 * b"\x81\x00\x00\x01" + frame()[12:], Verdict.NOT_RDMA
    yield "IP version", frame(network={"version": 5}), Verdict.MALFORMED
    yield "TVer", frame(bth={"version": 1}), Verdict.MALFORMED
    yield "TVer and ICRC", frame(bth={"version": 1})[:-4] + bytes(4), Verdict.MALFORMED
    empty = Packet(packet.fields, b"")
    yield "a pad and no payload", empty.frame(bth={"padcount": 1}), Verdict.MALFORMED
    yield "no room for the headers", empty.frame(bth={"opcode": 0x13}), Verdict.MALFORMED
    yield "not whole words", frame(bth={"payload": Raw(bytes(21))}), Verdict.MALFORMED
    length = "len" if framing == Framing.IPV4 else "plen"
    for claimed in (0, 0xFFFC):
        yield f"IP length {claimed}", frame(network={length: claimed}), Verdict.MALFORMED
    if framing == Framing.IPV4:
        yield "TCP", frame(network={"proto": 6}), Verdict.NOT_RDMA
        yield "options", frame(network={"options": [b"\1\1\1\1"]}), Verdict.NOT_RDMA
        yield "a first fragment", frame(network={"flags": "MF"}), Verdict.NOT_RDMA
        yield "a later fragment", frame(network={"frag": 1}), Verdict.NOT_RDMA
        yield "IPv4 checksum", flipped(frame(), start + 10, 0x80), Verdict.MALFORMED
    else:
        wrong = 17 if framing == Framing.GRH else 0x1B
        yield "next header", frame(network={"nh": wrong}), Verdict.NOT_RDMA
    if framing != Framing.GRH:
        yield "UDP port", frame(udp={"dport": 4789}), Verdict.NOT_RDMA
        yield "UDP port, cut short", frame(udp={"dport": 4789})[:-20], Verdict.NOT_RDMA
        yield "UDP length", frame(udp={"len": 28}), Verdict.MALFORMED


@cocotb.test()
async def each_broken_rule_gives_its_verdict(dut):
    control = await Control.start(dut, pause=0.05)
    for packet in layouts(control):
        for name, frame, verdict in broken_frames(packet):
            reject(control, f"{name} in {packet}", frame, verdict)
        reject(control, "marked by the MAC", packet.frame(), Verdict.MALFORMED, damaged=True)
        control.receive(packet, frame=packet.frame(network={"id": 0xBEEF, "flags": 0}))
    await control.finish()


@cocotb.test()
async def oversized_frames_are_malformed_and_never_hang(dut):
    control = await Control.start(dut, pause=0.05)
    largest = Packet.random(control.rng, control.max_mtu, opcode=WRITE_ONLY)
    longest = largest.frame().ljust(control.max_mtu + HEADER_ROOM, b"\xaa")
    too_much = Packet(largest.fields, bytes(control.max_mtu + 1))
    control.receive(largest, frame=longest)
    reject(control, "payload", too_much.frame(), Verdict.MALFORMED)
    reject(control, "one byte more", longest + b"\0", Verdict.MALFORMED)
    reject(
        control,
        "beyond the buffer",
        longest + bytes(int(dut.RxBufferBytes.value)),
        Verdict.MALFORMED,
    )
    control.receive(largest)
    await control.finish()


@cocotb.test()
async def holes_in_tkeep_are_malformed_and_an_empty_last_beat_is_not(dut):
    control = await Control.start(dut)
    packet = Packet.random(control.rng, 20, opcode=WRITE_ONLY, framing=Framing.IPV4)
    beats = list(control.beats_of(packet.frame().ljust(2 * HEADER_ROOM, b"\0")))
    for position in (0, len(beats) - 1):
        data, keep, *rest = beats[position]
        holed = [*beats[:position], (data, keep ^ 2, *rest), *beats[position + 1 :]]
        control.arrive(holed, Verdict.MALFORMED, f"a hole in beat {position}")
    control.arrive([(0, 0, True, False)], Verdict.MALFORMED, "no bytes")
    unended = [(data, keep, False, False) for data, keep, *_ in beats]
    control.arrive([*unended, (0, 0, True, False)], Verdict.GOOD, packet)
    await control.finish()


@cocotb.test()
async def a_write_error_is_reported_for_its_own_frame(dut):
    control = await Control.start(dut)
    packet = Packet.random(control.rng, 200, opcode=SEND_ONLY)
    for faulty in (0, None, 1, None):
        halves = [control.place(packet.payload[:100]), control.place(packet.payload[100:])]
        control.receive(packet, halves)
        if faulty is not None:
            control.memory.add_fault(*halves[faulty].range)
            control.expected_writes.remove(halves[faulty])
    await control.finish()
    assert control.scattered.taken == [(1,), (0,), (1,), (0,)]


@cocotb.test()
async def a_frame_is_reported_scattered_only_once_it_is_in_memory(dut):
    control = await Control.start(dut, latency=(50, 150))
    packet = Packet.random(control.rng, 100, opcode=SEND_ONLY)
    frames = [control.split(packet.payload) if number % 2 else [] for number in range(12)]

    def check_all_so_far(_error):
        for pieces in frames[: len(control.scattered.taken)]:
            assert all(control.memory.read(*piece.range) == piece.data for piece in pieces)

    control.scattered.on_item = check_all_so_far
    for pieces in frames:
        control.receive(packet, pieces)
    await control.finish()
    assert len(control.scattered.taken) == len(frames)
