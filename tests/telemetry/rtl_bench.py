"""cocotb tests of the telemetry blocks."""

from dataclasses import replace
from ipaddress import ip_address
from itertools import cycle

import cocotb
from cocotb.triggers import ClockCycles

from goldwire import telemetry
from goldwire.flow import Settings, Tunnel, TunnelType
from goldwire.flow.parser import parse
from goldwire.flow.tunnels import encapsulate
from goldwire.switch import Domain
from goldwire.switch.utilisation import WINDOW_NS, Utilisation
from goldwire.wire import Vlan
from goldwire_tb.agents import Stalls
from goldwire_tb.launcher import RunContext
from goldwire_tb.switch.ipt_traffic import IptTraffic
from tests.common.structs import packed
from tests.telemetry.packets import HOP, ROUTE, roce, udp, vxlan
from tests.telemetry.rtl_rig import (
    PORTS,
    Rig,
    domain_word,
    egress,
    ingress,
    to_port,
    transit,
)

DOMAINS = {
    "default": Domain(),
    "least": Domain(marker=0x0123_4567_89AB_CDEF, max_hops=1, payload_bytes=0),
    "most": Domain(max_hops=25, payload_bytes=255),
}
EVERY_CASE = [
    "malformed",
    "cut",
    "sampled",
    "skipped",
    "follows",
    "attached",
    "E",
    "M",
    "refusal 2",
]


def random_pipeline(random):
    """Drops, mirrors, edits, encapsulates and decapsulates."""

    def edited(frame):
        match random.choices(["same", "mac", "end", "tag", "in", "out"], [8, 2, 1, 1, 1, 3])[0]:
            case "mac":
                return bytes([frame[0] ^ 4]) + frame[1:]
            case "end":
                return random.choice([frame[:-1] + bytes([frame[-1] ^ 1]), frame + bytes(1)])
            case "tag":
                return frame[:12] + bytes.fromhex("81000005") + frame[12:]
            case "in":
                return vxlan(frame).frame()
            case "out":
                return unwrapped(frame)
        return frame

    def copies(frame):
        count = random.choices(range(4), weights=[8, 75, 12, 5])[0] if len(frame) >= 14 else 0
        marks = [None, None, None, None, 7, 8, 9]
        return [
            to_port(random.choice([0, 1, 1, 2, 3]), edited(frame), random.choice(marks))
            for _ in range(count)
        ]

    return copies


@cocotb.test()
@cocotb.parametrize(domain=list(DOMAINS))
async def random_frames_come_out_as_the_model_makes_them(dut, domain):
    inline = domain != "least"
    rig = Rig(
        dut,
        DOMAINS[domain],
        None,
        ports=[transit(), transit(), ingress(inline=not inline), egress()],
        marks={7: ingress(ratio=2, inline=inline), 8: egress() if inline else transit()},
        mtus={0: 200},
    )
    random = rig.harness.random("traffic")
    rig.pipeline = random_pipeline(random)
    await rig.harness.start()
    traffic = IptTraffic(random, DOMAINS[domain])
    for _ in range(RunContext.current().settings["rounds"]):
        for agent in (rig.rx, rig.bare, rig.copies, rig.out):
            agent.stalls = random.choice([Stalls(), Stalls(), Stalls(0.3, 3), Stalls(0.005, 600)])
        for frame in traffic.frames(150):
            for port in (random.randrange(2), random.randrange(PORTS)):
                rig.send(port, frame, error=random.random() < 0.01)
        await rig.finish()
    assert all(rig.seen[case] for case in EVERY_CASE), rig.seen


def forwarding(dut, ports, *, to=1, domain=DOMAINS["default"], **options):
    return Rig(dut, domain, lambda frame: [to_port(to, frame)], ports=ports, **options)


def unwrapped(frame):
    inner = parse(frame, Settings()).inner
    return frame[inner.start : inner.end] if inner else frame


def traced(frame, *, inline, hops=1):
    frame = (telemetry.insert_inline if inline else telemetry.make_probe)(frame)
    for _ in range(hops):
        frame = telemetry.add_hop(frame, HOP)
    return frame


