"""Seeded damage: the reader may refuse a file, and nothing else may go wrong."""

import random
from contextlib import suppress

import pytest

from goldwire import wire
from goldwire.capture import CaptureReader
from goldwire.check import Checker, connections
from goldwire.check import checker as checker_module
from goldwire.check.exchange import Exchange
from goldwire.check.templates import Templates
from goldwire.errors import InputError
from tests.capture.formats import FORMATS
from tests.check.test_encapsulation import WRAPPERS, wrapped
from tests.check.traces import LEGAL, SECOND, altered, check, native, recording, renumbered

ROUNDS = 1000


def damaged(data, rng, reach):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        data[rng.randrange(min(reach, len(data)))] = rng.choice([0, 0xFF, rng.randrange(256)])
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.2 else data)


def test_damaged_files(tmp_path):
    rng = random.Random(1)
    files = [write(recording("rc_drop_atomic_ack_replay")) for write in FORMATS.values()]
    read_through = 0
    for _ in range(2 * ROUNDS):
        (tmp_path / "capture").write_bytes(damaged(rng.choice(files), rng, reach=1000))
        checker = Checker()
        with suppress(InputError):
            for record in CaptureReader(tmp_path / "capture"):
                checker.feed_record(record)
            checker.finish()
            read_through += 1
    assert ROUNDS // 2 < read_through < 2 * ROUNDS


def test_damaged_headers_in_every_framing():
    rng = random.Random(2)
    plain = recording("rc_drop_read_response_implied_nak")
    traces = [(wrapped(plain, wrap), 1) for wrap in WRAPPERS.values()]
    traces += [(recording("cm_rping_ipv6"), 1), (native(plain, wire.Framing.IB_GLOBAL), 247)]
    rules = set()
    for _ in range(ROUNDS):
        trace, link_type = rng.choice(traces)
        trace = [sent._replace(frame=damaged(sent.frame, rng, reach=130)) for sent in trace]
        snap_length = rng.choice([None, rng.randrange(160)])
        rules |= {one.rule for one in check(trace, link_type=link_type, snap_length=snap_length)}
    assert rules >= {"icrc", "vcrc", "length", "header-version", "ip-header", "snap-length"}


def scrambled(sent, rng):
    """Return a packet that is well formed, but may make no sense where it stands."""
    packet = sent.packet
    match rng.randrange(12):
        case 0:
            return sent.with_opcode(rng.choice(list(wire.Opcode)))
        case 1:
            step = rng.choice([-3, -1, 1, 2, 300, 1 << 23])
            return sent.with_packet(psn=wire.psn_add(packet.psn, step))
        case 2:
            return sent.with_packet(payload=bytes(rng.choice([0, 1, 256, 1024, 4096])))
        case 3:
            return sent.with_packet(dest_qp=rng.choice([17, 18, 19]))
        case 4 if packet.aeth:
            return sent.with_packet(aeth=wire.Aeth(rng.choice([0, 0x21, 0x60, 0x62]), 0))
        case 5 if packet.reth:
            length = rng.choice([0, 300, 1 << 31, 0xFFFFFFFF])
            return sent.with_packet(reth=packet.reth._replace(length=length))
        case 6:
            return sent.later(rng.choice([-20, 20]) * SECOND)
    return sent


def nonsense(rounds):
    """Yield traces of several scrambled connections that share QPNs and PSNs."""
    rng = random.Random(3)
    pool = [recording("cm_rping_ipv4")] * 9 + [
        renumbered(recording(name)[:30], qps=rng.choices([17, 18, 19], k=2), first_psn=0xFFFFFE)
        for name in LEGAL
    ]
    for _ in range(rounds):
        trace = [scrambled(sent, rng) for one in rng.sample(pool, 3) for sent in one]
        if rng.random() < 0.3:
            rng.shuffle(trace)
        yield trace


def test_the_short_cuts_change_no_finding(monkeypatch):
    def outcome(trace):
        checker = Checker()
        return sorted(check(trace, checker=checker)), checker.connection_lines()

    rng = random.Random(4)
    traces = [recording(name) for name in LEGAL]
    for trace in traces * 6:
        number = rng.randint(1, len(trace))
        traces.append(altered(trace, number, lambda sent: sent.flipped(rng.randrange(12, 58))))
    traces += nonsense(ROUNDS // 4)
    with_short_cuts = [outcome(trace) for trace in traces]
    monkeypatch.setattr(Templates, "match", lambda *_: None)
    monkeypatch.setattr(Exchange, "observe_ordinary", lambda *_: False)
    for trace, expected in zip(traces, with_short_cuts, strict=True):
        assert outcome(trace) == expected


@pytest.mark.parametrize("tidy_often", [False, True])
def test_nonsense_in_well_formed_packets(tidy_often, monkeypatch):
    if tidy_often:
        monkeypatch.setattr(checker_module, "_FRAMES_PER_TIDYING", 5)
        monkeypatch.setattr(connections, "_MAX_CONNECTIONS", 2)
        monkeypatch.setattr(connections, "_HISTORY_BUDGET", 0)
    rng, rules = random.Random(5), set()
    for trace in nonsense(ROUNDS // 2):
        checker = Checker()
        findings = check(trace, checker=checker, snap_length=rng.choice([None, None, 56, 64]))
        assert all(1 <= one.frame <= len(trace) for one in findings)
        assert checker.connection_lines()
        rules |= {one.rule for one in findings}
    assert len(rules) > 20
