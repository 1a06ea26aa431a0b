"""cocotb tests of the cycles that the datapath alone takes at 512 bits, with 200-cycle memory."""

import cocotb

from tests.datapath.control import FETCH_BYTES, PAGE, Control
from tests.datapath.packets import ACKNOWLEDGE, WRITE_MIDDLE, WRITE_ONLY, Framing, Packet

PLAIN_IPV4 = {"framing": Framing.IPV4, "has_vlan": 0}
SLOW_MEMORY = {"pause": 0, "latency": (200, 200)}


def cycles_each(control, name, cycles):
    """The mean distance between events, over the second half of them."""
    steady = cycles[len(cycles) // 2 :]
    mean = (steady[-1] - steady[0]) / (len(steady) - 1)
    control.dut._log.info(f"{name}: {mean:.2f} cycles each")
    return mean


def record_cycles(control, port):
    cycles = []
    port.on_item = lambda *_: cycles.append(control.harness.cycle)
    return cycles


def over_two_pages(control, payload):
    offset = 1001
    head, tail = payload[: PAGE - offset], payload[PAGE - offset :]
    return [control.place(head, offset=offset), control.place(tail, offset=0)]


@cocotb.test()
async def long_packets_over_scattered_pages_pass_both_ways_at_60_bytes_a_cycle(dut):
    control = await Control.start(dut, **SLOW_MEMORY)
    packet = Packet.random(control.rng, PAGE, opcode=WRITE_MIDDLE, **PLAIN_IPV4)
    frame, received = packet.frame(), record_cycles(control, control.scattered)
    for _ in range(40):
        control.receive(packet, over_two_pages(control, packet.payload), frame=frame)
        control.transmit(packet, over_two_pages(control, packet.payload), frame=frame)
    await control.finish()
    sent = [frame.cycle for frame in control.frames_sent]
    assert PAGE / cycles_each(control, "4,096 bytes sent", sent) >= 60
    assert PAGE / cycles_each(control, "4,096 bytes received", received) >= 60


@cocotb.test()
async def small_writes_are_sent_every_three_cycles_beside_their_wqe_fetches(dut):
    control = await Control.start(dut, **SLOW_MEMORY)
    packet = Packet.random(control.rng, 8, opcode=WRITE_ONLY, **PLAIN_IPV4)
    frame = packet.frame()
    for _ in range(400):
        wqe = control.place(bytes(FETCH_BYTES), offset=0)
        control.fetch.send(wqe.range.packed)
        control.transmit(packet, [control.place(packet.payload, offset=64)], frame=frame)
    await control.finish()
    assert (
        cycles_each(control, "8 bytes sent", [frame.cycle for frame in control.frames_sent]) < 3.5
    )


@cocotb.test()
async def small_writes_are_received_and_acknowledged_every_two_cycles(dut):
    control = await Control.start(dut, **SLOW_MEMORY)
    packet = Packet.random(control.rng, 8, opcode=WRITE_ONLY, **PLAIN_IPV4)
    ack = Packet.random(control.rng, 0, opcode=ACKNOWLEDGE, **PLAIN_IPV4)
    frame, ack_frame = packet.frame(), ack.frame()
    received = record_cycles(control, control.scattered)
    for _ in range(600):
        control.receive(packet, [control.place(packet.payload, offset=8)], frame=frame)
        control.transmit(ack, [], frame=ack_frame)
    await control.finish()
    assert cycles_each(control, "8 bytes received", received) == 2
    assert cycles_each(control, "ACKs", [frame.cycle for frame in control.frames_sent]) == 2
