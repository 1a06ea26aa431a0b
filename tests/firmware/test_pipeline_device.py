"""The pipeline's model behind registers, programmed by the Python driver, against its rules."""

from random import Random

import pytest

from goldwire.driver.flow import FlowDriver
from goldwire.firmware import PipelineDevice
from goldwire.flow import (
    Counts,
    DropReason,
    FlowError,
    Meter,
    Output,
    Pipeline,
    PortConfig,
    Queue,
    Rate,
)
from goldwire.regs import flow as regs
from goldwire_tb.flow.random_rules import RandomRules
from goldwire_tb.flow.traffic import Traffic
from goldwire_tb.launcher import configuration
from tests.flow_driver.rules import flow_frame, flow_rule

LACP = bytes.fromhex("0180c2000002 020000000001 880901").ljust(60, b"\0")


def attached(config="small"):
    device = PipelineDevice(configuration("gw_flow", config))
    return device, FlowDriver(device)


def test_random_rules_ports_and_links_give_the_models_frames_and_counters():
    (device, driver), random = attached("fast"), Random(1)
    model, maker = Pipeline(driver.settings), RandomRules(random, 8)
    frames = [*Traffic(random).frames(80), LACP, b"runt"]
    for _ in range(12):
        for port in range(8):
            config = maker.port_config() if random.random() < 0.3 else PortConfig()
            is_up = random.random() < 0.9
            for side, links in ((model, model), (driver, device)):
                side.flush(port)
                side.configure_port(port, config)
                links.set_link(port, up=is_up)
        for _ in range(30):
            try:
                model.create(driver.create(maker.rule()))
            except FlowError:
                continue
        for frame in frames:
            port, is_bad = random.randrange(8), random.random() < 0.02
            expected = model.process(port, frame, mac_error=is_bad)
            assert device.process(port, frame, mac_error=is_bad) == expected
        assert list(map(driver.query, model.rules)) == list(map(model.query, model.rules))
    assert driver.drops() == model.drops() and len(model.drops()) > 6


def test_meters_refill_as_time_passes_and_ports_count():
    device, driver = attached()
    driver.set_meter(7, Rate(8_000_000, 100))
    driver.create(flow_rule(1, [Meter(7), Output(2), Queue(0)]))
    dropped = [device.process(0, flow_frame(1)).drops for _ in range(2)]
    device.wait(30_000)
    dropped.append(device.process(0, flow_frame(1)).drops)
    assert dropped == [[], [DropReason.METER], []]
    assert (driver.port_counts(0).received, driver.port_counts(0).queued.hits) == (
        Counts(3, 180),
        2,
    )
    assert (driver.port_counts(2).sent, device.read32(regs.TICKS.offset)) == (Counts(2, 120), 30)


def test_a_link_change_interrupts_once_it_is_enabled():
    device, driver = attached()
    device.set_link(1, up=False)
    assert not device.interrupt and not driver.link_is_up(1)
    device.write32(regs.EVENT_ENABLES.offset, 1)
    assert device.interrupt


def test_misuse_is_named():
    with pytest.raises(ValueError, match="parameters lacks 'ExactWays'"):
        PipelineDevice({})
    with pytest.raises(FlowError, match="no port 4"):
        attached()[0].process(4, flow_frame(1))