@cocotb.test()
async def without_a_domain_every_frame_is_plain_data(dut):
    rig = forwarding(dut, [transit(), transit(), ingress(), egress()], domain=None)
    await rig.harness.start()
    probe = traced(udp().frame(), inline=False)
    for port in range(PORTS):
        rig.send(port, probe)
    await rig.finish()
    assert [entry.data for entry in rig.entries] == PORTS * [probe]


@cocotb.test()
@cocotb.parametrize(inline=[False, True])
async def each_length_meets_the_mtu_as_in_the_model(dut, inline):
    ports = [transit(), transit(), ingress(inline=inline), egress()]
    rig = forwarding(dut, ports, mtus={1: 140})
    await rig.harness.start()
    marker = telemetry.DEFAULT_MARKER.to_bytes(8)
    for size in range(110):
        frame = udp(bytes(range(size))).frame()
        rig.send(2, frame)
        rig.send(0, traced(frame, inline=inline))
        rig.send(3, udp(marker + bytes(size)).frame())
    await rig.finish()
    assert all(rig.seen[case] for case in ["M", "skipped", "is_report", "refusal 2"]), rig.seen


@cocotb.test()
@cocotb.parametrize(kind=[TunnelType.VXLAN, TunnelType.GENEVE, TunnelType.STT])
async def a_traced_tunnel_and_its_near_misses_fare_as_in_the_model(dut, kind):
    rig = forwarding(dut, [transit(), transit(), ingress(inline=True), egress()])
    rig.pipeline = lambda frame: [to_port(1, frame), to_port(1, unwrapped(frame))]
    await rig.harness.start()
    random = rig.harness.random("near misses")
    # STT knows its own length, so only an inner packet that is short already can be seen as cut.
    inner = udp(bytes(300)).frame()[: 60 if kind is TunnelType.STT else None]
    tunnel = Tunnel(type=kind, id=5001, eth_src=2, eth_dst=4, ip_src=1, ip_dst=2)
    outer = encapsulate(inner, parse(inner, Settings()), tunnel, 7)
    for frame in (traced(outer, inline=False), traced(outer, inline=True)):
        for port in range(PORTS):
            rig.send(port, frame)
        for place, byte in enumerate(frame[:200]):
            flipped = bytes([byte ^ 1 << random.randrange(8)])
            rig.send(0, frame[:place] + flipped + frame[place + 1 :])
    await rig.finish()
    assert rig.seen["cut"]


@cocotb.test()
@cocotb.parametrize(size=[0, 9000])
async def the_traces_of_dropped_frames_are_released(dut, size):
    rig = forwarding(dut, [transit(), transit(), egress(), egress()])
    await rig.harness.start()
    probe = traced(udp().frame(), inline=False) + bytes(size)
    rig.pipeline = lambda frame: []
    for _ in range(4 if size else 400):
        rig.send(0, probe)
    await rig.finish()
    assert not rig.entries


@cocotb.test()
@cocotb.parametrize(port=[0, 2])
async def a_new_payload_size_applies_to_a_frame_whole_or_not_at_all(dut, port):
    rig = forwarding(dut, [transit(), transit(), ingress(), egress()], to=3)
    rig.check_entries = False
    await rig.harness.start()
    frames = [udp(bytes([number]) * (300 + 9 * number)).frame() for number in range(1, 30)]
    frames = [traced(frame, inline=True) for frame in frames] if port == 0 else frames
    for frame in frames:
        rig.send(port, frame)

    async def keep_changing():
        for size in cycle([0, 256]):
            dut.domain_i.value = domain_word(Domain(payload_bytes=size))
            await ClockCycles(dut.clk_i, 7)

    cocotb.start_soon(keep_changing())
    await rig.finish()
    payloads = []
    for report in rig.entries[1::2]:
        cut = telemetry.restore(report.data)
        payloads.append(cut[len(udp(b"").frame()) :])
        assert cut == udp(payloads[-1]).frame()
    assert {len(payload) for payload in payloads} == {0, 256}
    assert all(set(payload) <= {number} for number, payload in enumerate(payloads, start=1))


@cocotb.test()
async def latency_and_depth_saturate_below_all_ones(dut):
    rig = forwarding(dut, [transit(), transit(), ingress(), egress()])
    await rig.harness.start()
    rig.set_hop(epoch_ns=1 << 32, ingress_ns=0, bytes_ahead=(1 << 24) - 1)
    rig.send(2, udp().frame())
    await rig.finish()
    (hop,) = telemetry.read_block(rig.entries[1].data).hops
    assert (hop.latency_ns, hop.queue_bytes) == ((1 << 32) - 2, (1 << 24) - 2)


