"""The MAC, the PHY's management, ARP, ping and the generator, at the RGMII pins."""

from itertools import pairwise
from random import Random

import pytest
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import ARP, Ether

from goldwire.board import Board
from goldwire_tb.board.peer import PEER_ADDRESS, PEER_MAC, ModelPeer
from goldwire_tb.board.phy import PHY_ADDRESS, PHY_ID, Damage
from tests.board.command import (
    BOARD_ADDRESS,
    BOARD_MAC,
    PATIENCE_S,
    counters_in,
    finish,
    run,
    start,
)

pytestmark = pytest.mark.rtl
CORE = "bare"

LINK_LED, TRAFFIC_LED, FAULT_LED = 0b0010, 0b0100, 0b1000
GENERATE = ["generate", PEER_ADDRESS, "--mac", PEER_MAC]


def arp(target=BOARD_ADDRESS, op=1):
    asking = ARP(op=op, hwsrc=PEER_MAC, psrc=PEER_ADDRESS, pdst=target)
    return bytes(Ether(dst="ff:ff:ff:ff:ff:ff", src=PEER_MAC) / asking)


def ping(payload=b"", *, mac=BOARD_MAC, icmp=None, **ip):
    header = IP(**{"src": PEER_ADDRESS, "dst": BOARD_ADDRESS, **ip})
    return bytes(Ether(dst=mac, src=PEER_MAC) / header / (icmp or ICMP(id=7)) / payload)


def pong(payload=b"", **icmp):
    header = IP(src=BOARD_ADDRESS, dst=PEER_ADDRESS)
    frame = Ether(dst=PEER_MAC, src=BOARD_MAC) / header / ICMP(**{"type": 0, "id": 7, **icmp})
    return bytes(frame / payload).ljust(60, b"\0")


def answers(simulated, frames):
    for frame in frames:
        simulated.send(frame)
    sent = simulated.settle()
    assert all(frame.is_well_formed for frame in sent)
    return [frame.data for frame in sent]


def counters(simulated):
    with Board(simulated.port, timeout_s=PATIENCE_S) as board:
        return {name: count for name, count in board.counters().items() if count}


def test_arp_is_answered_with_no_host_program(simulated):
    (answer,) = answers(simulated, [arp()])
    reply = ARP(op=2, hwsrc=BOARD_MAC, psrc=BOARD_ADDRESS, hwdst=PEER_MAC, pdst=PEER_ADDRESS)
    assert answer == bytes(Ether(dst=PEER_MAC, src=BOARD_MAC) / reply).ljust(60, b"\0")


def test_pings_of_every_alignment_are_answered_back_to_back(simulated):
    payloads = [Random(size).randbytes(size) for size in (0, *range(17, 35), 1472)]
    assert answers(simulated, map(ping, payloads)) == list(map(pong, payloads))
    assert counters(simulated) == dict.fromkeys(["rx_frames", "tx_frames", "ping_replies"], 20)


@pytest.mark.parametrize("identifier", [0, 1, 0x07FF, 0xF7FE, 0xF7FF, 0xF800, 0xFFFE])
def test_the_answers_checksum_is_right_where_it_carries(simulated, identifier):
    (answer,) = answers(simulated, [ping(icmp=ICMP(id=identifier))])
    words = [int.from_bytes(answer[at : at + 2]) for at in range(34, 42, 2)]
    assert words[0] == 0
    assert sum(words) > 0 and sum(words) % 0xFFFF == 0


def test_other_frames_go_to_the_core_unanswered(simulated):
    others = [
        arp("192.0.2.3"),
        arp(op=2),
        ping(dst="192.0.2.3"),
        ping(mac="02:47:57:00:00:02"),
        ping(flags="MF"),
        ping(frag=3),
        ping(proto=17),
        ping(options=[b"\x01\x01\x01\x00"]),
        ping(icmp=ICMP(type=0)),
        ping(bytes(8000), dst="192.0.2.3"),
    ]
    assert answers(simulated, others) == []
    assert counters(simulated) == {"rx_frames": len(others), "to_core": len(others)}


def test_bad_frames_are_dropped_and_counted_by_cause(simulated):
    for damage in Damage:
        simulated.send(ping(damage.name[:4].encode()), damage)
    too_long = [ping(bytes(2100)), ping(bytes(8200), dst="192.0.2.3")]
    assert answers(simulated, [*too_long, ping(b"last")]) == [
        pong(payload) for payload in (b"NONE", b"SHOR", b"last")
    ]
    assert counters(simulated) == {
        "rx_frames": 5,
        "rx_bad_fcs": 1,
        "rx_phy_errors": 2,
        "rx_runts": 1,
        "rx_overflows": 2,
        "tx_frames": 3,
        "ping_replies": 3,
    }
    assert simulated.leds()["red"] == FAULT_LED
    assert simulated.leds()["blue"] == TRAFFIC_LED


