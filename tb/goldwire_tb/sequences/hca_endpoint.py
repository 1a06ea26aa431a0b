"""One host's part in random traffic."""

from random import Random

from goldwire.fabric import Host
from goldwire.verbs import CQ, MR, QP, Access
from goldwire.wire import MULTICAST_QPN
from goldwire_tb.scoreboards.hca_oracle import Oracle, Span

LONGEST_GAP = 70  # between the targets of two messages
FULL_ACCESS = Access.LOCAL_WRITE | Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC

_PAGE = 4096
_SOURCE_BYTES = 64 * 1024
_TARGET_BYTES = 256 * 1024
_REGIONS_OF_A_KIND = 3
_CQ_DEPTH = 1024


class Endpoint:
    """One host's queues and memory. Sources never change; a target byte serves once in a round."""

    def __init__(self, host: Host, oracle: Oracle, random: Random) -> None:
        self.host = host
        self._random = random
        self._pages_taken: set[int] = set()
        self.send_cq = host.create_cq(_CQ_DEPTH)
        self.recv_cq = host.create_cq(_CQ_DEPTH)
        kinds = range(_REGIONS_OF_A_KIND)
        self._sources = [self.new_region(_SOURCE_BYTES, Access.REMOTE_READ) for _ in kinds]
        self._targets = [self.new_region(_TARGET_BYTES, FULL_ACCESS) for _ in kinds]
        for region in (*self._sources, *self._targets):
            oracle.watch(region)
        self._used = dict.fromkeys(self._targets, 0)
        self.free_slots = list(range(host.query_device().max_qp))

    def create_qp(self, depth: int, *, send_cq: CQ | None = None) -> QP:
        """A QP with a random number, so that every bit of a QPN and of its slot is at work."""
        slots = self.host.query_device().max_qp
        slot = self.free_slots.pop(self._random.randrange(len(self.free_slots)))
        return self.host.pd.create_qp(
            send_cq=send_cq or self.send_cq,
            recv_cq=self.recv_cq,
            max_send_wr=depth,
            max_recv_wr=depth,
            qp_num=slot + slots * self._random.randrange(1, MULTICAST_QPN // slots),
        )

    def close_qp(self, qp: QP) -> None:
        qp.close()
        self.free_slots.append(qp.qp_num % self.host.query_device().max_qp)

    def start_round(self) -> None:
        self._used = dict.fromkeys(self._targets, 0)

    def room(self) -> int:
        return _TARGET_BYTES - min(self._used.values())

    def source(self, length: int) -> Span:
        region = self._random.choice(self._sources)
        last = _SOURCE_BYTES - length
        at_an_edge = self._random.random() < 0.2
        offset = self._random.choice([0, last]) if at_an_edge else self._random.randint(0, last)
        return Span(region, offset, length)

    def target(self, length: int, *, alignment: int = 1) -> Span:
        region = min(self._targets, key=self._used.__getitem__)
        offset = self._used[region] + self._random.randrange(LONGEST_GAP)
        offset += -(region.addr + offset) % alignment
        self._used[region] = offset + length
        return Span(region, offset, length)

    def new_region(self, length: int, access: int) -> MR:
        """A region at any virtual address, on pages from all over host memory."""
        random = self._random
        address = random.getrandbits(random.choice([32, 47, 63]))
        page_count = -(-(address % _PAGE + length) // _PAGE)
        upper_half = range(self.host.device.memory.size // 2, self.host.device.memory.size, _PAGE)
        while self._pages_taken & set(pages := random.sample(upper_half, page_count)):
            continue
        self._pages_taken.update(pages)
        buffer = self.host.alloc_buffer(length, addr=address, pages=pages)
        buffer.write(random.randbytes(length))
        return self.host.pd.reg_mr(buffer, access)
