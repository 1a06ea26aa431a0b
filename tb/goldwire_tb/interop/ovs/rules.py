"""Random rules, each written twice: for testpmd, and in OpenFlow."""

from collections.abc import Sequence
from ipaddress import ip_address
from random import Random
from typing import NamedTuple

from goldwire.flow import address
from goldwire_tb.flow.traffic import IPV4S, IPV6S, MACS, TUNNEL_IDS, VIDS
from goldwire_tb.interop.ovs.network import (
    DSCPS,
    L4_PORTS,
    LOCAL_MAC,
    PLAIN_PORTS,
    REMOTE_MAC,
    TUNNEL_ENDS,
    TUNNELS,
    UPLINK,
    Tunnel,
)

_LAST_GROUP = 2
_TOP_PRIORITY = 1000
_METADATA = (1, 0xDEAD_BEEF)
_TRANSPORTS = {"tcp": 6, "udp": 17}
# OpenFlow sends nothing back to the port that it came from, so table 0 forgets which that was.
_PREAMBLE = (
    "table=0,actions=move:NXM_OF_IN_PORT[]->NXM_NX_REG0[0..15],set_field:0->in_port,goto_table:1"
)


class Words(NamedTuple):
    """The same thing in both languages."""

    testpmd: str
    openflow: str