def test_a_new_address_replaces_the_old(simulated):
    run("address", "198.51.100.7", "--mac", "02:11:22:33:44:55", port=simulated.port)
    (answer,) = answers(simulated, [arp(), arp("198.51.100.7")])
    assert (Ether(answer).hwsrc, Ether(answer).psrc) == ("02:11:22:33:44:55", "198.51.100.7")


def test_status_shows_the_link_the_phy_and_the_counters(simulated):
    answers(simulated, [arp()])
    report = run("status", port=simulated.port)
    assert "up, 1000 Mb/s, full duplex\n" in report
    assert f"address {PHY_ADDRESS}, ID {PHY_ID:#010x}, link up, and the partner offers" in report
    assert counters_in(report)["arp_replies"] == 1
    assert (simulated.leds()["green"] & LINK_LED, simulated.leds()["red"]) == (LINK_LED, 0)


@pytest.mark.parametrize(
    ("mbps", "complaint", "red"),
    [(None, "the link is down", 0), (100, "100 Mb/s, full duplex, but the MAC needs", LINK_LED)],
)
def test_an_unusable_link_is_named(simulated, mbps, complaint, red):
    simulated.set_phy(mbps=mbps)
    assert complaint in run(*GENERATE, port=simulated.port, status=1)
    assert (simulated.leds()["green"] & LINK_LED, simulated.leds()["red"]) == (0, red)


def test_the_board_works_without_the_phys_clock_and_recovers_with_it(simulated):
    simulated.set_phy(clock_runs=False)
    simulated.press_reset()
    assert "the PHY gives no receive clock" in run(*GENERATE, port=simulated.port, status=1)
    assert counters(simulated) == {}
    simulated.set_phy()
    assert answers(simulated, [ping()]) == [pong()]


def test_a_phy_register_is_written_and_read(simulated):
    assert run("mdio", 20, "0xa55a", port=simulated.port) == "0xa55a\n"


@pytest.mark.parametrize(("size", "rate", "spacing_ns"), [(64, 1000, 672), (105, 250, 4000)])
def test_the_generator_keeps_its_rate(simulated, size, rate, spacing_ns):
    run(*GENERATE, "--count", 40, "--size", size, "--rate", rate, port=simulated.port)
    sent = simulated.settle()
    assert len(sent) == 40
    udp = IP(src=BOARD_ADDRESS, dst=PEER_ADDRESS, id=0, flags="DF") / UDP(
        sport=9, dport=9, chksum=0
    )
    expected = bytes(Ether(dst=PEER_MAC, src=BOARD_MAC) / udp / bytes(size - 46))
    assert {(frame.data, frame.is_well_formed) for frame in sent} == {(expected, True)}
    spacings = [later.start_ns - frame.start_ns for frame, later in pairwise(sent)]
    assert spacings == pytest.approx([spacing_ns] * 39, rel=0.003)


def test_the_generator_finds_its_host_by_arp(simulated):
    peer = ModelPeer(simulated)
    process = start("generate", PEER_ADDRESS, "--count", 2, port=simulated.port)
    peer.run_until(lambda: process.poll() is not None, PATIENCE_S * 10**9)
    assert f"2 frames of 64 bytes for {PEER_ADDRESS} at {PEER_MAC}" in finish(process)
    assert Ether(peer.frames[0])[ARP].hwsrc == BOARD_MAC


def test_a_host_that_ignores_arp_is_named(simulated):
    complaint = run("generate", "192.0.2.9", "--wait", 1e-6, port=simulated.port, status=1)
    assert f"192.0.2.9 does not answer ARP from {BOARD_ADDRESS}" in complaint


def test_selftest_passes_inside_and_through_the_phy_and_leaves_the_link_working(simulated):
    report = run("selftest", "--count", 30, "--size", 90, port=simulated.port)
    assert report.count("passed: internal loop") == report.count("passed: phy loop") == 2
    assert answers(simulated, [ping()]) == [pong()]


def test_selftest_fails_without_a_loopback_plug(simulated):
    options = ["--loop", "external", "--wait", 1e-5]
    complaint = run("selftest", *options, port=simulated.port, status=1)
    assert (
        "external loop: a frame of 60 bytes did not return: tx_frames +1, rx_frames +0" in complaint
    )
