"""Clause 7.1 of the standard: rte_flow's calls and errors."""

import errno

import pytest

from goldwire.flow import (
    Attr,
    Decap,
    Drop,
    Encap,
    ErrorType,
    Field,
    FlowError,
    Item,
    Jump,
    Meter,
    Output,
    Pipeline,
    PushVlan,
    Rule,
    SetField,
    Tunnel,
    TunnelType,
)
from tests.flow.rig import eth, ipv4, udp

INGRESS = Attr(ingress=True)
FRAME = bytes(eth() / ipv4() / udp())
BAD_OPTIONS = Tunnel(type=TunnelType.GENEVE, id=1, eth_src=1, eth_dst=2, options=b"\0\0\0\1")


def forward(port=0, dst="10.0.0.2"):
    return Rule(port, INGRESS, [Item("eth"), Item.exact("ipv4", dst=dst)], [Output(1)])


def test_validate_installs_nothing_and_destroy_removes_what_create_installed():
    pipeline, rule = Pipeline(), forward()
    pipeline.validate(rule)
    pipeline.process(0, FRAME)
    pipeline.create(rule)
    assert pipeline.process(0, FRAME).emitted[0].port == 1
    assert pipeline.query(rule, reset=True) == (1, len(FRAME))
    assert pipeline.query(rule) == (0, 0)
    pipeline.destroy(rule)
    assert pipeline.process(0, FRAME).emitted[0].channel.value == "upcall"
    with pytest.raises(FlowError) as refusal:
        pipeline.query(rule)
    assert refusal.value.type is ErrorType.HANDLE


def test_flush_removes_only_one_ports_rules():
    pipeline = Pipeline()
    rules = [
        pipeline.create(forward(port, dst)) for port in (0, 1) for dst in ("1.1.1.1", "2.2.2.2")
    ]
    pipeline.flush(0)
    assert pipeline.rules == rules[2:]


def test_a_duplicate_is_refused_and_the_first_stands():
    pipeline = Pipeline()
    first = pipeline.create(forward())
    with pytest.raises(FlowError) as refusal:
        pipeline.create(forward())
    assert refusal.value.code == errno.EEXIST
    assert pipeline.rules == [first]


@pytest.mark.parametrize(
    ("attr", "pattern", "actions", "kind"),
    [
        (Attr(), [], [], ErrorType.ATTR),
        (Attr(transfer=True, ingress=True), [], [], ErrorType.ATTR_TRANSFER),
        (Attr(ingress=True, group=1 << 32), [], [], ErrorType.ATTR_GROUP),
        (Attr(ingress=True, priority=-1), [], [], ErrorType.ATTR_PRIORITY),
        (INGRESS, [Item("sctp")], [], ErrorType.ITEM),
        (INGRESS, [Item("eth"), Item("udp")], [], ErrorType.ITEM),
        (INGRESS, [Item("vxlan"), Item("ipv4")], [], ErrorType.ITEM),
        (INGRESS, [Item.exact("geneve", protocol=0x0800)], [], ErrorType.ITEM),
        (INGRESS, [Item("vlan")] * 3, [], ErrorType.ITEM),
        (INGRESS, [Item.exact("vlan", vid=4096)], [], ErrorType.ITEM_SPEC),
        (INGRESS, [Item.exact("udp", port=1)], [], ErrorType.ITEM_SPEC),
        (INGRESS, [Item.exact("port_id", id=8)], [], ErrorType.ITEM_SPEC),
        (INGRESS, [Item("udp", mask={"dst": 1})], [], ErrorType.ITEM_MASK),
        (INGRESS, [Item("udp", spec={"dst": 9}, last={"dst": 8})], [], ErrorType.ITEM_LAST),
        (INGRESS, [], [Drop(), Output(1)], ErrorType.ACTION),
        (INGRESS, [], [Jump(1), Jump(2)], ErrorType.ACTION),
        (Attr(egress=True), [], [Output(1)], ErrorType.ACTION),
        (Attr(ingress=True, acl=True), [], [Decap(TunnelType.VXLAN)], ErrorType.ACTION),
        (INGRESS, [], [Output(1)] * 33, ErrorType.ACTION_NUM),
        (INGRESS, [], [Output(8)], ErrorType.ACTION_CONF),
        (INGRESS, [], [Meter(1)], ErrorType.ACTION_CONF),
        (INGRESS, [], [PushVlan(0x0800)], ErrorType.ACTION_CONF),
        (INGRESS, [], [SetField(Field.IPV4_DSCP, 64)], ErrorType.ACTION_CONF),
        (INGRESS, [], [Encap(BAD_OPTIONS)], ErrorType.ACTION_CONF),
    ],
)
def test_a_bad_rule_is_refused_with_the_part_at_fault(attr, pattern, actions, kind):
    pipeline = Pipeline()
    with pytest.raises(FlowError) as refusal:
        pipeline.create(Rule(0, attr, pattern, actions))
    assert refusal.value.type is kind
    assert pipeline.rules == []