class RuleWriter:
    """Group N is table N + 1, the ingress port is reg0, and the metadata is reg1."""

    def __init__(self, random: Random, *, encapsulates: bool) -> None:
        self._random = random
        self._encapsulates = encapsulates
        #: The items of the rule in hand: OpenFlow edits only headers that a rule has matched.
        self._layers: list[str] = []
        #: The `set` commands that the rule in hand needs.
        self._settings: list[str] = []

    def write(self, count: int) -> Words:
        """Return two files of so many rules, and of a last resort for each place."""
        random = self._random
        places: list[int | Tunnel | None] = [*PLAIN_PORTS, *TUNNELS]
        rules = []
        for priority in range(count):
            group = random.choice([0, 0, 0, 1, _LAST_GROUP])
            place = random.choice([*places, *PLAIN_PORTS * 3]) if group == 0 else None
            rules.append(self._rule(group, place, priority, is_choosy=True))
        last = [(0, place) for place in places] + [(1, None), (_LAST_GROUP, None)]
        rules += [self._rule(*where, count, is_choosy=False) for where in last if self._chance(0.9)]
        testpmd, openflow = zip(*rules, strict=True)
        return Words("\n".join([*testpmd, ""]), "\n".join([_PREAMBLE, *openflow, ""]))

    def _rule(
        self, group: int, place: int | Tunnel | None, priority: int, is_choosy: bool
    ) -> Words:
        self._layers, self._settings = [], []
        items, actions = [], []
        if isinstance(place, Tunnel):
            start = f"flow create {UPLINK} priority {priority} ingress"
            items.append(self._tunnel_match(place))
            actions.append(Words(f"{place.kind}_decap", ""))
        elif place is not None:
            start = f"flow create {place} priority {priority} ingress"
            items.append(Words("", f"reg0={place}"))
        else:
            start = f"flow create 0 group {group} priority {priority} transfer"
            if is_choosy and self._chance(0.3):
                data = self._random.choice(_METADATA)
                items.append(Words(f"meta data is {data}", f"reg1={data}"))
        items += self._match() if is_choosy else [Words("eth", "")]
        actions += self._edits() + self._fate(group)
        pattern, effect = _joined(items), _joined(actions)
        ours = f"{start} pattern {pattern.testpmd} / end actions {effect.testpmd} / end"
        theirs = f"table={group + 1},priority={_TOP_PRIORITY - priority},{pattern.openflow}"
        return Words("\n".join([*self._settings, ours]), f"{theirs} actions={effect.openflow}")

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _tunnel_match(self, tunnel: Tunnel) -> Words:
        number = self._random.choices(TUNNEL_IDS, weights=[4, 1])[0]
        header = "nvgre tni" if tunnel.kind == "nvgre" else f"udp / {tunnel.kind} vni"
        return Words(
            f"eth / ipv{tunnel.ip_version} / {header} is {number}",
            f"reg0={tunnel.ovs_port},tun_id={tunnel.ovs_key(number)}",
        )

    def _match(self) -> list[Words]:
        random = self._random
        ends = [self._masked(end, f"eth_{end}", MACS, 48) for end in ("src", "dst")]
        items = [self._item("eth", "", ends, 0.2)]
        if self._chance(0.25):
            vid, pcp = random.choice(VIDS), random.choice([0, 5])
            fields = [
                Words(f"vid is {vid}", f"vlan_tci={0x1000 | vid}/0x1fff"),
                Words(f"pcp is {pcp}", f"vlan_tci={0x1000 | pcp << 13}/0xf000"),
            ]
            tag = random.choice([*fields, Words("", "vlan_tci=0x1000/0x1000")])
            items.append(self._item("vlan", "", [tag], 1))
        if self._chance(0.9):
            version = random.choice([4, 6])
            items.append(self._ip(version))
            if self._chance(0.6):
                items.append(self._transport(version))
        return items

    def _ip(self, version: int) -> Words:
        dscp, ttl = self._random.choice(DSCPS), self._random.choice([1, 63, 64])
        if version == 4:
            name, pool, bits, tos, hops = "ip", IPV4S, 32, "tos", "ttl"
        else:
            name, pool, bits, tos, hops = "ipv6", IPV6S, 128, "tc", "hop"
        fields = [self._masked(end, f"{name}_{end}", pool, bits) for end in ("src", "dst")]
        if self._chance(0.3):
            fields.append(Words(f"{tos} spec {dscp << 2} {tos} mask 0xfc", f"ip_dscp={dscp}"))
            fields.append(Words(f"{hops} is {ttl}", f"nw_ttl={ttl}"))
        return self._item(f"ipv{version}", name, fields, 0.25)

    def _transport(self, version: int) -> Words:
        name = self._random.choice(["tcp", "tcp", "udp", "udp", "icmp"])
        if name == "icmp":
            name, protocol, echo = ("icmp", 1, 8) if version == 4 else ("icmp6", 58, 128)
            fields = [Words(f"type is {echo}", f"icmp_type={echo}")]
        else:
            protocol = _TRANSPORTS[name]
            ports = [str(port) for port in L4_PORTS]
            fields = [self._masked(end, f"{name}_{end}", ports, 16) for end in ("src", "dst")]
        if name == "tcp":
            fields.append(Words("flags spec 0x02 flags mask 0x12", "tcp_flags=0x02/0x12"))
        # To us a later fragment has no transport header.
        return self._item(name, f"nw_proto={protocol},ip_frag=not_later", fields, 0.25)

    def _item(self, name: str, openflow: str, fields: list[Words], chance: float) -> Words:
        self._layers.append(name)
        chosen = [field for field in fields if self._chance(chance)]
        return Words(
            " ".join([name, *(field.testpmd for field in chosen)]),
            ",".join([openflow, *(field.openflow for field in chosen)]),
        )

    def _masked(self, ours: str, theirs: str, pool: Sequence[str], bits: int) -> Words:
        random, text = self._random, self._random.choice(pool)
        full = (1 << bits) - 1
        mask = random.choice(
            [full, full << random.randrange(bits) & full, random.getrandbits(bits)]
        )
        if bits == 128:
            mask |= 0xC << 124  # ovs-ofctl takes a mask that starts with a digit for a length
        value = (int(text) if bits == 16 else address(text)) & mask
        value_text, mask_text = _text(value, bits), _text(mask, bits)
        return Words(
            f"{ours} spec {value_text} {ours} mask {mask_text}",
            f"{theirs}={value_text}/{mask_text}",
        )

    def _edits(self) -> list[Words]:
        random, layers = self._random, self._layers
        data, ttl = random.choice(_METADATA), random.choice([1, 2, 64, 255])
        edits = [Words(f"set_meta data {data}", f"set_field:{data}->reg1")]
        for end in ("src", "dst"):
            edits.append(self._set(f"set_mac_{end} mac_addr", f"eth_{end}", MACS[:2]))
            if "ipv4" in layers:
                edits.append(self._set(f"set_ipv4_{end} ipv4_addr", f"ip_{end}", IPV4S))
            if "ipv6" in layers:
                edits.append(self._set(f"set_ipv6_{end} ipv6_addr", f"ipv6_{end}", IPV6S))
            if layers and layers[-1] in _TRANSPORTS:
                edits.append(self._set(f"set_tp_{end} port", f"{layers[-1]}_{end}", L4_PORTS))
        for name in (name for name in layers if name.startswith("ip")):
            edits.append(self._set(f"set_{name}_dscp dscp_value", "ip_dscp", DSCPS))
            edits.append(Words(f"set_ttl ttl_value {ttl}", f"mod_nw_ttl:{ttl}"))
            edits += [Words("dec_ttl", "dec_ttl")] * 2
        chosen = random.choices(edits, k=random.choice([0, 1, 2, 3]))
        if "vlan" in layers and self._chance(0.4):
            layers.remove("vlan")
            return [*chosen, Words("of_pop_vlan", "pop_vlan")]
        return chosen + (self._tag() if "vlan" in layers and self._chance(0.5) else [])

    def _set(self, ours: str, theirs: str, pool: Sequence[object]) -> Words:
        value = self._random.choice(pool)
        return Words(f"{ours} {value}", f"set_field:{value}->{theirs}")

    def _tag(self) -> list[Words]:
        vid, pcp = self._random.choice(VIDS), self._random.randrange(8)
        return [
            Words(f"of_set_vlan_vid vlan_vid {vid}", f"set_field:{0x1000 | vid}->vlan_vid"),
            Words(f"of_set_vlan_pcp vlan_pcp {pcp}", f"set_field:{pcp}->vlan_pcp"),
        ]

    def _fate(self, group: int) -> list[Words]:
        random = self._random
        first, second = (self._output(port) for port in random.sample(PLAIN_PORTS, 2))
        if self._chance(0.05):
            return [Words("drop", "exit")]
        actions = [first, *self._edits()] if self._chance(0.2) else []
        if group < _LAST_GROUP and self._chance(0.35):
            target = random.randint(group + 1, _LAST_GROUP)
            return [*actions, Words(f"jump group {target}", f"goto_table:{target + 1}")]
        if self._chance(0.25):
            # OpenFlow's new tag is a copy of the old one, and ours is zero, so both are then set.
            tpid = random.choice(["0x8100", "0x88a8"])
            actions += [Words(f"of_push_vlan ethertype {tpid}", f"push_vlan:{tpid}"), *self._tag()]
        if self._encapsulates and self._chance(0.4):
            return [*actions, self._encapsulation(), self._output(UPLINK)._replace(openflow="")]
        return [*actions, second]

    def _output(self, port: int) -> Words:
        return Words(f"represented_port ethdev_port_id {port}", f"output:{port}")

    def _encapsulation(self) -> Words:
        tunnel, number = self._random.choice(TUNNELS), self._random.getrandbits(24)
        local, remote = TUNNEL_ENDS[tunnel.ip_version]
        self._settings.append(
            f"set {tunnel.kind} ip-version ipv{tunnel.ip_version} ip-src {local} ip-dst {remote}"
            f" eth-src {LOCAL_MAC} eth-dst {REMOTE_MAC}"
            f" {'tni' if tunnel.kind == 'nvgre' else 'vni'} {number}"
        )
        theirs = f"set_field:{tunnel.ovs_key(number)}->tun_id,output:{tunnel.ovs_port}"
        return Words(f"{tunnel.kind}_encap", theirs)


def _joined(parts: list[Words]) -> Words:
    testpmd, openflow = (filter(None, words) for words in zip(*parts, strict=True))
    return Words(" / ".join(testpmd), ",".join(openflow))


def _text(value: int, bits: int) -> str:
    if bits == 16:
        return str(value)
    packed = value.to_bytes(bits // 8)
    return packed.hex(":") if bits == 48 else str(ip_address(packed))
