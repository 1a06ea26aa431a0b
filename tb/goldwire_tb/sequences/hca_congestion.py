"""A hop that marks frames and forges CNPs at random, and random parameters for DCQCN."""

from random import Random

from goldwire.fabric import RawPort
from goldwire.verbs import Dcqcn
from goldwire.wire import ECN_MASK, Ecn, cnp, decode, encode

_MARK_CHANCE = 0.15
_FORGERY_CHANCE = 0.03

#: A rate well under what the slowest memory lets the HCA send, which does not recover in a test.
LASTING_CUT = Dcqcn(line_rate_gbps=0.4, min_rate_gbps=0.2, increase_period_ns=4_000_000)


class CongestedPort(RawPort):
    """What one port of a hop receives leaves by the other."""

    other: RawPort

    def __init__(self, random: Random) -> None:
        super().__init__()
        self._random = random

    def receive(self, frame: bytes) -> None:
        route, packet, _ = decode(frame)
        if self._random.random() < _FORGERY_CHANCE:
            self.other.send(encode(route, cnp(packet.dest_qp, pkey=packet.pkey)))
        if route.traffic_class & ECN_MASK and self._random.random() < _MARK_CHANCE:
            frame = encode(route._replace(traffic_class=route.traffic_class | Ecn.CE), packet)
        self.other.send(frame)


def congested_hop(random: Random) -> tuple[RawPort, RawPort]:
    near, far = CongestedPort(random), CongestedPort(random)
    near.other, far.other = far, near
    return near, far


def random_dcqcn(random: Random) -> Dcqcn:
    """Rates near those of the simulated HCA, and a recovery quick enough for a short test."""
    line_rate_gbps = random.uniform(1, 8)
    return Dcqcn(
        line_rate_gbps=line_rate_gbps,
        cnp_dscp=random.getrandbits(6),
        cnp_priority=random.getrandbits(3),
        cnp_interval_ns=random.randint(1, 60_000),
        gain=2.0 ** -random.randint(1, 4),
        alpha_period_ns=random.randint(10_000, 60_000),
        increase_period_ns=random.randint(20_000, 100_000),
        increase_bytes=random.randint(1000, 10_000),
        fast_recovery_steps=random.randint(0, 3),
        additive_step_gbps=random.uniform(0.01, 0.3),
        hyper_step_gbps=random.uniform(0, 0.5),
        min_rate_gbps=line_rate_gbps * random.uniform(0.05, 0.3),
    )
