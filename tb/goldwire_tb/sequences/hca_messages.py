"""Random work requests at any alignment, each with bytes of its own to land in."""

from collections.abc import Sequence
from itertools import count, pairwise
from random import Random

from goldwire.verbs import QP, Context, Feature, RecvWR, SendFlags, SendWR, WrOpcode
from goldwire.wire import PATH_MTUS
from goldwire_tb.scoreboards.hca_oracle import Effects, Oracle, Span
from goldwire_tb.sequences.hca_endpoint import LONGEST_GAP, Endpoint

_LONGEST_INLINE = 64
_ATOMIC_BYTES = 8

_NEEDS = {
    WrOpcode.RDMA_WRITE: {Feature.RC_WRITE},
    WrOpcode.RDMA_WRITE_WITH_IMM: {Feature.RC_SEND, Feature.IMMEDIATE},
    WrOpcode.SEND: {Feature.RC_SEND},
    WrOpcode.SEND_WITH_IMM: {Feature.RC_SEND, Feature.IMMEDIATE},
    WrOpcode.RDMA_READ: {Feature.RC_READ},
    WrOpcode.ATOMIC_CMP_AND_SWP: {Feature.ATOMICS},
    WrOpcode.ATOMIC_FETCH_AND_ADD: {Feature.ATOMICS},
}


def supported_opcodes(features: frozenset[Feature]) -> list[WrOpcode]:
    """Those that move data."""
    return [opcode for opcode, needs in _NEEDS.items() if needs <= features]


class MessageMaker:
    """Posts work requests, and tells the oracle what each must do."""

    def __init__(
        self, ends: Sequence[Endpoint], oracle: Oracle, random: Random, longest: int
    ) -> None:
        self._ends: dict[Context, Endpoint] = {end.host: end for end in ends}
        self._oracle = oracle
        self._random = random
        self._longest = longest
        self.wr_ids = count(1)
        devices = [end.host.query_device() for end in ends]
        self._features = frozenset.intersection(*(device.features for device in devices))
        self._max_sge = min(device.max_sge for device in devices)
        self._opcodes = supported_opcodes(self._features)

    def has_room(self, messages: int) -> bool:
        needed = messages * (self._longest + self._max_sge * LONGEST_GAP + _ATOMIC_BYTES)
        return all(end.room() > needed for end in self._ends.values())

    def post(self, qp: QP, peer: QP, messages: int) -> None:
        """Post a list of which the last, at least, is signalled."""
        requests = []
        for index in range(messages):
            request = SendWR(opcode=self._random.choice(self._opcodes), wr_id=next(self.wr_ids))
            if index < messages - 1 and self._random.random() < 0.5:
                request.send_flags = 0
            if self._random.random() < 0.1:
                request.send_flags |= SendFlags.FENCE
            self._oracle.sent(qp, request, self._fill(request, qp, peer))
            requests.append(request)
        qp.post_send(requests)

    def _fill(self, request: SendWR, qp: QP, peer: QP) -> Effects:
        """Choose the request's memory, and return what must land where."""
        local, remote = self._ends[qp.context], self._ends[peer.context]
        match request.opcode:
            case WrOpcode.RDMA_READ:
                source = remote.source(self._length())
                targets = [local.target(length) for length in self._split(source.length)]
                request.sg_list = [target.sge for target in targets]
                _aim(request, source)
                return _scatter(source.read(), targets)
            case WrOpcode.ATOMIC_CMP_AND_SWP | WrOpcode.ATOMIC_FETCH_AND_ADD:
                return self._fill_atomic(request, local, remote)
            case WrOpcode.SEND | WrOpcode.SEND_WITH_IMM:
                data = self._fill_payload(request, local)
                room = len(data) + self._random.choice([0, 0, 1, 5])
                targets = [remote.target(length) for length in self._split(room)]
                return self._post_receive(peer, request, targets, _scatter(data, targets))
            case _:
                data = self._fill_payload(request, local)
                target = remote.target(len(data))
                _aim(request, target)
                if request.opcode == WrOpcode.RDMA_WRITE:
                    return [(target, data)]
                return self._post_receive(peer, request, [], [(target, data)])

    def _fill_payload(self, request: SendWR, local: Endpoint) -> bytes:
        request.imm_data = self._random.getrandbits(32)
        if Feature.INLINE in self._features and self._random.random() < 0.15:
            request.inline_data = self._random.randbytes(self._random.randint(0, _LONGEST_INLINE))
            return request.inline_data
        sources = [local.source(length) for length in self._split(self._length())]
        request.sg_list = [source.sge for source in sources]
        return b"".join(source.read() for source in sources)

    def _fill_atomic(self, request: SendWR, local: Endpoint, remote: Endpoint) -> Effects:
        operand = remote.target(_ATOMIC_BYTES, alignment=_ATOMIC_BYTES)
        result = local.target(_ATOMIC_BYTES)
        _aim(request, operand)
        request.sg_list = [result.sge]
        before = int.from_bytes(operand.read(), "little")
        request.swap = request.compare_add = self._random.getrandbits(64)
        if request.opcode == WrOpcode.ATOMIC_FETCH_AND_ADD:
            after = (before + request.compare_add) % 2**64
        else:
            request.compare_add = self._random.choice([before, before ^ 1])
            after = request.swap if request.compare_add == before else before
        return [(operand, after.to_bytes(_ATOMIC_BYTES, "little")), (result, operand.read())]

    def _post_receive(
        self, peer: QP, request: SendWR, targets: list[Span], effects: Effects
    ) -> Effects:
        peer.post_recv(RecvWR(wr_id=request.wr_id, sg_list=[target.sge for target in targets]))
        self._oracle.will_receive(peer, request, effects)
        return effects

    def _length(self) -> int:
        """Mostly short, often within a few bytes of a whole number of packets, sometimes long."""
        random = self._random
        near_a_packet = random.choice(PATH_MTUS) * random.randint(1, 2) + random.randint(-4, 4)
        others = [random.randint(0, limit) for limit in (8, 300, self._longest)]
        return min(random.choice([near_a_packet, *others]), self._longest)

    def _split(self, length: int) -> list[int]:
        cuts = self._random.choices(range(length + 1), k=self._random.randrange(self._max_sge))
        return [end - start for start, end in pairwise([0, *sorted(cuts), length])]


def _aim(request: SendWR, span: Span) -> None:
    request.remote_addr, request.rkey = span.region.addr + span.offset, span.region.rkey


def _scatter(data: bytes, targets: list[Span]) -> Effects:
    effects = []
    for target in targets:
        piece, data = data[: target.length], data[target.length :]
        effects.append((target._replace(length=len(piece)), piece))
    return effects
