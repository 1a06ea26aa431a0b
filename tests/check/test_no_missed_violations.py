"""Every frame of every recording that can be broken in a provable way is broken, and found."""

import pytest

from goldwire.wire import PATH_MTUS, Operation, Service
from tests.check.traces import LEGAL, altered, places, recording, violations

NAMES = [name for name in LEGAL if not name.startswith(("scapy_bad", "scapy_nak", "rc_long"))]


def original_of(sent, earlier):
    def identity(each):
        return each.is_from_a, each.packet.dest_qp, each.packet.opcode, each.packet.psn

    return next((each for each in earlier if identity(each) == identity(sent)), None)


def resized(sent, change):
    return sent.with_packet(payload=bytes(len(sent.packet.payload) + change))


def wrong_icrc(sent, earlier):
    return sent.flipped(-2)


def short_full_packet(sent, earlier):
    return resized(sent, -4) if not sent.info.ends else None


def halved_middle_packet(sent, earlier):
    size = len(sent.packet.payload)
    is_middle = not (sent.info.starts or sent.info.ends)
    is_new = not original_of(sent, earlier)
    return resized(sent, -size // 2) if is_middle and is_new and size > min(PATH_MTUS) else None


def short_end_of(operation):
    def alter(sent, earlier):
        applies = sent.info.operation is operation and sent.info.ends
        is_first_try = operation is Operation.READ_RESPONSE or not original_of(sent, earlier)
        return (
            resized(sent, -1) if applies and is_first_try and len(sent.packet.payload) > 1 else None
        )

    return alter


def other_operation_inside_message(sent, earlier):
    info = sent.info
    if info.starts or info.ends or info.is_response or original_of(sent, earlier):
        return None
    send_middle, write_middle = info.service | 0x01, info.service | 0x07
    return sent.with_opcode(write_middle if info.opcode == send_middle else send_middle)


def start_left_out(sent, earlier):
    info, packet = sent.info, sent.packet
    before = [
        each for each in earlier if each.is_from_a == sent.is_from_a and not each.info.is_response
    ]
    if info.ends or not info.starts or info.is_response or not before:
        return None
    return None if original_of(sent, earlier) else sent.with_opcode(packet.opcode + 1)


def other_resend(sent, earlier):
    packet = sent.packet
    if sent.info.service is not Service.RC or sent.info.is_response:
        return None
    if not original_of(sent, earlier):
        return None
    if packet.atomic_eth:
        return sent.with_packet(atomic_eth=packet.atomic_eth._replace(swap_or_add=99))
    if sent.info.operation is Operation.READ:
        return sent.with_packet(reth=packet.reth._replace(address=packet.reth.address + 8))
    return sent.with_packet(payload=bytes(len(packet.payload)))


def lower_msn(sent, earlier):
    aeth = sent.packet.aeth
    same_way = [each for each in earlier if each.is_from_a == sent.is_from_a and each.packet.aeth]
    if not aeth or not same_way or any(each.packet.psn == sent.packet.psn for each in same_way):
        return None
    msn = same_way[-1].packet.aeth.msn
    return sent.with_packet(aeth=aeth._replace(msn=msn - 1)) if msn else None


@pytest.mark.parametrize(
    ("rule", "alter"),
    [
        ("icrc", wrong_icrc),
        ("path-mtu", short_full_packet),
        ("path-mtu", halved_middle_packet),
        ("dma-length", short_end_of(Operation.WRITE)),
        ("read-response", short_end_of(Operation.READ_RESPONSE)),
        ("opcode-order", other_operation_inside_message),
        ("opcode-order", start_left_out),
        ("resend-differs", other_resend),
        ("msn-backwards", lower_msn),
    ],
)
def test_broken_frame_is_found_wherever_it_stands(rule, alter):
    tried, missed = 0, []
    for name in NAMES:
        trace = recording(name)
        for number, sent in enumerate(trace, 1):
            if broken := alter(sent, trace[: number - 1]):
                tried += 1
                found = violations(altered(trace, number, lambda _, broken=broken: broken))
                if (rule, number) not in places(found):
                    missed.append((name, number, places(found)))
    assert tried > 30
    assert not missed
