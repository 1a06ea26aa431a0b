"""The rules that the C interpreter is built with, and where each kind lies among them."""

from random import Random

from goldwire.flow import Age, Attr, Drop, Item, Jump, Meter, Output, Rule
from goldwire_tb.flow.random_rules import RandomRules
from tests.flow_driver.rules import flow_rule, transfer

ETH = "(struct gw_flow_item[]){{GW_FLOW_ITEM_TYPE_ETH, 0, 0, 0}, {0}}"
DROP = "(struct gw_flow_action[]){{GW_FLOW_ACTION_TYPE_DROP, 0}, {0}}"


def in_c(attr=".transfer = 1", pattern=ETH, actions=DROP):
    return f"0, &(struct gw_flow_attr){{{attr}}}, {pattern}, {actions}"


def items(*texts):
    listed = "".join(f"{{.type = GW_FLOW_ITEM_TYPE_{text}}}, " for text in texts)
    return in_c(pattern=f"(struct gw_flow_item[]){{{listed}{{0}}}}")


def actions(*texts):
    listed = "".join(f"{{.type = GW_FLOW_ACTION_TYPE_{text}}}, " for text in texts)
    return in_c(actions=f"(struct gw_flow_action[]){{{listed}{{0}}}}")


def value(action, number):
    return f"{action}, .conf = &(struct gw_flow_action_value){{{number}}}"


def encap(members):
    return f"ENCAP, .conf = &(struct gw_flow_action_encap){{.kind = GW_FLOW_TUNNEL_KIND_{members}}}"


def span(kind, field, first, last, mask):
    return Item(kind, spec={field: first}, last={field: last}, mask={field: mask})


