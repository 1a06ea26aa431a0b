"""Messages of every class of length, at every class of alignment, in all four directions."""

import pytest

from goldwire.wire import packet_count
from tests.hca.packets import (
    ack,
    far,
    packet,
    pattern,
    read,
    read_request,
    read_response,
    reth,
    write,
)
from tests.hca.rig import on_both

MTU = 256
PAGE = 4096
LENGTHS = [2, 37, 150, MTU, MTU + 3, 2 * MTU, 2 * MTU + 70]
OFFSETS = [64, 72, 1, 10, 19, 28, 37, 46, 63, PAGE - 1]
CASES = [(0, 0), *((length, offset) for length in LENGTHS for offset in OFFSETS)]
# Opcodes by whether a packet starts and ends its message.
WRITES = {(True, False): 0x06, (False, False): 0x07, (False, True): 0x08, (True, True): 0x0A}
RESPONSES = {(True, False): 0x0D, (False, False): 0x0E, (False, True): 0x0F, (True, True): 0x10}
BLANK = b"\xff" * 2 * PAGE

pytestmark = on_both


def pieces(data, opcodes, first_psn):
    count = packet_count(len(data), MTU)
    return [
        (opcodes[index == 0, index == count - 1], first_psn + index, data[index * MTU :][:MTU])
        for index in range(count)
    ]


def write_packets(data, first_psn, target):
    return [
        packet(
            opcode,
            psn,
            payload,
            reth=target if psn == first_psn else None,
            ack_request=opcode in (0x08, 0x0A) or psn % 16 == 15,
        )
        for opcode, psn, payload in pieces(data, WRITES, first_psn)
    ]


def responses(data, first_psn, msn=0):
    return [read_response(*piece, msn) for piece in pieces(data, RESPONSES, first_psn)]


def expect_only(region, data, offset):
    assert region.read() == BLANK[:offset] + data + BLANK[offset + len(data) :]
    region.write(BLANK[: len(data)], offset)


@pytest.fixture
def blank(rig):
    return rig.region(BLANK, addr=0x10_0000)


@pytest.fixture
def filled(rig):
    return rig.region(pattern(2 * PAGE), addr=0x10_0000)


def test_a_peers_write_changes_its_bytes_and_no_others(rig, blank):
    rc, psn = rig.connect(), 100
    for msn, (length, offset) in enumerate(CASES, 1):
        packets = write_packets(pattern(length), psn, reth(blank, length, offset))
        psn += len(packets)
        rc.inject_burst(*packets)
        last = rc.sent()[-1]
        assert (last.psn, last.aeth) == (psn - 1, (0x1F, msn))
        expect_only(blank, pattern(length), offset)


def test_a_peers_read_gets_the_bytes_it_names(rig, filled):
    rc, psn = rig.connect(), 100
    for msn, (length, offset) in enumerate(CASES, 1):
        rc.inject(read_request(psn, filled, length, offset))
        expected = responses(pattern(length, offset), psn, msn)
        rc.expect(*expected)
        psn += len(expected)


def test_a_write_sends_the_bytes_of_its_entry(rig, filled):
    rc, psn = rig.connect(), 500
    for length, offset in CASES:
        rc.post(write(1, filled.sge(length, offset)))
        expected = write_packets(pattern(length, offset), psn, far(length))
        rc.expect(*expected)
        psn += len(expected)
        rc.inject(ack(psn - 1))
        rc.expect_completions((1, "SUCCESS"))


def test_a_read_fills_its_entry_and_nothing_else(rig, blank):
    rc, psn = rig.connect(), 500
    for length, offset in CASES:
        rc.post(read(1, blank.sge(length, offset)))
        rc.expect_psns(psn)
        answer = responses(pattern(length), psn)
        rc.inject_burst(*answer)
        psn += len(answer)
        rc.expect_completions((1, "SUCCESS"))
        expect_only(blank, pattern(length), offset)
