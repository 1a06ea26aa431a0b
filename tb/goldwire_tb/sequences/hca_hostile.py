"""QPs of every type under scapy peers that break the rules."""

from contextlib import suppress
from random import Random

from scapy.layers.l2 import Ether
from scapy.packet import Packet

from goldwire.fabric import Fabric, Host, RawPort
from goldwire.hca.directory import RESPONSE_OPCODES
from goldwire.verbs import SRQ, Access, Feature, QpState, QpType, VerbsError
from goldwire.verbs.qp import GSI_QPN
from goldwire_tb.layers import BTH
from goldwire_tb.sequences.hca_mutations import mutate
from goldwire_tb.sequences.hca_victim import (
    Addresses,
    Shared,
    Victim,
    random_receive,
)

_VLAN = 7
_REGION_BYTES = 16 * 1024
_CQ_DEPTH = 1024
_SRQ_DEPTH = 8
_LONGEST_PAUSE_NS = 20_000
_FEATURE_OF_TYPE = {QpType.RC: Feature.RC_WRITE, QpType.UC: Feature.UC, QpType.UD: Feature.UD}


class HostileTraffic:
    """Only the scoreboard and the wire checker judge this traffic: it has no intended outcome."""

    def __init__(self, fabric: Fabric, host: Host, random: Random) -> None:
        self._fabric = fabric
        self._host = host
        self._random = random
        self._features = features = host.query_device().features
        self._port = RawPort()
        fabric.link(host, self._port)
        self._shared = self._make_shared()
        self._srq = host.pd.create_srq(max_wr=_SRQ_DEPTH) if Feature.SRQ in features else None
        types = [kind for kind, feature in _FEATURE_OF_TYPE.items() if feature in features]
        self._victims = [self._new_victim(kind) for kind in (QpType.RC, QpType.RC, *types)]
        if Feature.UD in features:
            self._victims.append(self._new_victim(QpType.UD, GSI_QPN))

    def step(self) -> None:
        """Some messages, each perhaps with a spoilt packet, and the answers to the HCA's own."""
        random = self._random
        if self._srq:
            self._refill(self._srq)
        if Feature.EVENTS in self._features and random.random() < 0.2:
            self._shared.cq.req_notify(solicited_only=random.random() < 0.5)
        for victim in random.choices(self._victims, k=random.randint(1, 5)):
            if random.random() < 0.8:
                victim.post_receives()
            for _ in range(random.choice([0, 0, 1, 3])):
                victim.post_send()
            self._send(victim.peer.request())
        self._answer_requests()
        self._fabric.run(random.randrange(_LONGEST_PAUSE_NS))
        self._poll()
        self._tend_states()

    def _make_shared(self) -> Shared:
        host, random = self._host, self._random
        addresses = [Addresses(host.add_gid("192.0.2.1"), "192.0.2.1", "192.0.2.66", None)]
        if {Feature.IPV6, Feature.VLAN} <= self._features:
            index = host.add_gid("2001:db8::1", vlan=_VLAN)
            addresses.append(Addresses(index, "2001:db8::1", "2001:db8::66", _VLAN))
        remote_write = Access.LOCAL_WRITE | Access.REMOTE_WRITE | Access.REMOTE_ATOMIC
        readable, writable, results = (
            host.pd.reg_mr(random.randbytes(_REGION_BYTES), access, addr=random.getrandbits(47))
            for access in (Access.REMOTE_READ, remote_write | Access.MW_BIND, Access.LOCAL_WRITE)
        )
        return Shared(
            host=host,
            addresses=addresses,
            cq=host.create_cq(_CQ_DEPTH),
            readable=readable,
            writable=writable,
            results=results,
        )

    def _new_victim(self, qp_type: QpType, qp_num: int | None = None) -> Victim:
        srq = self._srq if qp_type != QpType.UC and self._random.random() < 0.3 else None
        return Victim(self._shared, qp_type, self._random, srq=srq, qp_num=qp_num)

    def _refill(self, srq: SRQ) -> None:
        with suppress(VerbsError):  # it is full
            for _ in range(self._random.randint(0, 2)):
                srq.post_recv(random_receive(self._shared.writable, self._random))
        if Feature.EVENTS in self._features and self._random.random() < 0.05:
            srq.modify(srq_limit=self._random.randint(0, _SRQ_DEPTH))

    def _send(self, packets: list[Packet]) -> None:
        """A spoilt copy goes before its packet, so that the stream goes on if it is dropped."""
        for packet in packets:
            if self._random.random() < 0.25:
                self._port.send(mutate(packet, self._random))
            self._port.send(bytes(packet))

    def _by_number(self) -> dict[int, Victim]:
        return {victim.qp.qp_num: victim for victim in self._victims}

    def _answer_requests(self) -> None:
        victims = self._by_number()
        for packet in map(Ether, self._port.take()):
            victim = victims.get(packet[BTH].dqpn)
            is_request = packet[BTH].opcode not in RESPONSE_OPCODES
            is_heard = self._random.random() < 0.9
            if victim and victim.qp.qp_type == QpType.RC and is_request and is_heard:
                self._send(victim.peer.responses(packet))

    def _poll(self) -> None:
        victims = self._by_number()
        for completion in self._shared.cq.poll():
            if victim := victims.get(completion.qp_num):
                victim.completed(completion)
        self._host.get_async_events()
        self._host.get_cq_events()

    def _tend_states(self) -> None:
        for index, victim in enumerate(self._victims):
            state, chance = victim.qp.state, self._random.random()
            # A stream that has lost step with its QP tests little, so all are renewed in time.
            if (state == QpState.ERR and chance < 0.7) or chance < 0.03:
                self._victims[index] = self._renew(victim)
            elif state != QpState.RTS or chance > 0.98:
                victim.pause_or_resume(state)

    def _renew(self, victim: Victim) -> Victim:
        qp = victim.qp
        victim.close()
        self._poll()
        return self._new_victim(qp.qp_type, GSI_QPN if qp.qp_num == GSI_QPN else None)