ALL_ONES = (1 << 128) - 1
UDP_9 = "&(struct gw_flow_item_udp){.dst = 9}"
#: A rule, the error's code and type, and words of its message.
REFUSALS = [
    ("0, NULL, NULL, NULL", "EINVAL", "ATTR", "attr is NULL"),
    (in_c(pattern="NULL"), "EINVAL", "ITEM_NUM", "pattern is NULL"),
    (in_c(actions="NULL"), "EINVAL", "ACTION_NUM", "actions is NULL"),
    (in_c("0"), "EINVAL", "ATTR", "needs one of"),
    (in_c(".transfer = 1, .egress = 1"), "EINVAL", "ATTR_TRANSFER", "excludes"),
    (in_c(".ingress = 1, .egress = 1"), "ENOTSUP", "ATTR_EGRESS", "not both"),
    (in_c(".ingress = 1, .acl = 1, .group = 32"), "ENOTSUP", "ATTR_GROUP", "0 to 31"),
    (Rule(8, Attr(ingress=True), [], [Drop()]), "EINVAL", "UNSPECIFIED", "port does not exist"),
    (items("STT + 1"), "ENOTSUP", "ITEM", "unknown"),
    (items("ETH", "TCP"), "EINVAL", "ITEM", "cannot follow"),
    (items("GRE"), "EINVAL", "ITEM", "cannot open"),
    (items("VLAN", "VLAN", "VLAN"), "ENOTSUP", "ITEM", "third tag"),
    (items("VXLAN", "ETH", "PBB"), "ENOTSUP", "ITEM", "inside a tunnel"),
    (items(f"UDP, .mask = {UDP_9}"), "EINVAL", "ITEM_MASK", "needs a spec"),
    (
        items(f"UDP, .spec = {UDP_9}, .last = &(uint16_t[]){{0, 8}}"),
        "ENOTSUP",
        "ITEM_LAST",
        "below",
    ),
    (items("VXLAN, .spec = &(uint64_t){1 << 24}"), "EINVAL", "ITEM_SPEC", "too wide"),
    (transfer([Item.exact("port_id", id=8)]), "EINVAL", "ITEM_SPEC", "port does not exist"),
    (
        transfer(
            [span("ipv6", "src", 1, ALL_ONES - 1, ALL_ONES), span("udp", "dst", 1, 99, 0xFFFF)]
        ),
        "ENOTSUP",
        "ITEM_LAST",
        "1,024",
    ),
    (actions("AGE + 1"), "ENOTSUP", "ACTION", "unknown"),
    (actions("MARK"), "EINVAL", "ACTION_CONF", "needs a conf"),
    (actions(value("SET_TTL", 256)), "EINVAL", "ACTION_CONF", "too wide"),
    (actions(value("OF_PUSH_VLAN", 1)), "EINVAL", "ACTION_CONF", "TPID"),
    (actions(value("DECAP", 0)), "EINVAL", "ACTION_CONF", "kind of tunnel"),
    (actions("DROP", value("QUEUE", 1)), "ENOTSUP", "ACTION", "contradicts"),
    (actions(value("JUMP", 1), value("JUMP", 2)), "ENOTSUP", "ACTION", "only once"),
    (actions(*["COUNT"] * 33), "ENOTSUP", "ACTION_NUM", "32 actions"),
    (actions(encap("VXLAN, .id = 1 << 24")), "EINVAL", "ACTION_CONF", "24 bits"),
    (actions(encap("GENEVE, .options_length = 4")), "EINVAL", "ACTION_CONF", "add up"),
    (
        actions(
            encap("GENEVE, .options = (uint8_t[128]){0}, .options_length = 128"), value("QUEUE", 0)
        ),
        "ENOTSUP",
        "ACTION_CONF",
        "128 bytes",
    ),
    (actions(encap("PBB"), "DEC_TTL"), "ENOTSUP", "ACTION", "outer MACs"),
    (actions(encap("PBB"), value("JUMP", 1)), "ENOTSUP", "ACTION", "cannot jump"),
    (transfer([], [Output(8)]), "EINVAL", "ACTION_CONF", "port does not exist"),
    (transfer([], [Meter(1)]), "ENOTSUP", "ACTION", "no meters"),
    (transfer([], [Age(1)]), "ENOTSUP", "ACTION", "no ageing"),
]
#: What the random rules do not reach.
CORNERS = [
    transfer([span("ipv6", "dst", (1 << 64) - 5, (1 << 64) + 9, ALL_ONES)]),
    transfer([span("ipv4", "src", 3, 1 << 20, 0xFFFF_FFFF), span("tcp", "dst", 4, 6, 0xF0F)]),
    transfer([span("port_id", "id", 1, 1000, 0xFFFF)]),
    transfer([span("udp", "src", 0, 0xFFFF, 0xFFFF)], [Jump(5)]),
    transfer([Item("eth", spec={"dst": 5}), Item("vlan", spec={"vid": 7}), Item("arp_eth_ipv4")]),
    transfer([Item("eth"), Item("void"), Item("arp_eth_ipv4")]),
    transfer([Item("vlan"), Item.exact("vlan", pcp=3), Item("arp_eth_ipv4")]),
    transfer([Item.exact("vlan", has_more_vlan=0), Item("ipv4", spec={"src": 1}), Item("sctp")]),
    transfer([Item.exact("ipv6", flow=0xFFFFF), Item("gre")]),
    transfer([Item.exact("ipv6_frag_ext", frag_data=1), Item("icmp6", spec={"type": 2})]),
    transfer([Item("stt", spec={"context": 1 << 63}), Item("eth"), Item("ipv4"), Item("gre")]),
    transfer([Item.exact("eth", has_vlan=0), Item("vlan")]),
]


def _placed(rules):
    RULES.extend(rules)
    return range(len(RULES) - len(rules), len(RULES))


_maker, _bits = RandomRules(Random(1), 4), Random(2).getrandbits
FLOW_NUMBERS = [_bits(48) for _ in range(280)]
RULES = []
RANDOM = _placed([*CORNERS, *(_maker.rule() for _ in range(400))])
FLOWS = _placed([flow_rule(flow, [Output(flow % 4)]) for flow in FLOW_NUMBERS])
REFUSED = _placed([rule for rule, *_ in REFUSALS])
