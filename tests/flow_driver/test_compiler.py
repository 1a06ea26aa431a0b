"""What the driver makes of rules, with no simulator."""

import errno
import random
from itertools import count, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldwire.driver.flow import FlowDriver
from goldwire.driver.flow.keys import ternaries
from goldwire.driver.flow.rules import meter_record
from goldwire.flow import (
    Attr,
    Count,
    DecTtl,
    Encap,
    ErrorType,
    Field,
    FlowError,
    Item,
    Jump,
    Meter,
    Output,
    Rate,
    Rss,
    Rule,
    Sample,
    SetField,
    Tunnel,
    TunnelType,
)
from goldwire.flow.pattern import Condition, exactly
from goldwire_tb.launcher import configuration
from tests.flow_driver.rules import checker, flow_rule, transfer

BYTES = st.integers(0, 255)


def tunnel(kind=TunnelType.VXLAN, vni=1, **fields):
    return Encap(Tunnel(type=kind, id=vni, eth_src=2, eth_dst=4, **fields))


def refusal(device, rule):
    with pytest.raises(FlowError) as caught:
        device.create(rule)
    return caught.value


def fill(device, rules):
    """Create rules up to the first refusal. Return those that stand, and the refusal."""
    created = []
    try:
        created.extend(device.create(rule) for rule in rules)
    except FlowError as error:
        return created, error
    raise AssertionError("every rule fitted")


@settings(deadline=None, derandomize=True, database=None)
@given(mask=BYTES, ends=st.tuples(BYTES, BYTES))
def test_a_masked_range_becomes_disjoint_entries_that_cover_it_exactly(mask, ends):
    low, high = sorted(end & mask for end in ends)
    entries = ternaries([Condition("ipv4.ttl", mask, low, high)], inner_key=False)
    for ttl in range(256):
        [(key, _)] = ternaries([exactly("ipv4.ttl", ttl, 0xFF)], inner_key=False)
        matches = sum(key & entry.mask == entry.value for entry in entries)
        assert matches == (low <= ttl & mask <= high)


def test_conditions_that_contradict_each_other_need_no_entry():
    assert ternaries([exactly("vlan", 0, 1), exactly("vlan", 1, 1)], inner_key=False) == []


def test_five_tuples_of_both_versions_and_protocols_share_one_mask():
    masks = set()
    for ip, l4 in product(["ipv4", "ipv6"], ["tcp", "udp"]):
        rule = transfer([Item.exact(ip, src=1, dst=2), Item.exact(l4, src=3, dst=4)])
        masks |= {entry.mask for entry in ternaries(rule.conditions, inner_key=True)}
    assert len(masks) == 1


