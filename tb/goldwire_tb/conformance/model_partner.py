"""The golden model as the core's link partner, behind a link that takes scripted faults."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random

from goldwire.fabric import Fabric, RawPort
from goldwire.verbs import (
    CQ,
    MR,
    WC,
    Access,
    AHAttr,
    GidType,
    RecvWR,
    SendWR,
    WcStatus,
    WrOpcode,
)
from goldwire.verbs.flags import REMOTE_ACCESS
from goldwire.wire import OPCODES, encode
from goldwire_tb.conformance.failure import require, require_equal
from goldwire_tb.conformance.memory import Span
from goldwire_tb.conformance.operations import (
    ATOMIC_SIZE,
    ATOMICS,
    FETCH_ADD,
    NEED_A_RECEIVE,
    OPERATIONS_OF,
    READ,
    SEND_INV,
    WITH_IMMEDIATE,
)
from goldwire_tb.conformance.queue_pair import QueuePair
from goldwire_tb.conformance.timing import least_timeout_ns, timeout_code, timeout_ns
from goldwire_tb.conformance.wire import Seen

_RETRIES = 7
# A message alone needs the timer to repair its last frame. Several together draw NAKs.
_BATCH_SIZES = (1, 2, 2, 2)


@dataclass(kw_only=True)
class _Transfer:
    """One message, with its buffer at each end and what each must hold afterwards."""

    wr: SendWR
    is_inbound: bool
    span: Span
    region: MR
    core_data: bytes
    model_data: bytes
    receive_id: int = 0


class ModelPartner:
    """`link` takes the faults. Its senders are `model`, and `port` for the core."""

    def __init__(self, qp: QueuePair, random: Random) -> None:
        self.qp = qp
        self._core = qp.core
        self._random = random
        connection, timing = qp.connection, qp.core.timing
        self._fabric = Fabric()
        gid_type = GidType.ROCE_V1 if connection.roce_v1 else GidType.ROCE_V2
        self.model = self._fabric.add_host(
            connection.remote_ip, mac=connection.remote_mac, vlan=connection.vlan, gid_type=gid_type
        )
        self.port = RawPort()
        self.link = self._fabric.link(self.model, self.port, delay_ns=1)
        timeout = timeout_code(least_timeout_ns(timing.latency_ns))
        self._peer = self.model.pd.create_qp(connection.qp_type, qp_num=connection.dest_qp_num)
        self._connect(timeout)
        self._recovery_ns = (_RETRIES + 1) * max(timeout_ns(timeout), timing.latest_expiry_ns)
        self._core.services.append(self._carry_frames)

    async def run(self, *, inbound: bool = False, outbound: bool = False) -> None:
        """Move messages of every declared operation into the core, out of it, or both at once."""
        declaration = self._core.declaration
        wanted = [(True, declaration.serves)] * inbound + [(False, declaration.sends)] * outbound
        streams = [(is_inbound, cycle(self._usable(ops))) for is_inbound, ops in wanted]
        mtu = self.qp.connection.path_mtu
        for batch_size in _BATCH_SIZES:
            transfers = []
            for is_inbound, operations in streams * batch_size:
                longest = 3 * mtu if batch_size == 1 else 3 * mtu // len(streams)
                length = 4 * self._random.randint(longest // 6 + 1, longest // 4)
                transfers.append(await self._start(next(operations), length, is_inbound))
            for transfer in transfers:
                await self._finish(transfer)

    def check_leftovers(self) -> None:
        surplus = [wc.status.name for wc in self._peer.recv_cq.poll()]
        require_equal("what else the model has received", surplus, [])

    def _connect(self, timeout: int) -> None:
        connection = self.qp.connection
        self._peer.to_rtr(
            ah_attr=AHAttr(dgid=connection.local_ip, dmac=connection.local_mac),
            dest_qp_num=self.qp.number,
            path_mtu=connection.path_mtu,
            rq_psn=connection.sq_psn,
        )
        if self.qp.is_reliable:
            depth = connection.max_rd_atomic
            self._peer.to_rts(
                sq_psn=connection.rq_psn, timeout=timeout, retry_cnt=_RETRIES, max_rd_atomic=depth
            )
        else:
            self._peer.to_rts(sq_psn=connection.rq_psn)

    def _usable(self, declared: Collection[WrOpcode]) -> list[WrOpcode]:
        possible = OPERATIONS_OF[self.qp.connection.qp_type]
        # An adapter has no way to make a key that may be invalidated.
        return [one for one in possible if one in declared and one is not SEND_INV]

    async def _start(self, operation: WrOpcode, length: int, is_inbound: bool) -> _Transfer:
        wr = SendWR(opcode=operation, imm_data=self._random.getrandbits(32))
        memory = self.qp.memory
        if operation in ATOMICS:
            span = memory.take(ATOMIC_SIZE, misalignment=-memory.region.addr % ATOMIC_SIZE)
        else:
            span = memory.take(length)
        region = self.model.pd.reg_mr(span.length, Access.LOCAL_WRITE | REMOTE_ACCESS)
        data = self._random.randbytes(span.length)
        transfer = _Transfer(
            wr=wr, is_inbound=is_inbound, span=span, region=region, core_data=data, model_data=data
        )
        if operation in ATOMICS:
            await self._prepare_atomic(transfer)
        elif is_inbound == (operation is READ):
            await span.fill(data)
        else:
            region.write(data)
        await self._post(transfer)
        return transfer

    async def _prepare_atomic(self, transfer: _Transfer) -> None:
        wr, order = transfer.wr, self._core.declaration.byte_order
        original, wr.swap = self._random.getrandbits(63), self._random.getrandbits(64)
        wr.compare_add = original
        result = 2 * original if wr.opcode is FETCH_ADD else wr.swap
        if transfer.is_inbound:
            await transfer.span.fill(original.to_bytes(ATOMIC_SIZE, order))
            at_core, at_model = result, original
        else:
            transfer.region.write(original.to_bytes(ATOMIC_SIZE, "little"))
            at_core, at_model = original, result
        transfer.core_data = at_core.to_bytes(ATOMIC_SIZE, order)
        transfer.model_data = at_model.to_bytes(ATOMIC_SIZE, "little")

    async def _post(self, transfer: _Transfer) -> None:
        wr, span, region = transfer.wr, transfer.span, transfer.region
        needs_receive = wr.opcode in NEED_A_RECEIVE
        if transfer.is_inbound:
            if needs_receive:
                transfer.receive_id = await self.qp.post_recv(RecvWR(sg_list=[span.sge]))
            wr.sg_list, wr.remote_addr, wr.rkey = [region.sge()], span.addr, span.memory.region.rkey
            self._peer.post_send(wr)
        else:
            if needs_receive:
                self._peer.post_recv(RecvWR(sg_list=[region.sge()]))
            wr.sg_list, wr.remote_addr, wr.rkey = [span.sge], region.addr, region.rkey
            await self.qp.post_send(wr)

    async def _finish(self, transfer: _Transfer) -> None:
        wr, length, late_ns = transfer.wr, transfer.span.length, self._recovery_ns
        if transfer.is_inbound:
            await self._model_completes(self._peer.send_cq, f"the model's {wr.opcode.name}")
            if transfer.receive_id:
                await self.qp.receive_completes(transfer.receive_id, wr.opcode, length, wr.imm_data)
        else:
            await self.qp.send_completes(wr, after_ns=late_ns)
            if wr.opcode in NEED_A_RECEIVE:
                wc = await self._model_completes(self._peer.recv_cq, "the model's receive")
                immediate = wr.imm_data if wr.opcode in WITH_IMMEDIATE else None
                require_equal("the length that the model received", wc.byte_len, length)
                require_equal("the immediate data that the model received", wc.imm_data, immediate)
        await transfer.span.receives(transfer.core_data, after_ns=late_ns)
        what = f"the right data of the {wr.opcode.name} in the model's memory"
        deadline = self._core.deadline(what, after_ns=late_ns)
        while transfer.region.read() != transfer.model_data:
            await self._core.step_until(deadline)

    async def _model_completes(self, queue: CQ, what: str) -> WC:
        deadline = self._core.deadline(f"the end of {what}", after_ns=self._recovery_ns)
        while not (completions := queue.poll(1)):
            await self._core.step_until(deadline)
        status = completions[0].status
        news = self._core.wire.latest_news()
        require(status is WcStatus.SUCCESS, f"{what} ended with {status.name}; {news}")
        return completions[0]

    async def _carry_frames(self) -> None:
        """The model's time stands still while the core takes frames, so a slow core is no loss."""
        while self.qp.inbox:
            self.port.send(self._asking_for_ack(self.qp.inbox.popleft()))
        self._fabric.run(self._core.timing.step_ns)
        for frame in self.port.take():
            await self._core.send(frame)

    def _asking_for_ack(self, seen: Seen) -> bytes:
        """The model answers only AckReq, which a core may place as it likes."""
        route, packet = seen.decoded.route, seen.packet
        info = OPCODES.get(packet.opcode)
        if self.qp.is_reliable and info and info.ends and not info.is_response:
            packet = replace(packet, ack_request=True)
        return encode(route, packet)
