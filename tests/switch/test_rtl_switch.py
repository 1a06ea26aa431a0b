"""What an RtlSwitch and its driver have beyond the model's calls, and what they refuse."""

import errno

import pytest

from goldwire.driver.switch import SwitchDriver
from goldwire.errors import GoldwireError
from goldwire.fabric import Fabric, RawPort
from goldwire.flow import Age, Attr, Counts, FlowError, Output, PortConfig, Rate, Rule
from goldwire.switch import EcnMarking, Pfc, QueueConfig, Role
from goldwire_tb.rtl_device import RtlSwitch
from tests.switch.rig import SINK, drain, packet, rules
from tests.switch.test_manual import examples

pytestmark = pytest.mark.rtl


@pytest.fixture
def switch():
    with RtlSwitch(7, latency_ns=0, config="small") as rtl:
        yield rtl


def test_a_bus_with_no_switch_behind_it_is_refused():
    class Empty:
        def read32(self, _offset):
            return 0xFFFF_FFFF

    with pytest.raises(GoldwireError, match="no switch answers: its identity reads 0xffff"):
        SwitchDriver(Empty(), 1)


def test_more_ports_than_the_configuration_has_are_refused():
    with pytest.raises(ValueError, match=r"ports of the small switch must be .* to 4, not 5"):
        RtlSwitch(1, ports=5, config="small")


def test_what_the_rtl_cannot_hold_is_refused_and_changes_nothing(switch):
    with pytest.raises(ValueError, match="come to 656000, and this RTL's buffer has 61440"):
        switch.configure_queue(0, QueueConfig(limit_bytes=0, pfc=Pfc()))
    with pytest.raises(ValueError, match="kmax_bytes up to 16777215"):
        switch.configure_queue(0, QueueConfig(limit_bytes=0, ecn=EcnMarking(kmax_bytes=1 << 24)))
    with pytest.raises(ValueError, match=r"rate_gbps from 0\.04 to 2000"):
        switch.set_link(1, up=False, rate_gbps=0.01)
    rules(switch, "flow create 0 ingress pattern end actions port_id id 1 / end")
    switch.receive(0, packet())
    assert drain(switch) == [packet()]


def test_a_mark_that_gives_up_its_role_makes_room_for_another(switch):
    for mark in range(4):
        switch.set_role(Role.TRANSIT, mark=mark)
    switch.set_role(Role.EGRESS, mark=3)
    with pytest.raises(ValueError, match="roles of 4 marks"):
        switch.set_role(Role.TRANSIT, mark=4)
    switch.set_role(None, mark=1)
    switch.set_role(Role.TRANSIT, mark=4)


@pytest.mark.parametrize(
    "call",
    [
        lambda pipeline: pipeline.create(Rule(0, Attr(ingress=True, acl=True), [], [Age(1)])),
        lambda pipeline: pipeline.create(Rule(0, Attr(egress=True), [], [])),
        lambda pipeline: pipeline.set_meter(0, Rate(1000)),
        lambda pipeline: pipeline.configure_port(0, PortConfig(rate=Rate(1000))),
    ],
    ids=["age", "egress rule in small", "meter", "port rate"],
)
def test_a_pipeline_call_beyond_the_rtl_is_unsupported(switch, call):
    with pytest.raises(FlowError) as refusal:
        call(switch.pipeline)
    assert (refusal.value.code, switch.pipeline.rules) == (errno.ENOTSUP, [])


def test_rules_count_and_go_and_a_miss_comes_up(switch):
    rule = switch.pipeline.create(Rule(2, Attr(ingress=True), [], [Output(1)]))
    switch.receive(2, packet())
    assert switch.pipeline.query(rule, reset=True) == Counts(1, len(packet()))
    assert switch.pipeline.query(rule) == Counts(0, 0)
    switch.pipeline.flush(2)
    switch.receive(2, packet(b"miss"))
    assert [(up.port, up.data) for up in switch.take_upcalls()] == [(2, packet(b"miss"))]
    assert drain(switch) == [packet()]


def test_an_empty_frame_is_a_runt_and_none_goes_past_the_rtl(switch):
    switch.receive(0, b"")
    assert switch.drops() == {"runt": 1}
    with pytest.raises(GoldwireError, match="only through"):
        switch.pipeline.process(0, packet())


def test_the_manuals_example_runs():
    exec(examples("switch-testbench.md")[1], {})


def test_a_fabric_may_outlive_its_switch():
    with Fabric() as fabric, RtlSwitch(1, config="small") as switch:
        source, sink = RawPort(), RawPort()
        fabric.run(1 << 41)  # more than the RTL's time may jump at once
        fabric.add_switch(switch)
        for end in (source, sink):
            fabric.link(end, switch)
        fabric.route(macs={SINK: sink})
        source.send(packet())
        fabric.run(2_500)
        assert sink.take() == []
        fabric.run(20)  # two links of 1,000 ns, 7 ns on each wire, and 500 ns in the switch
        assert sink.take() == [packet()]
    with pytest.raises(GoldwireError, match="the switch is closed"):
        switch.drops()