@cocotb.test()
@cocotb.parametrize(role=["probe", "inline", "transit"], size=[0, 22, 1024])
async def insertion_leaves_no_cycle_without_a_beat(dut, role, size):
    rig = forwarding(dut, [transit(), transit(), ingress(inline=role == "inline"), egress()])
    await rig.harness.start()
    frame = (roce(payload=bytes(size)) if size else udp(b"")).frame()
    for _ in range(100):
        rig.send(*((0, traced(frame, inline=True)) if role == "transit" else (2, frame)))
    await rig.finish()
    # The bench is a pipeline that works in bursts, so it needs some frames to get ahead.
    steady = rig.entries[len(rig.entries) // 2 :]
    beats = sum(-(-len(entry.data) // rig.out.lanes) for entry in steady)
    assert beats >= 0.98 * (steady[-1].cycle - steady[0].first_cycle + 1)


def route_word(route):
    macs = [(48, int(mac.replace(":", ""), 16)) for mac in (route.dst_mac, route.src_mac)]
    vlan = route.vlan or Vlan(0)
    tag = (1, route.vlan is not None), (16, 0x8100), (3, vlan.pcp), (1, vlan.dei), (12, vlan.vid)
    addresses = [(128, int(ip_address(address))) for address in (route.src_ip, route.dst_ip)]
    rest = (6, route.dscp), (8, route.ttl), (16, route.gre_protocol)
    return packed(*macs, *tag, (1, ":" in route.src_ip), *addresses, *rest)


@cocotb.test()
@cocotb.parametrize(ipv6=[False, True], tagged=[False, True])
async def reports_are_wrapped_and_numbered(dut, ipv6, tagged):
    route = replace(ROUTE, vlan=Vlan(77, pcp=6) if tagged else None, dscp=46, ttl=9)
    if ipv6:
        route = replace(route, src_ip="2001:db8::7", dst_ip="2001:db8::9", gre_protocol=0x1234)
    rig = forwarding(dut, [egress()] * PORTS)
    dut.route_i.value = route_word(route)
    reports = []
    rig.reports.subscribe(reports.append)
    rig.probes.stalls = rig.reports.stalls = Stalls(0.2, 3)
    await rig.harness.start()
    probes = [traced(udp(bytes(range(size))).frame(), inline=False) for size in range(70)]
    for probe in probes:
        rig.probes.send(probe, user=len(probe))
    await rig.harness.until(lambda: len(reports) == len(probes), "the reports")
    for number, (probe, report) in enumerate(zip(probes, reports, strict=True)):
        assert report.data == telemetry.wrap_report(probe, route, node=0xFEED_0007, sequence=number)
        assert report.user == len(probe)


@cocotb.test()
@cocotb.parametrize(rate_gbps=[1, 25, 100, 128, 400])
async def utilisation_is_the_busy_share_of_the_last_window(dut, rate_gbps):
    harness = forwarding(dut, [egress()] * PORTS).harness
    random, model = harness.random("times"), Utilisation()
    now_ns = dut.now_ns_i.value = 0
    dut.byte_time_i.value = round(8 / rate_gbps * 2**32)
    await harness.start()
    shares = set()
    for _ in range(400):
        length = random.choice([14, 60, 61, 1500, random.randint(1, 9216)])
        duration_ns = 8 * (max(length, 60) + 24) / rate_gbps
        starts = random.random() < 0.8
        dut.now_ns_i.value, dut.start_i.value, dut.length_i.value = now_ns, starts, length
        await harness.cycles(1)
        assert dut.utilisation_o.value == model.read(now_ns), now_ns
        shares.add(model.read(now_ns))
        if starts:
            model.occupy(now_ns, duration_ns)
        steps_ns = [0, int(duration_ns), 1000, WINDOW_NS, 2 * WINDOW_NS, 100 * WINDOW_NS]
        now_ns += random.choices(steps_ns, weights=[2, 10, 4, 2, 1, 1])[0]
    assert len(shares) > 5
