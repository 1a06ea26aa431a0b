"""What befalls a connection in mid-transfer. None of it may hang the HCA or harm another QP."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from enum import StrEnum, auto
from random import Random
from typing import Protocol, runtime_checkable

from goldwire.regs.hca import (
    COMPLETION_SIZE,
    RECEIVE_DOORBELL,
    SEND_DOORBELL,
    EventType,
    GatherEntry,
    SendHeader,
)
from goldwire.verbs import (
    CQ,
    MR,
    QP,
    SGE,
    Context,
    Feature,
    QpState,
    SendWR,
    WrOpcode,
    connect_qps,
)
from goldwire_tb.scoreboards.hca_oracle import Oracle
from goldwire_tb.sequences.hca_endpoint import FULL_ACCESS, Endpoint

_PAGE = 4096
_SPARE_BYTES = 3 * _PAGE
_LONGEST_PAUSE_NS = 30_000
_GATHER_OFFSET = 64
_TINY_CQ = 2
_BREAKING_LIMIT_NS = 10_000_000


class Upset(StrEnum):
    MOVE_TO_ERROR = auto()
    RESET = auto()
    DRAIN = auto()
    DEREGISTER = auto()
    BAD_LOCAL_KEY = auto()
    BAD_REMOTE_KEY = auto()
    MALFORMED_WQE = auto()
    DEAD_DOORBELL = auto()
    FULL_CQ = auto()
    UNREADABLE_PAGE = auto()
    UNWRITABLE_PAGE = auto()
    UNWRITABLE_CQ = auto()


STATE_CHANGES = (Upset.MOVE_TO_ERROR, Upset.RESET, Upset.DRAIN, Upset.DEREGISTER)
HOST_ERRORS = (
    Upset.BAD_LOCAL_KEY,
    Upset.BAD_REMOTE_KEY,
    Upset.MALFORMED_WQE,
    Upset.DEAD_DOORBELL,
    Upset.FULL_CQ,
)


@runtime_checkable
class _FallibleMemory(Protocol):
    def add_fault(self, address: int, length: int) -> None: ...

    def clear_faults(self) -> None: ...


class Upsets:
    """Each upset is the method of its name. `poll` hands waiting completions to the oracle."""

    def __init__(
        self,
        ends: Sequence[Endpoint],
        oracle: Oracle,
        random: Random,
        wr_ids: Iterator[int],
        poll: Callable[[], object],
    ) -> None:
        self._ends: dict[Context, Endpoint] = {end.host: end for end in ends}
        self._oracle = oracle
        self._random = random
        self._wr_ids = wr_ids
        self._poll = poll
        self._leftovers = ExitStack()
        self._done_this_round: set[Upset] = set()

    def strike(self, upset: Upset, qp: QP, peer: QP) -> None:
        """At most once in a round for each kind, which keeps within the tables of `small`."""
        if upset not in self._done_this_round:
            self._done_this_round.add(upset)
            getattr(self, f"_{upset}")(qp, peer)

    def clean_up(self) -> None:
        self._leftovers.close()
        self._done_this_round.clear()

    def _move_to_error(self, qp: QP, _peer: QP) -> None:
        self._oracle.allow_failure(qp)
        qp.modify(qp_state=QpState.ERR)

    def _reset(self, qp: QP, _peer: QP) -> None:
        self._oracle.allow_failure(qp)
        qp.modify(qp_state=QpState.RESET)
        self._poll()
        self._oracle.abandon(qp)

    def _drain(self, qp: QP, _peer: QP) -> None:
        if Feature.DRAIN in qp.context.query_device().features and not self._oracle.may_fail(qp):
            qp.modify(qp_state=QpState.SQD, en_sqd_async_notify=True)
            qp.context.wait(self._random.randrange(10 * _LONGEST_PAUSE_NS))
            qp.modify(qp_state=QpState.RTS)

    def _deregister(self, qp: QP, peer: QP) -> None:
        source, target = self._spare(qp), self._spare(peer)
        self._post(qp, source.sge(), target.sge(), must_fail=False)
        qp.context.wait(self._random.randrange(_LONGEST_PAUSE_NS))
        self._random.choice([source, target]).close()

    def _bad_local_key(self, qp: QP, peer: QP) -> None:
        source = self._spoil(self._spare(qp))
        self._post(qp, source, self._spare(peer).sge(), must_fail=True)

    def _bad_remote_key(self, qp: QP, peer: QP) -> None:
        target = self._spoil(self._spare(peer))
        self._post(qp, self._spare(qp).sge(), target, must_fail=True)

    def _malformed_wqe(self, qp: QP, _peer: QP) -> None:
        random = self._random
        header = random.choice(
            [
                SendHeader(opcode=random.randint(max(WrOpcode) + 1, 255)),
                SendHeader(num_sge=random.randint(5, 255)),
                SendHeader(is_inline=1, inline_length=random.randint(65, 255)),
                SendHeader(num_sge=random.randint(1, 4)),
            ]
        )
        # Lengths of 2^31 and more, whose sum may wrap.
        entries = [GatherEntry(length=1 << 31 | random.choice([0, 1, 2**31 - 1])) for _ in range(4)]
        wqe = header.pack().ljust(_GATHER_OFFSET, b"\0") + b"".join(e.pack() for e in entries)
        request = SendWR(wr_id=next(self._wr_ids))
        self._oracle.allow_failure(qp)
        self._oracle.sent(qp, request, None)
        qp.post_raw_wqe(wqe, wr_id=request.wr_id)

    def _dead_doorbell(self, qp: QP, _peer: QP) -> None:
        end = self._ends[qp.context]
        beyond_the_table = self._random.randint(qp.context.query_device().max_qp + 1, 0xFFFF)
        for slot in (self._random.choice(end.free_slots), beyond_the_table):
            doorbell = self._random.choice([SEND_DOORBELL, RECEIVE_DOORBELL])
            value = doorbell.encode(producer=self._random.randint(1, 9), queue=slot)
            end.host.device.write32(doorbell.offset, value)

    def _full_cq(self, qp: QP, peer: QP) -> None:
        self._flood(self._leftovers.enter_context(qp.context.create_cq(_TINY_CQ)), qp, peer)

    def _unreadable_page(self, qp: QP, peer: QP) -> None:
        """It is the source of the HCA's WRITE, or of its peer's READ."""
        if sides := self._fallible_first(qp, peer):
            own, far = sides
            source, target = self._faulty_spare(own), self._spare(far).sge()
            if qp is own:
                self._post(qp, source, target, must_fail=True)
            else:
                self._post(qp, target, source, must_fail=True, opcode=WrOpcode.RDMA_READ)

    def _unwritable_page(self, qp: QP, peer: QP) -> None:
        """It is the target of the HCA's READ, or of its peer's WRITE."""
        if sides := self._fallible_first(qp, peer):
            own, far = sides
            source, target = self._spare(far).sge(), self._faulty_spare(own)
            if qp is own:
                self._post(qp, target, source, must_fail=True, opcode=WrOpcode.RDMA_READ)
            else:
                self._post(qp, source, target, must_fail=True)

    def _unwritable_cq(self, qp: QP, peer: QP) -> None:
        if sides := self._fallible_first(qp, peer):
            host = sides[0].context
            cq = self._leftovers.enter_context(host.create_cq(4 * _TINY_CQ))
            entry = self._random.randrange(cq.cqe)
            self._add_fault(host, cq._ring.base + entry * COMPLETION_SIZE, COMPLETION_SIZE)
            self._flood(cq, *sides)

    def _flood(self, cq: CQ, qp: QP, peer: QP) -> None:
        """On a connection of its own, whose queue nobody polls. The queue must break."""
        local, remote = self._ends[qp.context], self._ends[peer.context]
        flooder, far_end = local.create_qp(4 * _TINY_CQ, send_cq=cq), remote.create_qp(1)
        self._leftovers.callback(local.close_qp, flooder)
        self._leftovers.callback(remote.close_qp, far_end)
        connect_qps(flooder, far_end, qp_access_flags=FULL_ACCESS, timeout=11)
        flooder.post_send([SendWR(opcode=WrOpcode.RDMA_WRITE)] * flooder.max_send_wr)
        self._leftovers.callback(_check_broken, cq, flooder)

    def _fallible_first(self, qp: QP, peer: QP) -> tuple[QP, QP] | None:
        for own, far in ((qp, peer), (peer, qp)):
            if isinstance(self._ends[own.context].host.device.memory, _FallibleMemory):
                return own, far
        return None

    def _faulty_spare(self, qp: QP) -> SGE:
        region = self._spare(qp)
        self._add_fault(qp.context, self._random.choice(region.buffer.pages), _PAGE)
        return region.sge()

    def _add_fault(self, host: Context, address: int, length: int) -> None:
        """Until the round ends, by which time the device must have counted it."""
        memory = self._ends[host].host.device.memory
        assert isinstance(memory, _FallibleMemory)
        memory.add_fault(address, length)
        self._leftovers.callback(memory.clear_faults)
        self._leftovers.callback(_check_counted, host, host.query_counters()["dma_error"])

    def _spare(self, qp: QP) -> MR:
        """A region that the oracle does not watch."""
        region = self._ends[qp.context].new_region(_SPARE_BYTES, FULL_ACCESS)
        self._leftovers.callback(region.buffer.close)
        return self._leftovers.enter_context(region)

    def _spoil(self, region: MR) -> SGE:
        entry = region.sge()
        wrong_tag = entry._replace(lkey=entry.lkey ^ 1 << self._random.randrange(8))
        one_byte_out = entry._replace(addr=entry.addr + self._random.choice([-1, 1]))
        return self._random.choice([wrong_tag, one_byte_out])

    def _post(
        self,
        qp: QP,
        local: SGE,
        remote: SGE,
        *,
        must_fail: bool,
        opcode: WrOpcode = WrOpcode.RDMA_WRITE,
    ) -> None:
        request = SendWR(
            opcode=opcode,
            wr_id=next(self._wr_ids),
            sg_list=[local],
            remote_addr=remote.addr,
            rkey=remote.lkey,
        )
        self._oracle.allow_failure(qp)
        self._oracle.sent(qp, request, None if must_fail else [])
        qp.post_send(request)


def _check_broken(cq: CQ, flooder: QP) -> None:
    host = cq.context
    assert host.clock.run_until(lambda: flooder.state == QpState.ERR, _BREAKING_LIMIT_NS), (
        f"{flooder} outlives its completion queue"
    )
    events = [event for event in host.get_async_events() if event.element in (cq, flooder)]
    assert [event.event_type for event in events] == [EventType.CQ_ERR, EventType.QP_FATAL], events


def _check_counted(host: Context, before: int) -> None:
    assert host.query_counters()["dma_error"] > before, "a bus error was not counted"
