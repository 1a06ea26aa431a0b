"""The steps as a scoreboard takes them: in any order, and refused when they are not legal."""

from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from goldwire.hca import IllegalStep
from goldwire.switch import Domain, Pfc, QueueConfig, Role
from goldwire.switch.pipelined import PipelinedSwitch
from goldwire.telemetry import ReportRoute, parse_report, read_block
from goldwire_tb.ipt_layers import IptBlock, IptHop
from tests.switch.rig import SINK, SOURCE, packet, pause, rules, to_port_one

TO_PORT_ONE = "flow create 0 transfer pattern eth / end actions port_id id 1 / end"
ROUTE = ReportRoute(src_mac=SOURCE, dst_mac=SINK, src_ip="192.0.2.7", dst_ip="192.0.2.99")


@pytest.mark.parametrize(
    ("step", "arguments", "message"),
    [
        ("forward", [0], "port 0 has received nothing"),
        ("dequeue", [1, 0], "queue 0 of port 1 is empty"),
        ("dequeue", [1, 3], "queue 3 of port 1 is paused"),
        ("send_pause", [0], "port 0 owes no PFC frame"),
        ("run_watchdog", [1, 3], "is not due"),
    ],
)
def test_an_illegal_step_is_refused_and_changes_nothing(step, arguments, message):
    switch = to_port_one()
    switch.configure_queue(3, QueueConfig(pfc=Pfc()))
    switch.receive(1, pause({3: 100}))
    switch.receive(0, packet(dscp=26))
    before = switch.counters()
    with pytest.raises(IllegalStep, match=message):
        getattr(switch._datapath, step)(*arguments)
    assert (switch.counters(), switch.drops()) == (before, {})


def test_a_pipelined_switch_refuses_steps_out_of_their_order():
    switch = PipelinedSwitch(7, ports=4)
    rules(switch, TO_PORT_ONE)
    switch.configure_queue(0, QueueConfig(), ports=[2])
    steps = switch.steps
    right, wrong = steps.ports[1].queues[0], steps.ports[3].queues[0]

    def refuses(message, step, *arguments, **options):
        with pytest.raises(IllegalStep, match=message):
            step(*arguments, **options)

    def route():
        steps.admit(steps.ports[0], packet(), 0, mac_error=False)
        steps.route()

    refuses("no frame has been received", steps.route)
    refuses("the settings were for queue 0 of port 2", steps.apply_config, wrong)
    refuses("is empty", steps.commit, right)
    route()
    refuses("its copy for queue 0 of port 1 is missing", steps.finish)
    steps.offer(right, has_buffer=True)
    refuses("is open", steps.discard, right)
    route()
    refuses("the next copy is for queue 0 of port 1", steps.offer, wrong, has_buffer=True)


def test_the_caller_chooses_order_and_times_and_the_records_follow():
    switch = to_port_one()
    switch.set_domain(Domain())
    switch.set_role(Role.INGRESS, port=0, inline=True)
    switch.set_role(Role.TRANSIT, port=1)
    steps = switch._datapath
    for steps.now_ns, dscp in [(10, 48), (20, 0)]:
        steps.receive(0, packet(dscp=dscp))
        steps.forward(0)
    hops = []
    for steps.now_ns, priority in [(77, 0), (300, 6)]:
        hops += read_block(steps.dequeue(1, priority)).hops
    assert [(hop.queue, hop.latency_ns) for hop in hops] == [(0, 57), (6, 290)]


@pytest.mark.parametrize("seed", range(4))
def test_under_any_schedule_every_frame_leaves_or_is_counted(seed):
    random = Random(seed)
    switch = to_port_one()
    pfc = Pfc(xoff_bytes=300, xon_bytes=100, headroom_bytes=200, watchdog_ns=900, restore_ns=100)
    switch.configure_queue(3, QueueConfig(pfc=pfc))
    switch.configure_queue(0, QueueConfig(limit_bytes=300))
    frames = [packet(bytes(size), dscp=dscp) for size in (0, 50, 99) for dscp in (0, 26)]
    steps, tally = switch._datapath, Counter()

    def receive():
        steps.receive(random.choice([0, 2]), random.choice(frames))
        tally["in"] += 1

    def dequeue():
        steps.dequeue(1, random.choice([0, 3]))
        tally["out"] += 1

    leaving = [
        dequeue,
        lambda: steps.forward(random.choice([0, 2])),
        lambda: steps.send_pause(random.choice([0, 2])),
        lambda: steps.run_watchdog(1, 3),
    ]
    coming = [receive, lambda: steps.receive(1, pause({3: random.choice([0, 50, 500, 500])}))]
    for choices in [leaving + coming] * 3000 + [leaving] * 2000:
        steps.now_ns += random.randrange(100)
        with suppress(IllegalStep):
            random.choice(choices)()
    assert switch.drops().keys() == {"headroom", "queue_full", "watchdog"}
    assert tally["in"] == tally["out"] + sum(switch.drops().values())
    assert [port.queues[3].pause_sender.held_bytes for port in steps.ports] == [0] * 4


@pytest.mark.parametrize("inline", [False, True])
def test_no_damaged_frame_raises_or_brings_a_probe_to_an_edge(inline):
    random = Random(1)
    switch = to_port_one()
    rules(
        switch,
        "flow create 0 transfer pattern end actions dec_ttl / port_id id 1 / port_id id 2 / end",
    )
    switch.set_domain(Domain())
    switch.set_collector(ROUTE, port=3)
    for port in (0, 2):
        switch.set_role(Role.TRANSIT, port=port)
    switch.set_role(Role.INGRESS, port=1, inline=inline)
    block = bytes(IptBlock(discard=not inline, hops=[IptHop()]))
    vxlan = bytes.fromhex("0800000000004d00") + packet(bytes(300))[:80]
    originals = [packet(block + vxlan, ipv6=six, tcp=tcp) for six in (0, 1) for tcp in (0, 1)]
    originals = [f.replace(b"\x03\xe8\x07\xd0", b"\x03\xe8\x12\xb5", 1) for f in originals]
    reports = 0
    for _ in range(3000):
        frame = bytearray(random.choice(originals))
        for _ in range(random.randrange(3)):
            frame[random.randrange(len(frame))] ^= 1 << random.randrange(8)
        port = random.randrange(2)
        switch.receive(port, frame[: random.choice([None, None, random.randrange(200)])])
        for delivered in iter(lambda: switch.transmit(1), None):
            assert port == 1 or read_block(delivered) is None
        for passed_on in iter(lambda: switch.transmit(2), None):
            read_block(passed_on)  # the next node must not find it malformed
        reports += sum(parse_report(r) is not None for r in iter(lambda: switch.transmit(3), None))
    assert reports > 1000
    assert switch.drops()["malformed_telemetry"] > 100
