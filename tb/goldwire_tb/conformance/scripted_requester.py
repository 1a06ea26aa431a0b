"""A requester made of scapy packets, for the tests of the core's responder."""

from dataclasses import dataclass, field
from random import Random

from scapy.packet import Packet as Layers

from goldwire.verbs import WC, RecvWR, WrOpcode
from goldwire.wire import AckKind, Aeth, Opcode, Packet, packet_count, psn_add, psn_distance
from goldwire_tb.conformance.failure import Nonconformance, require, require_equal
from goldwire_tb.conformance.memory import Span
from goldwire_tb.conformance.operations import (
    ATOMIC_OPCODES,
    ATOMIC_SIZE,
    ATOMICS,
    FETCH_ADD,
    GRH_AREA,
    NEED_A_RECEIVE,
    OPERATIONS_OF,
    READ,
    SENDS,
    SERVICE_OF,
    segments,
)
from goldwire_tb.conformance.queue_pair import QueuePair
from goldwire_tb.conformance.scripted_partner import SHORT, ScriptedPartner
from goldwire_tb.conformance.wire import Seen, is_ack
from goldwire_tb.layers import BTH, DETH, HEADERS_BY_OPCODE, IETH, RETH, AtomicETH, ImmDt


@dataclass(kw_only=True)
class Message:
    """A request. `data` is what `spans` hold once the core has executed it."""

    operation: WrOpcode
    psn: int
    last_psn: int
    spans: list[Span]
    data: bytes
    packets: list[Layers] = field(default_factory=list)
    immediate: int = 0
    #: What an atomic finds.
    original: int = 0
    #: Of the receive that it will use.
    wr_id: int = 0

    @property
    def target(self) -> Layers:
        """The header with its `va` and `rkey`."""
        header: Layers = self.packets[0][AtomicETH if self.operation in ATOMICS else RETH]
        return header

    def leave_open(self) -> None:
        for span in self.spans:
            span.leave_open()


