"""What the Python API can say and a rule file cannot is refused by its cause too."""

from dataclasses import replace

import pytest

from goldwire import flow
from goldwire.flow import Attr, FlowError, Item, Pipeline, PortConfig, Rule, Tunnel, TunnelType

TRANSFER = Attr(transfer=True)
GENEVE = Tunnel(type=TunnelType.GENEVE, id=1, eth_src=2, eth_dst=4)
OPTION = bytes.fromhex("ffff01010a0b0c0d")


@pytest.mark.parametrize(
    ("attr", "item", "action", "message"),
    [
        (Attr(ingress=True, egress=True), "eth", flow.Count(), "not both"),
        (TRANSFER, "ethernet", flow.Count(), "unknown item 'ethernet'"),
        (TRANSFER, "eth", "drop", "'drop' is not an action"),
        (TRANSFER, "eth", flow.Rss(()), "at least one queue"),
        (TRANSFER, "eth", flow.Sample(0, (flow.Upcall(),)), "ratio is 1 or more"),
        (TRANSFER, "eth", flow.Sample(1, (flow.Jump(1),)), "cannot jump or be sampled again"),
        (TRANSFER, "eth", flow.Encap(replace(GENEVE, options=OPTION * 32)), "options take at most"),
        (
            TRANSFER,
            "eth",
            flow.Encap(replace(GENEVE, type=TunnelType.VXLAN, options=OPTION)),
            "only Geneve has options",
        ),
    ],
)
def test_a_malformed_rule_is_not_created(attr, item, action, message):
    pipeline = Pipeline()
    with pytest.raises(FlowError, match=message):
        pipeline.create(Rule(0, attr, [Item(item)], [action]))
    assert not pipeline.rules


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: PortConfig(mtu=5), "MTU 5 is not from"),
        (lambda: PortConfig(mac=1 << 48), "is not a MAC address"),
        (lambda: flow.Rate(-1, 100), "cannot be negative"),
        (lambda: Pipeline().configure(flow.Settings(ports=2)), "number of ports cannot change"),
    ],
)
def test_an_impossible_setting_is_refused(make, message):
    with pytest.raises(FlowError, match=message):
        make()
