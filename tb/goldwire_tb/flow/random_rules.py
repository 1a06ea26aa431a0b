"""Random rules over the values that `Traffic` draws from."""

from random import Random

from goldwire.flow import (
    Action,
    Attr,
    BondMode,
    Count,
    Decap,
    DecTtl,
    Drop,
    Encap,
    Field,
    Item,
    Jump,
    Mark,
    Output,
    PopVlan,
    PortConfig,
    PushVlan,
    Queue,
    Rss,
    Rule,
    Sample,
    SetField,
    SetMeta,
    Tunnel,
    TunnelType,
    Upcall,
    address,
)
from goldwire.flow.actions import FIELD_BITS
from goldwire.flow.items import ITEM_FIELDS
from goldwire_tb.flow.traffic import IPV4S, IPV6S, L4_PORTS, MACS, TUNNEL_IDS, VIDS

_GROUPS = (0, 0, 0, 0, 1, 1, 2, 70_000)
_MARKS = (1, 0xDEAD_BEEF)
_GENEVE_OPTIONS = (b"", bytes.fromhex("ffff01010a0b0c0d"), bytes.fromhex("01008000"))


def _ends(pool: tuple[str, ...]) -> dict[str, tuple[int, ...]]:
    return dict.fromkeys(["src", "dst"], tuple(map(address, pool)))


_POOLS: dict[str, dict[str, tuple[int, ...]]] = {
    "meta": {"data": _MARKS},
    "mark": {"id": _MARKS},
    "eth": {**_ends(MACS), "type": (0x0800, 0x0806, 0x8100), "has_vlan": (0, 1)},
    "vlan": {"vid": VIDS, "pcp": (0, 5), "inner_type": (0x0800, 0x86DD)},
    "ipv4": {
        **_ends(IPV4S),
        "tos": (0, 106),
        "ttl": (1, 64),
        "proto": (6, 17),
        "fragment_offset": (0, 9),
    },
    "ipv6": {
        **_ends(IPV6S),
        "tc": (0, 106),
        "hop": (1, 64),
        "proto": (6, 17),
        "has_frag_ext": (0, 1),
    },
    "tcp": {"src": L4_PORTS, "dst": L4_PORTS, "flags": (0x02, 0x10)},
    "udp": {"src": L4_PORTS, "dst": L4_PORTS},
    "icmp": {"type": (0, 8), "code": (0,)},
    "icmp6": {"type": (128,)},
    # A tunnel's first field is its ID.
    **{kind.value: {next(iter(ITEM_FIELDS[kind.value])): TUNNEL_IDS} for kind in TunnelType},
}
_CARRIERS = {TunnelType.VXLAN: "udp", TunnelType.GENEVE: "udp", TunnelType.STT: "tcp"}