class ScriptedRequester(ScriptedPartner):
    """An ACK for something that the core has executed is legal at any time, and is passed over."""

    def __init__(self, qp: QueuePair, random: Random) -> None:
        super().__init__(qp, random, qp.connection.rq_psn)
        self._expected_psn = self._settled_psn = self.psn

    async def message(
        self,
        operation: WrOpcode | None = None,
        length: int = SHORT,
        *,
        spans: list[Span] | None = None,
        with_receive: bool = True,
    ) -> Message:
        """Make a legal message on the next PSNs, by default of any operation that carries data."""
        if operation is None:
            choices = OPERATIONS_OF[self.qp.connection.qp_type]
            operation = next(one for one in choices if one in self.core.declaration.serves)
        if operation in ATOMICS:
            original, operand = self._random.getrandbits(64), self._random.getrandbits(64)
            return await self.atomic(operation, original, operand, compare=original)
        data = self._random.randbytes(length)
        message = self._start(operation, spans or [self._buffer(length)], data)
        reth = RETH(va=message.spans[0].addr, rkey=self.memory.region.rkey, dlen=length)
        if operation is READ:
            await message.spans[0].fill(data)
            message.packets = [self.qp.packet(Opcode.READ_REQUEST, message.psn, reth)]
        else:
            message.packets = self._data_packets(message, reth)
        message.packets[-1][BTH].ackreq = self.qp.is_reliable
        if with_receive and operation in NEED_A_RECEIVE:
            await self.post_receive(message)
        return message

    async def atomic(
        self, operation: WrOpcode, original: int, operand: int, *, compare: int
    ) -> Message:
        if operation is FETCH_ADD:
            result = (original + operand) % (1 << 64)
        else:
            result = operand if compare == original else original
        span = self.memory.take(ATOMIC_SIZE, misalignment=-self.memory.region.addr % ATOMIC_SIZE)
        order = self.core.declaration.byte_order
        await span.fill(original.to_bytes(ATOMIC_SIZE, order))
        message = self._start(operation, [span], result.to_bytes(ATOMIC_SIZE, order))
        message.original = original
        rkey = self.memory.region.rkey
        header = AtomicETH(va=span.addr, rkey=rkey, swap_add=operand, compare=compare)
        message.packets = [self.qp.packet(ATOMIC_OPCODES[operation], message.psn, header)]
        message.packets[0][BTH].ackreq = True
        return message

    async def post_receive(self, message: Message) -> None:
        buffers = message.spans
        if self.qp.is_datagram:
            buffers = [buffers[0].part(-GRH_AREA, GRH_AREA + buffers[0].length)]
        elif message.operation not in SENDS or not message.data:
            buffers = [self.memory.take(SHORT)]
        message.wr_id = await self.qp.post_recv(RecvWR(sg_list=[span.sge for span in buffers]))

    async def offer(self, *packets: Layers, trailer: bytes = b"") -> None:
        """Send packets that the core must execute."""
        for packet in packets:
            is_read = packet[BTH].opcode == Opcode.READ_REQUEST
            psns = packet_count(packet[RETH].dlen, self.mtu) if is_read else 1
            self._expected_psn = psn_add(packet[BTH].psn, psns)
            await self.core.send(bytes(packet) + trailer)

    async def inject(self, *packets: Layers) -> None:
        """Send packets that the core must not execute."""
        for packet in packets:
            await self.core.send(bytes(packet))

    async def inject_void(self, *packets: Layers) -> None:
        """Like `inject`, for packets that would mislead the wire checker about the connection."""
        for packet in packets:
            await self.core.send(bytes(packet), is_void=True)

    async def repeat(self, *packets: Layers) -> None:
        """Send duplicates, once no response to their originals can still be under way."""
        await self.expect_silence()
        await self.inject(*packets)

    async def exchange(self, operation: WrOpcode | None = None, length: int = SHORT) -> Message:
        message = await self.message(operation, length)
        await self.deliver(message)
        return message

    async def deliver(self, message: Message, *, start: int = 0) -> Aeth | None:
        """Send a message from this packet on, and expect its response and its effects."""
        await self.offer(*message.packets[start:])
        aeth = await self.expect_response(message) if self.qp.is_reliable else None
        await self.expect_effects(message)
        return aeth

    async def expect_response(self, message: Message) -> Aeth:
        if message.operation is READ:
            return (await self.expect_read(message.psn, message.data))[-1]
        if message.operation not in ATOMICS:
            return await self.expect_ack(message.last_psn)
        seen = await self._expect(Opcode.ATOMIC_ACKNOWLEDGE, message.psn)
        require_equal(f"the original value in {seen}", seen.packet.atomic_ack, message.original)
        return _positive_aeth(seen)

    async def expect_effects(self, message: Message) -> WC | None:
        wc = None
        if message.wr_id:
            length = len(message.data) + (GRH_AREA if self.qp.is_datagram else 0)
            wc = await self.qp.receive_completes(
                message.wr_id, message.operation, length, message.immediate
            )
        await self.qp.holds(message.spans, message.data, was_completed=wc is not None)
        return wc

    async def expect_ack(self, psn: int) -> Aeth:
        seen = await self._next_response(f"an ACK for PSN {psn}", passing_acks_before=psn)
        is_right = is_ack(seen.packet) and seen.packet.psn == psn
        require(is_right, f"expected an ACK for PSN {psn}, and got {seen}")
        return _positive_aeth(seen)

    async def expect_nak(self, syndrome: int, psn: int) -> Aeth:
        what = f"NAK {syndrome:#04x} for PSN {psn}"
        seen = await self._next_response(what, passing_acks_before=psn)
        packet = seen.packet
        is_in_place = (packet.opcode, packet.psn) == (Opcode.ACKNOWLEDGE, psn)
        if not (is_in_place and packet.aeth and packet.aeth.syndrome == syndrome):
            raise Nonconformance(f"expected {what}, and got {seen}")
        return packet.aeth

    async def expect_read(self, psn: int, data: bytes) -> list[Aeth]:
        """Expect the responses that carry `data`, and return the AETHs among them."""
        aeths = []
        for index, (opcode, payload) in enumerate(segments(READ, data, self.mtu)):
            seen = await self._expect(opcode, psn_add(psn, index))
            require_equal(f"the payload of {seen}", seen.packet.payload, payload)
            if seen.packet.aeth:
                aeths.append(_positive_aeth(seen))
        return aeths

    async def expect_silence(self) -> None:
        await self.core.pause()
        self.check_leftovers()
        self._settled_psn = self._expected_psn

    def check_leftovers(self) -> None:
        while self.qp.inbox:
            seen = self.qp.inbox.popleft()
            is_extra = self.qp.is_reliable and _is_ack_before(seen.packet, self._expected_psn)
            require(is_extra, f"the core should have been silent, and sent {seen}")

    async def _expect(self, opcode: Opcode, psn: int) -> Seen:
        what = f"{opcode.name} with PSN {psn}"
        # The answer to a duplicate may meet extra ACKs for all that was executed before.
        is_duplicate = psn_distance(psn, self._settled_psn) < 0
        limit = self._settled_psn if is_duplicate else psn
        seen = await self._next_response(what, passing_acks_before=limit)
        is_right = (seen.packet.opcode, seen.packet.psn) == (opcode, psn)
        require(is_right, f"expected {what}, and got {seen}")
        return seen

    async def _next_response(self, what: str, *, passing_acks_before: int) -> Seen:
        deadline = self.core.deadline(what)
        while True:
            seen = await self.qp.next_packet(deadline)
            if not _is_ack_before(seen.packet, passing_acks_before):
                return seen

    def _buffer(self, length: int) -> Span:
        if not self.qp.is_datagram:
            return self.memory.take(length)
        buffer = self.memory.take(GRH_AREA + length)
        buffer.part(0, GRH_AREA).leave_open()
        return buffer.part(GRH_AREA, length)

    def _start(self, operation: WrOpcode, spans: list[Span], data: bytes) -> Message:
        psn, self.psn = self.psn, psn_add(self.psn, packet_count(len(data), self.mtu))
        last_psn = psn_add(self.psn, -1)
        return Message(operation=operation, psn=psn, last_psn=last_psn, spans=spans, data=data)

    def _data_packets(self, message: Message, reth: Layers) -> list[Layers]:
        connection = self.qp.connection
        message.immediate = self._random.getrandbits(32)
        headers: dict[type[Layers], Layers] = {
            RETH: reth,
            ImmDt: ImmDt(data=message.immediate),
            IETH: IETH(rkey=self.memory.region.rkey),
            DETH: DETH(qkey=connection.qkey, sqpn=connection.dest_qp_num),
        }
        packets = []
        pieces = segments(message.operation, message.data, self.mtu)
        for psn, (opcode, payload) in enumerate(pieces, start=message.psn):
            kinds = HEADERS_BY_OPCODE.get(SERVICE_OF[connection.qp_type] | opcode, ())
            packets.append(
                self.qp.packet(opcode, psn, *map(headers.__getitem__, kinds), payload=payload)
            )
        return packets


def _is_ack_before(packet: Packet, psn: int) -> bool:
    return is_ack(packet) and psn_distance(packet.psn, psn) < 0


def _positive_aeth(seen: Seen) -> Aeth:
    aeth = seen.packet.aeth
    if aeth is None or aeth.kind != AckKind.ACK:
        raise Nonconformance(f"{seen} should carry the syndrome of an ACK")
    return aeth
