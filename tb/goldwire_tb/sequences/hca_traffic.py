"""Random verbs traffic between two hosts of a fabric, with the end-to-end oracle watching."""

from dataclasses import dataclass
from random import Random

from goldwire.fabric import Fabric, Host
from goldwire.verbs import (
    QP,
    Access,
    AHAttr,
    Feature,
    GidType,
    QpState,
    connect_qps,
)
from goldwire.wire import PATH_MTUS, PSN_MASK
from goldwire_tb.scoreboards.hca_oracle import Oracle
from goldwire_tb.sequences.hca_endpoint import Endpoint
from goldwire_tb.sequences.hca_messages import MessageMaker
from goldwire_tb.sequences.hca_upsets import Upset, Upsets

_SEND_QUEUE_DEPTH = 128
_LONGEST_LIST = 4  # of work requests behind one doorbell
_LONGEST_PAUSE_NS = 20_000
_UPSET_CHANCE = 0.3
_ROUND_LIMIT_NS = 20_000_000_000
_AFTERMATH_NS = 200_000  # for duplicates and late frames to arrive
_REMOTE_ACCESS = Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC


@dataclass(frozen=True, kw_only=True)
class TrafficPlan:
    """How much traffic, and how rough. Every round ends with all its messages checked."""

    connections: int = 12
    rounds: int = 4
    messages_per_round: int = 60
    longest_message: int = 12_000
    #: That time passes after a list of work requests.
    pause_chance: float = 0.5
    #: The choices of local ACK timeout. Below `patient_timeout` a QP may run out of retries.
    timeouts: tuple[int, ...] = (16,)
    patient_timeout: int = 11
    #: What may follow a list of work requests, after the first round. That connection then rests.
    upsets: tuple[Upset, ...] = ()


def add_addresses(first: Host, second: Host) -> int:
    """Give both hosts one GID of each kind that both support, and return how many that is."""
    features = first.query_device().features & second.query_device().features
    vlan = 100 if Feature.VLAN in features else None
    kinds = [("192.0.2.{}", GidType.ROCE_V2, None), ("198.51.100.{}", GidType.ROCE_V2, vlan)]
    if Feature.IPV6 in features:
        kinds.append(("2001:db8::{}", GidType.ROCE_V2, vlan))
    if Feature.ROCE_V1 in features:
        kinds.append(("fe80::{}", GidType.ROCE_V1, None))
    for number, host in enumerate((first, second), start=1):
        for address, gid_type, tag in kinds:
            host.add_gid(address.format(number), gid_type=gid_type, vlan=tag)
    return len(kinds)


class RandomTraffic:
    """Runs every operation that both hosts support, in both directions, on many RC connections."""

    def __init__(
        self,
        fabric: Fabric,
        hosts: tuple[Host, Host],
        plan: TrafficPlan,
        oracle: Oracle,
        random: Random,
    ) -> None:
        self._fabric = fabric
        self._plan = plan
        self._oracle = oracle
        self._random = random
        self._gids = add_addresses(*hosts)
        self._ends = [Endpoint(host, oracle, random) for host in hosts]
        self._maker = MessageMaker(self._ends, oracle, random, plan.longest_message)
        self._upsets = Upsets(self._ends, oracle, random, self._maker.wr_ids, self._poll)
        self._connections: list[tuple[QP, QP]] = []

    def run(self) -> None:
        for number in range(self._plan.rounds):
            self.run_round(self._plan.upsets if number > 0 else ())

    def run_round(self, upsets: tuple[Upset, ...] = ()) -> None:
        self._mend_connections()
        self._post_round(upsets)
        self._finish_round()

    def qps(self, host: Host) -> list[QP]:
        return [qp for pair in self._connections for qp in pair if qp.context is host]

    def _mend_connections(self) -> None:
        for connection in [pair for pair in self._connections if self._oracle.may_fail(pair[0])]:
            self._connections.remove(connection)
            for end, qp in zip(self._ends, connection, strict=True):
                self._oracle.forget(qp)
                end.close_qp(qp)
        while len(self._connections) < self._plan.connections:
            self._connections.append(self._connect())

    def _connect(self) -> tuple[QP, QP]:
        random = self._random
        first, second = (end.create_qp(_SEND_QUEUE_DEPTH) for end in self._ends)
        largest_mtu = min(end.host.query_device().max_mtu for end in self._ends)
        timeout = random.choice(self._plan.timeouts)
        connect_qps(
            first,
            second,
            ah_attr=self._path(),
            qp_access_flags=_REMOTE_ACCESS,
            path_mtu=random.choice([mtu for mtu in PATH_MTUS if mtu <= largest_mtu]),
            sq_psn=self._first_psn(),
            rq_psn=self._first_psn(),
            timeout=timeout,
            retry_cnt=7,
            rnr_retry=7,
        )
        self._oracle.connect(first, second)
        if timeout < self._plan.patient_timeout:
            self._oracle.allow_failure(first)
        return first, second

    def _path(self) -> AHAttr:
        random = self._random
        return AHAttr(
            sgid_index=random.randrange(self._gids),
            hop_limit=random.randint(1, 255),
            traffic_class=random.getrandbits(8),
            flow_label=random.getrandbits(20),
            sl=random.getrandbits(3),
        )

    def _first_psn(self) -> int:
        near_the_wrap = PSN_MASK - self._random.randrange(20)
        return self._random.choice([near_the_wrap, self._random.getrandbits(24)])

    def _post_round(self, upsets: tuple[Upset, ...]) -> None:
        random = self._random
        stopped: set[tuple[QP, QP]] = set()
        posted = 0
        while posted < self._plan.messages_per_round and self._maker.has_room(_LONGEST_LIST):
            running = [pair for pair in self._connections if pair not in stopped]
            if not running:
                return
            connection = random.choice(running)
            qp, peer = random.sample(connection, 2)
            count = random.randint(1, _LONGEST_LIST)
            if self._oracle.outstanding(qp) + count < _SEND_QUEUE_DEPTH:
                self._maker.post(qp, peer, count)
            posted += count
            if random.random() < self._plan.pause_chance:
                self._fabric.run(random.randrange(_LONGEST_PAUSE_NS))
                self._poll()
            if upsets and random.random() < _UPSET_CHANCE:
                self._upsets.strike(random.choice(upsets), qp, peer)
                stopped.add(connection)

    def _poll(self) -> bool:
        for end in self._ends:
            for completion in end.send_cq.poll():
                self._oracle.send_completed(end.host, completion)
            for completion in end.recv_cq.poll():
                self._oracle.receive_completed(end.host, completion)
        return self._oracle.all_done()

    def _finish_round(self) -> None:
        self._fabric.run_until(self._poll, _ROUND_LIMIT_NS)
        for pair in self._connections:
            if self._oracle.may_fail(pair[0]):
                self._silence(pair)
        self._fabric.run(_AFTERMATH_NS)
        self._poll()
        self._oracle.end_round()
        self._upsets.clean_up()
        for end in self._ends:
            end.start_round()

    def _silence(self, connection: tuple[QP, QP]) -> None:
        """Keep the frames of a failed connection that are still on their way out of memory."""
        for qp in connection:
            if qp.state != QpState.RESET:
                qp.modify(qp_state=QpState.ERR)