class RandomRules:
    """Makes well-formed rules of every kind. A pipeline may still refuse some."""

    def __init__(self, random: Random, ports: int) -> None:
        self._random = random
        self._ports = ports

    def rule(self) -> Rule:
        random = self._random
        side = random.choices(["transfer", "ingress", "egress"], weights=[75, 15, 10])[0]
        is_acl = self._chance(0.6 if side == "egress" else 0.1)
        group = random.choice(_GROUPS)
        tunnel = random.choice(list(TunnelType)) if self._chance(0.4) else None
        pattern = self._pattern(tunnel, group)
        # Short patterns lose, or they would hide the rest.
        priority = random.randrange(2) + (0 if tunnel else max(5 - len(pattern), 0))
        attr = Attr(group=group, priority=priority, acl=is_acl, **{side: True})
        if is_acl:
            actions = self._acl_actions()
        elif side == "egress":
            actions = [*self._edits(), *self._maybe(0.3, Encap(self._tunnel()))]
        else:
            actions = self._actions(tunnel)
        return Rule(self._port(), attr, pattern, actions)

    def port_config(self) -> PortConfig:
        random = self._random
        return PortConfig(
            mtu=random.choice([None, None, 100, 1500]),
            mac=address(MACS[0]),
            promiscuous=self._chance(0.7),
            all_multicast=self._chance(0.5),
            bond=tuple(random.sample(range(self._ports), random.choice([0, 0, 2, 3]))),
            bond_mode=random.choice(list(BondMode)),
        )

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _maybe(self, probability: float, action: Action) -> list[Action]:
        return [action] if self._chance(probability) else []

    def _port(self) -> int:
        return self._random.randrange(self._ports)

    def _pattern(self, tunnel: TunnelType | None, group: int) -> list[Item]:
        names = [self._random.choice(["meta", "mark"])] if group and self._chance(0.2) else []
        if tunnel is None:
            names += self._layers()
        elif tunnel is TunnelType.PBB:
            names += ["eth", "pbb"]
        else:
            outer = ["eth", self._random.choice(["ipv4", "ipv6"])] if self._chance(0.5) else []
            carrier = [_CARRIERS[tunnel]] if outer and tunnel in _CARRIERS else []
            names += [*outer, *carrier, tunnel.value]
        if tunnel and self._chance(0.3):
            names += self._layers()
        items = [self._item(name) for name in names]
        if self._chance(0.1):
            items.insert(0, Item.exact("represented_port", ethdev_port_id=self._port()))
        return items

    def _layers(self) -> list[str]:
        names = ["eth"] + ["vlan"] * self._random.choices(range(3), weights=[75, 18, 7])[0]
        if self._chance(0.75):
            names.append(self._random.choice(["ipv4", "ipv6"]))
            if self._chance(0.6):
                icmp = "icmp" if names[-1] == "ipv4" else "icmp6"
                names.append(self._random.choice(["tcp", "tcp", "udp", "udp", icmp]))
        return names

    def _item(self, name: str) -> Item:
        if self._chance(0.65):
            return Item(name)
        random = self._random
        field, pool = random.choice(list(_POOLS[name].items()))
        value, layout = random.choice(pool), ITEM_FIELDS[name][field]
        if layout.bits <= 16 and len(pool) > 1 and self._chance(0.15):
            low, high = sorted(random.sample(pool, 2))
            return Item(name, spec={field: low}, last={field: high}, mask={field: layout.full_mask})
        if self._chance(0.3):
            return Item(name, spec={field: value}, mask={field: random.getrandbits(layout.bits)})
        return Item.exact(name, **{field: value})

    def _actions(self, tunnel: TunnelType | None) -> list[Action]:
        actions = self._maybe(0.3, Count())
        destination = self._random.choice([Output(self._port()), Output(0), Queue(1), Upcall()])
        mirror = (*self._maybe(0.5, Encap(self._tunnel())), destination)
        actions += self._maybe(0.15, Sample(self._random.choice([1, 1, 1, 3]), mirror))
        if self._chance(0.8 if tunnel else 0.1):
            actions += [*self._maybe(0.1, self._edit()), Decap(tunnel or TunnelType.VXLAN)]
        actions += self._edits()
        return actions + self._fate()

    def _fate(self) -> list[Action]:
        random = self._random
        output, jump = Output(self._port()), Jump(random.choice(_GROUPS[2:]))
        queues = tuple(random.randrange(256) for _ in range(random.randint(1, 7)))
        fates: list[tuple[list[Action], int]] = [
            ([output], 25),
            ([Encap(self._tunnel()), output], 25),
            ([Encap(self._tunnel()), *self._edits(), output], 8),
            ([Output(self._port()), *self._edits(), output], 10),
            ([jump], 20),
            ([output, jump], 3),
            ([Drop()], 4),
            ([Upcall()], 2),
            ([Queue(queues[0])], 2),
            ([Rss(queues)], 3),
            ([], 1),
        ]
        return random.choices([fate for fate, _ in fates], [weight for _, weight in fates])[0]

    def _acl_actions(self) -> list[Action]:
        dscp = SetField(Field.IPV4_DSCP, self._random.randrange(64))
        return [self._random.choice([Count(), Count(), Mark(_MARKS[0]), dscp, Upcall(), Drop()])]

    def _edits(self) -> list[Action]:
        return [self._edit() for _ in range(self._random.choice([0, 0, 1, 1, 2, 4]))]

    def _edit(self) -> Action:
        random = self._random
        if self._chance(0.55):
            field = random.choice(list(Field))
            return SetField(field, random.getrandbits(FIELD_BITS[field]))
        value = random.choice(_MARKS)
        meta = SetMeta(value, random.choice([0xFFFF_FFFF, 0xFFFF]))
        return random.choice([DecTtl(), PushVlan(), PushVlan(0x88A8), PopVlan(), Mark(value), meta])

    def _tunnel(self) -> Tunnel:
        random = self._random
        kind, ipv6 = random.choice([TunnelType.VXLAN, *TunnelType]), self._chance(0.5)
        return Tunnel(
            type=kind,
            id=random.getrandbits(24),
            eth_src=random.getrandbits(48),
            eth_dst=random.getrandbits(48),
            vlan_tci=random.choice([None, None, random.getrandbits(16)]),
            ipv6=ipv6,
            ip_src=random.getrandbits(128 if ipv6 else 32),
            ip_dst=random.getrandbits(128 if ipv6 else 32),
            dscp=random.choice([0, 46]),
            ttl=random.choice([64, 255]),
            src_port=random.choice([0, 0, 49200]),
            dst_port=random.choice([None, None, 8472]),
            flow_id=random.choice([0, 7, None]),
            options=random.choice(_GENEVE_OPTIONS) if kind is TunnelType.GENEVE else b"",
        )
