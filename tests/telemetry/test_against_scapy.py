"""The codec and the scapy layers give the same bytes, lengths and checksums included."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import GRE, Dot1Q, Ether

from goldwire import telemetry
from goldwire.wire import Vlan
from goldwire_tb.ipt_layers import IptBlock, IptShim, block_of
from tests.telemetry.packets import MACS, ROUTE, V6, hops, samples, stack

examples = settings(max_examples=100, deadline=None, derandomize=True)
markers = st.integers(0, (1 << 64) - 1)
paths = st.lists(hops, max_size=4)


def travel(frame, path, **options):
    for hop in path:
        frame = telemetry.add_hop(frame, hop, **options)
    return frame


@examples
@given(samples(), paths, markers, st.integers(1, 5), st.integers(0, 256))
def test_probe(sample, path, marker, limit, keep):
    probe = telemetry.make_probe(sample.frame(), marker=marker, max_hops=limit, payload_bytes=keep)
    probe = travel(probe, path, marker=marker)

    recorded, is_over = path[:limit], len(path) > limit
    block = IptBlock(
        marker=marker,
        discard=1,
        hop_limit_exceeded=is_over,
        remaining=limit - len(recorded),
        hops=stack(recorded),
    )
    assert probe == sample.frame(block, keep)
    assert telemetry.read_block(probe, marker=marker) == telemetry.Block(
        marker=marker,
        is_probe=True,
        is_escape=False,
        hops=tuple(recorded),
        remaining_hops=limit - len(recorded),
        hop_limit_exceeded=is_over,
        mtu_exceeded=False,
    )
    assert [hop.node for hop in block_of(Ether(probe)).hops] == [h.node for h in recorded[::-1]]
    assert telemetry.restore(probe, marker=marker) == sample.frame(keep=keep)


@examples
@given(samples(), paths, st.integers(0, 200), st.binary(max_size=6))
def test_inline_packet_is_restored_byte_for_byte(sample, path, room, trailer):
    original = sample.frame() + trailer
    ip = sample.headers[IP] if IP in sample.headers else sample.headers[IPv6]
    mtu = len(ip) + len(sample.payload) + len(trailer) + 24 + room
    frame = travel(telemetry.insert_inline(original, mtu=mtu), path, mtu=mtu)

    recorded = path[: room // 40]
    block = IptBlock(
        mtu_exceeded=recorded != path, remaining=8 - len(recorded), hops=stack(recorded)
    )
    assert frame == sample.frame(block) + trailer
    assert telemetry.restore(frame) == original


@examples
@given(samples(), paths, st.booleans(), st.booleans(), st.integers(0, 1 << 33))
def test_report(sample, path, is_probe, is_ipv6, sequence):
    begin = telemetry.make_probe if is_probe else telemetry.insert_inline
    route, outer = ROUTE, Ether(**MACS) / IP(src=ROUTE.src_ip, dst=ROUTE.dst_ip, id=0, flags="DF")
    if is_ipv6:
        route = replace(ROUTE, src_ip=V6["src"], dst_ip=V6["dst"], vlan=Vlan(7), dscp=10, ttl=9)
        outer = Ether(**MACS) / Dot1Q(vlan=7) / IPv6(**V6, tc=40, hlim=9)
    frame = travel(begin(sample.frame()), path)
    report = telemetry.wrap_report(frame, route, node=12, sequence=sequence)

    probe = sample.frame(IptBlock(discard=is_probe, remaining=8 - len(path), hops=stack(path)), 96)
    shim = IptShim(node=12, sequence=sequence & 0xFFFF_FFFF)
    assert report == bytes(outer / GRE() / shim / probe)
    assert [hop.node for hop in block_of(Ether(report)).hops] == [h.node for h in path[::-1]]
    assert telemetry.parse_report(report) == telemetry.Report(
        node=12, sequence=shim.sequence, block=telemetry.read_block(frame), probe=probe
    )
