import pytest

from goldwire.switch import Classifier, Domain, EcnMarking, Pfc, QueueConfig, Role, Switch
from tests.switch.rig import drain, packet, to_port_one

MISUSES = {
    "node_id must be": lambda _: Switch(-1),
    "ports must be": lambda _: Switch(1, ports=0),
    "latency_ns must be": lambda switch: setattr(switch, "latency_ns", -1),
    "kmax_bytes must be an integer from 9": lambda _: EcnMarking(kmin_bytes=9, kmax_bytes=8),
    "pmax is a probability": lambda _: EcnMarking(pmax=5),
    "xon_bytes must be an integer from 0 to 9,": lambda _: Pfc(xoff_bytes=9),
    "pause_quanta must be": lambda _: Pfc(pause_quanta=1 << 16),
    "watchdog_ns must be": lambda _: Pfc(watchdog_ns=0),
    "pfc must be of type Pfc": lambda _: QueueConfig(pfc=True),
    "trust must be": lambda _: Classifier(trust="tos"),
    "must have 64 entries": lambda _: Classifier(dscp_priorities=[0]),
    "the priority of DSCP 0": lambda _: Classifier(dscp_priorities=[8] * 64),
    "max_hops must be": lambda _: Domain(max_hops=26),
    "payload_bytes": lambda _: Domain(payload_bytes=257),
    "priority must be": lambda switch: switch.configure_queue(8, QueueConfig()),
    "config must be": lambda switch: switch.configure_queue(3, Pfc()),
    "port must be an integer from 0 to 3, not -1": lambda switch: switch.receive(-1, b""),
    "rate_gbps must be": lambda switch: switch.set_link(0, up=True, rate_gbps=0),
    "either a port or a mark": lambda switch: switch.set_role(Role.EGRESS, port=0, mark=0),
    "only the ingress role": lambda switch: switch.set_role(Role.TRANSIT, port=0, ratio=2),
    "ratio must be": lambda switch: switch.set_role(Role.INGRESS, port=0, ratio=0),
    "role must be": lambda switch: switch.set_role("ingress", port=0),
    "time cannot go back": lambda switch: switch.advance_to(-1),
}


@pytest.mark.parametrize("message", MISUSES)
def test_a_bad_argument_is_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISUSES[message](to_port_one())


def test_one_bad_port_leaves_the_others_as_they_were():
    switch = to_port_one()
    with pytest.raises(ValueError, match="not 4"):
        switch.configure_queue(0, QueueConfig(limit_bytes=0), ports=[1, 4])
    switch.receive(0, packet())
    assert drain(switch) == [packet()]


def test_the_marker_cannot_change_under_queued_probes():
    switch = to_port_one()
    switch.set_domain(Domain())
    switch.set_role(Role.INGRESS, port=0)
    switch.receive(0, packet())
    with pytest.raises(ValueError, match="still queued"):
        switch.set_domain(None)
    assert drain(switch) == [packet()]
    switch.set_domain(None)


def test_a_flood_of_misses_is_counted_and_leaves_room_for_lacp():
    switch = Switch(1, latency_ns=0)
    miss, lacp = packet(), bytes.fromhex("0180c2000002 020000000001 880901") + bytes(109)
    for frame in [miss] * 1030 + [lacp]:
        switch.receive(2, frame)
    assert [(up.port, up.data) for up in switch.take_upcalls()] == [(2, miss)] * 1024 + [(2, lacp)]
    assert (switch.take_upcalls(), switch.drops()) == ([], {"upcall_overflow": 6})
