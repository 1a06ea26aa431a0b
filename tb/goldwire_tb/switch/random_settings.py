"""Random settings and rules for a switch, sized so that a few hundred frames reach every limit."""

from random import Random

from goldwire.flow import BondMode, PortConfig
from goldwire.switch import Classifier, Domain, EcnMarking, Pfc, QueueConfig, Role
from goldwire.switch.config import PRIORITIES
from goldwire.switch.controls import Duty
from goldwire.telemetry import DEFAULT_MARKER, MAX_HOPS, ReportRoute
from goldwire.wire import EtherType, Vlan
from goldwire_tb.flow.traffic import IPV4S, IPV6S, MACS, TUNNEL_IDS

MARKS = (1, 2, 0xFFFF_FFFF)
#: The priorities that frames mostly have, so that they meet in few queues.
BUSY_PRIORITIES = (0, 3, 5)

_DSCPS = 64
_TUNNEL = (
    f"set vxlan ip-version ipv4 vni 9 udp-src 0 udp-dst 4789 ip-src {IPV4S[0]} ip-dst {IPV4S[1]} "
    f"eth-src {MACS[0]} eth-dst {MACS[1]}"
)


class RandomSettings:
    def __init__(self, random: Random, ports: int) -> None:
        self._random = random
        self._ports = ports

    def rules(self) -> str:
        """Send most frames to one port, and give some of the rest a special fate."""
        random = self._random
        busy = self.port()
        lines = [_TUNNEL]
        for port in random.sample(range(self._ports), self._ports - (random.random() < 0.3)):
            fate = f"port_id id {busy if random.random() < 0.7 else self.port()}"
            lines.append(f"flow create {port} priority 9 ingress pattern end actions {fate} / end")
        patterns = [f"eth dst is {MACS[1]}", "eth / ipv6 / tcp", "eth / ipv4 / udp dst is 53"]
        for priority, pattern in enumerate(patterns, start=1):
            rule = f"priority {priority} transfer pattern {pattern} / end actions {self._actions()}"
            lines.append(f"flow create 0 {rule} / end")
        decap = f"vxlan vni is {TUNNEL_IDS[0]} / end actions vxlan_decap / port_id id {busy}"
        upcall = f"eth dst is {MACS[3]} / ipv6 / end actions queue index 1 / port_id id {busy}"
        lines.append(f"flow create 0 transfer pattern {decap} / end")
        lines.append(f"flow create 0 priority 4 transfer pattern {upcall} / end")
        return "\n".join(lines)

    def port(self) -> int:
        return self._random.randrange(self._ports)

    def port_config(self) -> PortConfig:
        random = self._random
        return PortConfig(
            mtu=random.choice([None, None, 1500, random.randint(68, 400)]),
            mac=random.choice([0, random.getrandbits(48)]),
            bond=tuple(random.sample(range(self._ports), random.choice([0, 0, 0, 2]))),
            bond_mode=random.choice(list(BondMode)),
        )

    def classifier(self) -> Classifier:
        random = self._random
        priorities = random.choice([BUSY_PRIORITIES, range(PRIORITIES)])
        return Classifier(
            trust=random.choice(["dscp", "dscp", "pcp"]),
            dscp_priorities=tuple(random.choices(priorities, k=_DSCPS)),
        )

    def queue(self, *, ecn: bool, pfc: bool, watchdog: bool) -> QueueConfig:
        random = self._random
        return QueueConfig(
            limit_bytes=random.choice([400_000, 400_000, random.randint(0, 6000)]),
            ecn=self._ecn() if ecn and random.random() < 0.8 else None,
            pfc=self._pfc(watchdog) if pfc and random.random() < 0.8 else None,
        )

    def domain(self) -> Domain:
        random = self._random
        return Domain(
            marker=random.choice([DEFAULT_MARKER, random.getrandbits(64)]),
            max_hops=random.choice([1, 8, MAX_HOPS]),
            payload_bytes=random.choice([96, 0, 256, random.randint(0, 256)]),
        )

    def duty(self) -> Duty:
        random = self._random
        role = random.choices(list(Role), weights=[3, 5, 2])[0]
        if role is Role.INGRESS:
            return Duty(role, ratio=random.choice([1, 1, 2, 5]), inline=random.random() < 0.5)
        return Duty(role)

    def report_route(self) -> ReportRoute:
        random = self._random
        source, destination = random.sample(random.choice([IPV4S, IPV6S]), 2)
        tpid = random.choice([EtherType.VLAN, 0x88A8])
        tag = Vlan(random.getrandbits(12), random.getrandbits(3), tpid=tpid)
        return ReportRoute(
            src_mac=random.randbytes(6).hex(":"),
            dst_mac=random.randbytes(6).hex(":"),
            src_ip=source,
            dst_ip=destination,
            vlan=random.choice([None, tag]),
            dscp=random.randrange(_DSCPS),
            ttl=random.getrandbits(8),
            gre_protocol=random.getrandbits(16),
        )

    def _actions(self) -> str:
        random = self._random
        first, second = (f"port_id id {port}" for port in random.sample(range(self._ports), 2))
        mark = f"mark id {random.choice(MARKS)}"
        return random.choice(
            [
                "drop",
                f"{first} / {second}",
                f"{mark} / {first}",
                f"{mark} / {first} / {second}",
                f"{mark} / queue index 3 / {first}",
                f"set_ipv4_dscp dscp_value {random.randrange(_DSCPS)} / dec_ttl / {first}",
                f"{first} / of_push_vlan ethertype 0x8100 / {second}",
                f"vxlan_encap / {first}",
            ]
        )

    def _ecn(self) -> EcnMarking:
        random = self._random
        kmin = random.choice([0, random.randint(0, 2000)])
        kmax = kmin + random.choice([0, 3000, random.randint(0, 20_000)])
        pmax = random.choice([0, 1, random.random(), random.random()])
        return EcnMarking(kmin_bytes=kmin, kmax_bytes=kmax, pmax=pmax)

    def _pfc(self, has_watchdog: bool) -> Pfc:
        random = self._random
        xoff = random.randint(0, 2000)
        return Pfc(
            xoff_bytes=xoff,
            xon_bytes=random.randint(0, xoff),
            headroom_bytes=random.randint(0, 3000),
            pause_quanta=random.choice([0xFFFF, random.randint(200, 2000)]),
            watchdog_ns=random.randint(1, 5000) if has_watchdog else None,
            restore_ns=random.randint(1, 8000),
        )