@pytest.mark.parametrize(
    ("config", "kind"),
    [("small", "random"), ("small", "counting"), ("small", "grid"), ("fast", "grid")],
)
def test_flows_fill_nine_tenths_of_the_exact_table(config, kind):
    bits = random.Random(1).getrandbits
    flows = {
        "random": (bits(48) for _ in count()),
        "counting": count(),
        "grid": (number // 16 | number % 16 << 32 for number in count()),
    }[kind]
    sizes = configuration("gw_flow", config)
    created, error = fill(checker(config), map(flow_rule, flows))
    assert error.code == errno.ENOMEM
    assert len(created) - sizes["WildcardRules"] >= 0.9 * sizes["ExactRules"]


def test_a_rule_that_only_partly_fits_takes_no_room():
    def masks_that_fit(device):
        patterns = ([Item("ipv4", spec={"dst": 0}, mask={"dst": mask})] for mask in count(1))
        return len(fill(device, map(transfer, patterns))[0])

    device = checker("small")
    wide = {"spec": {"src": 1, "dst": 1}, "last": {"src": 255, "dst": 255}}
    error = refusal(device, transfer([Item("udp", **wide)], [DecTtl(), tunnel(), Output(1)]))
    assert error.code == errno.ENOMEM
    assert "no exact way is free for its mask" in str(error)
    assert masks_that_fit(device) == masks_that_fit(checker("small")) == 4 + 16


def test_validating_takes_no_room():
    device = checker("small")
    for flow in range(600):
        device.validate(flow_rule(flow, [tunnel(vni=flow), Output(1)]))
    device.create(flow_rule(0))


@pytest.mark.parametrize(
    ("actions", "fit", "what"),
    [
        (lambda n: [tunnel(vni=n), Output(1)], 32, "32 tunnel headers"),
        (lambda n: [DecTtl()] * 32, 16, "512 action steps"),
        (lambda n: [Meter(n), Output(1)], 4, "4 meters"),
    ],
)
def test_what_runs_out_is_named_and_comes_back_after_a_flush(actions, fit, what):
    device = checker("small")
    for meter in range(5):
        device.set_meter(meter, Rate(10**6))
    for _ in range(2):
        created, error = fill(device, (flow_rule(n, actions(n)) for n in count()))
        assert (len(created), error.code) == (fit, errno.ENOMEM)
        assert str(error) == f"all {what} are in use"
        device.flush(0)


def test_rules_with_the_same_tunnel_share_its_header():
    device = checker("small")
    for flow in range(100):
        device.create(flow_rule(flow, [tunnel(), Output(1)]))
    created, _ = fill(device, (flow_rule(n, [tunnel(vni=n), Output(1)]) for n in count(100)))
    assert len(created) == 31


LONG_OPTION = bytes.fromhex("ffff011f") + bytes(124)


@pytest.mark.parametrize(
    ("config", "rule", "reason"),
    [
        ("small", transfer([Item("vxlan"), Item("eth"), Item("ipv4")]), "inside a tunnel"),
        ("small", transfer([], [Count()], acl=True), "without ACLs"),
        ("fast", transfer([], [tunnel(), DecTtl(), Output(1)]), "edit more than"),
        ("fast", transfer([], [tunnel(), tunnel(), Output(1)]), "not encapsulate again"),
        ("fast", transfer([], [Jump(1), tunnel()]), "not jump"),
        ("fast", transfer([], [Sample(2, (Output(1), Output(2)))]), "goes to one port"),
        ("fast", transfer([], [Sample(1, (DecTtl(), Output(1)))]), "only be encapsulated"),
        ("fast", transfer([], [Rss((256,))]), "numbered up to 255"),
        ("fast", transfer([], [tunnel(TunnelType.GENEVE, options=LONG_OPTION)]), "178 bytes"),
    ],
)
def test_what_the_rtl_cannot_do_is_refused_with_the_reason(config, rule, reason):
    error = refusal(checker(config), rule)
    assert error.code == errno.ENOTSUP
    assert reason in str(error)


def test_ranges_that_multiply_without_bound_are_refused():
    both = {"spec": {"src": 1, "dst": 1}, "last": {"src": 2**32 - 2, "dst": 2**32 - 2}}
    assert refusal(checker("fast"), transfer([Item("ipv4", **both)])).type is ErrorType.ITEM_LAST


@pytest.mark.parametrize("order", [1, -1])
def test_an_egress_rule_and_a_tunnel_cannot_share_a_port(order):
    egress = Rule(1, Attr(egress=True), [], [SetField(Field.TTL, 9)])
    first, second = [egress, transfer([], [tunnel(), Output(1)])][::order]
    device = checker("fast")
    device.create(first)
    assert "on port 1" in str(refusal(device, second))
    device.destroy(first)
    device.create(second)


@pytest.mark.parametrize("tick_ns", [2, 20, 1000])
@pytest.mark.parametrize("bits_per_second", [10**6, 10**9, 10**11])
def test_a_rate_is_rounded_by_less_than_a_thousandth(tick_ns, bits_per_second):
    bytes_per_tick = meter_record(Rate(bits_per_second), tick_ns).rate / 2**24
    assert bytes_per_tick * 8e9 / tick_ns == pytest.approx(bits_per_second, rel=1e-3)


def test_a_burst_smaller_than_one_ticks_tokens_is_refused():
    with pytest.raises(FlowError, match="a burst from 12500 to"):
        meter_record(Rate(10**11, burst_bytes=2000), tick_ns=1000)


def test_attaching_to_something_else_says_so():
    class EmptyBus:
        def read32(self, offset):
            return 0xFFFF_FFFF

    with pytest.raises(FlowError, match="no flow pipeline answers"):
        FlowDriver(EmptyBus())
