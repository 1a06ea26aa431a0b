"""A responder made of scapy packets, for the tests of the core's requester."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

from scapy.packet import Packet as Layers

from goldwire.verbs import AHAttr, SendFlags, SendWR, WcStatus, WrOpcode
from goldwire.wire import (
    ACK_WITHOUT_CREDITS,
    OPCODES,
    AtomicEth,
    Deth,
    Opcode,
    Packet,
    Reth,
    packet_count,
    psn_add,
    psn_distance,
)
from goldwire_tb.conformance.failure import Nonconformance, require, require_equal
from goldwire_tb.conformance.memory import Span, scatter
from goldwire_tb.conformance.operations import (
    ATOMIC_OPCODES,
    ATOMIC_SIZE,
    ATOMICS,
    FETCH_ADD,
    NEED_A_RECEIVE,
    OPERATIONS_OF,
    READ,
    SERVICE_OF,
    segments,
)
from goldwire_tb.conformance.queue_pair import QueuePair
from goldwire_tb.conformance.scripted_partner import SHORT, ScriptedPartner
from goldwire_tb.conformance.wire import Seen, describe
from goldwire_tb.layers import AETH, AtomicAckETH

_COMPARED_FIELDS = ("payload", "reth", "atomic_eth", "deth", "immediate", "invalidate_key")


@dataclass(kw_only=True)
class Work:
    """A work request. `data` is what it carries, or what a READ or atomic will fetch."""

    wr: SendWR
    psn: int
    last_psn: int
    spans: list[Span]
    data: bytes
    #: The requests that the core owes for it.
    packets: list[Packet] = field(default_factory=list)

    @property
    def fetches(self) -> bool:
        return self.wr.opcode is READ or self.wr.opcode in ATOMICS


class ScriptedResponder(ScriptedPartner):
    def __init__(self, qp: QueuePair, random: Random) -> None:
        super().__init__(qp, random, qp.connection.sq_psn)
        self._works: list[Work] = []

    async def prepare(
        self,
        operation: WrOpcode | None = None,
        length: int = SHORT,
        *,
        spans: list[Span] | None = None,
        flags: SendFlags = SendFlags.SIGNALED,
    ) -> Work:
        """Make a work request, by default of any operation that carries data."""
        operation = self._any_operation() if operation is None else operation
        length = ATOMIC_SIZE if operation in ATOMICS else length
        spans = spans or [self.memory.take(length)]
        wr = self._work_request(operation, spans, flags)
        psn, self.psn = self.psn, psn_add(self.psn, packet_count(length, self.mtu))
        data = self._random.randbytes(length)
        work = Work(wr=wr, psn=psn, last_psn=psn_add(self.psn, -1), spans=spans, data=data)
        work.packets = self._requests(work)
        if not work.fetches:
            for span, piece in scatter(data, spans):
                await span.fill(piece)
        self._works.append(work)
        return work

    async def post(
        self,
        operation: WrOpcode | None = None,
        length: int = SHORT,
        *,
        spans: list[Span] | None = None,
        flags: SendFlags = SendFlags.SIGNALED,
    ) -> Work:
        work = await self.prepare(operation, length, spans=spans, flags=flags)
        await self.qp.post_send(work.wr)
        return work

    async def start(self, operation: WrOpcode | None = None, length: int = SHORT) -> Work:
        """Post work, and take its requests without answering."""
        work = await self.post(operation, length)
        await self.expect(*work.packets)
        return work

    async def grant_credits(self) -> None:
        """Until a first ACK, a core that obeys credits may hold back what needs a receive."""
        if self._any_operation() in NEED_A_RECEIVE:
            await self.exchange()

    async def exchange(self, operation: WrOpcode | None = None, length: int = SHORT) -> Work:
        work = await self.post(operation, length)
        await self.serve(work)
        return work

    async def serve(self, work: Work) -> None:
        """Take the work's requests, answering any that ask, and see it to its end."""
        for packet in work.packets:
            seen = await self.expect(packet)
            if self.qp.is_reliable and seen.packet.ack_request and packet is not work.packets[-1]:
                await self.ack(packet.psn)
        await self.finish(work)

    async def finish(self, work: Work) -> None:
        if self.qp.is_reliable:
            await self.send(*self.responses(work))
        await self.expect_success(work)

    async def expect_success(self, work: Work) -> None:
        await self.qp.send_completes(work.wr)
        if work.fetches:
            await self.qp.holds(work.spans, work.data, was_completed=True)

    async def expect_failure(self, work: Work, status: WcStatus) -> None:
        self.qp.has_failed = True
        await self.qp.send_completes(work.wr, status)

    async def expect(self, *packets: Packet, after_ns: int = 0) -> Seen:
        """Expect these requests in turn, the first at most so late. Return the first."""
        found: list[Seen] = []
        for packet in packets:
            deadline = self.core.deadline(describe(packet), after_ns=0 if found else after_ns)
            found.append(await self.qp.next_packet(deadline))
            self._compare(found[-1], packet)
        return found[0]

    async def expect_timeout(self, *packets: Packet) -> Seen:
        """Expect these requests again when the short ACK timeout expires. Return the first."""
        timing = self.core.timing
        deadline = self.core.deadline(f"a timeout that resends {describe(packets[0])}")
        end_ns = deadline.start_ns + timing.latest_expiry_ns + timing.quiet_ns
        seen = await self.qp.next_packet(deadline._replace(end_ns=end_ns))
        self._compare(seen, packets[0])
        if packets[1:]:
            await self.expect(*packets[1:])
        return seen

    async def expect_giving_up(self, work: Work, status: WcStatus) -> None:
        """Expect no further retry, however late the timer may be."""
        await self.core.pause(self.core.timing.latest_expiry_ns + self.core.timing.quiet_ns)
        self.check_leftovers()
        await self.expect_failure(work, status)

    async def expect_read_again(self, work: Work, answered: int, *, after_ns: int = 0) -> int:
        """Expect a READ for the rest, or for more of it. Return the responses that it skips."""
        deadline = self.core.deadline(f"the READ at PSN {work.psn} again", after_ns=after_ns)
        seen = await self.qp.next_packet(deadline)
        skipped = psn_distance(seen.packet.psn, work.psn)
        missing_psn = psn_add(work.psn, answered)
        require(0 <= skipped <= answered, f"{seen} does not resume the READ at PSN {missing_psn}")
        done = skipped * self.mtu
        reth = Reth(work.wr.remote_addr + done, work.wr.rkey, len(work.data) - done)
        self._compare(seen, replace(work.packets[0], psn=seen.packet.psn, reth=reth))
        return skipped

    async def expect_silence(self, duration_ns: int = 0) -> None:
        """Expect neither a packet nor a completion."""
        await self.core.pause(duration_ns)
        self.check_leftovers()
        await self.qp.require_no_completion()

    def check_leftovers(self) -> None:
        if self.qp.inbox:
            raise Nonconformance(f"the core should have been silent, and sent {self.qp.inbox[0]}")

    async def send(self, *packets: Layers) -> None:
        for packet in packets:
            await self.core.send(bytes(packet))

    async def ack(self, psn: int, syndrome: int = ACK_WITHOUT_CREDITS) -> None:
        await self.send(self.acknowledgement(psn, syndrome))

    async def nak(self, psn: int, syndrome: int) -> None:
        aeth = self._aeth(psn_add(psn, -1), syndrome)
        await self.send(self.qp.packet(Opcode.ACKNOWLEDGE, psn, aeth))

    def acknowledgement(self, psn: int, syndrome: int = ACK_WITHOUT_CREDITS) -> Layers:
        return self.qp.packet(Opcode.ACKNOWLEDGE, psn, self._aeth(psn, syndrome))

    def responses(self, work: Work, *, skipped: int = 0) -> list[Layers]:
        """The right answer to the work, or to a READ that resumes after so many responses."""
        if not work.fetches:
            return [self.acknowledgement(work.last_psn)]
        aeth = self._aeth(work.last_psn)
        if work.wr.opcode in ATOMICS:
            original = int.from_bytes(work.data, self.core.declaration.byte_order)
            header = AtomicAckETH(original=original)
            return [self.qp.packet(Opcode.ATOMIC_ACKNOWLEDGE, work.psn, aeth, header)]
        responses = []
        pieces = segments(READ, work.data[skipped * self.mtu :], self.mtu)
        for psn, (opcode, payload) in enumerate(pieces, start=work.psn + skipped):
            headers = [] if opcode is Opcode.READ_RESPONSE_MIDDLE else [aeth]
            responses.append(self.qp.packet(opcode, psn, *headers, payload=payload))
        return responses

    def _aeth(self, executed_psn: int, syndrome: int = ACK_WITHOUT_CREDITS) -> Layers:
        msn = sum(psn_distance(work.last_psn, executed_psn) <= 0 for work in self._works)
        return AETH(syndrome=syndrome, msn=msn)

    def _any_operation(self) -> WrOpcode:
        choices = OPERATIONS_OF[self.qp.connection.qp_type]
        return next(one for one in choices if one in self.core.declaration.sends)

    def _work_request(self, operation: WrOpcode, spans: Sequence[Span], flags: SendFlags) -> SendWR:
        bits, connection = self._random.getrandbits, self.qp.connection
        wr = SendWR(
            opcode=operation,
            sg_list=[span.sge for span in spans if span.length],
            send_flags=flags,
            remote_addr=bits(40) * SHORT,
            rkey=bits(32),
            imm_data=bits(32),
            invalidate_rkey=bits(32),
            compare_add=bits(64),
            swap=bits(64),
        )
        if self.qp.is_datagram:
            wr.ah = AHAttr(dgid=connection.remote_ip, dmac=connection.remote_mac)
            wr.remote_qpn, wr.remote_qkey = connection.dest_qp_num, bits(31)
        return wr

    def _requests(self, work: Work) -> list[Packet]:
        wr, connection = work.wr, self.qp.connection
        operands = (wr.compare_add, 0) if wr.opcode is FETCH_ADD else (wr.swap, wr.compare_add)
        headers = {
            "reth": Reth(wr.remote_addr, wr.rkey, len(work.data)),
            "atomic_eth": AtomicEth(wr.remote_addr, wr.rkey, *operands),
            "deth": Deth(wr.remote_qkey, self.qp.number),
            "immediate": wr.imm_data,
            "invalidate_key": wr.invalidate_rkey,
        }
        if work.fetches:
            pieces = [(ATOMIC_OPCODES.get(wr.opcode, Opcode.READ_REQUEST), b"")]
        else:
            pieces = segments(wr.opcode, work.data, self.mtu)
        packets = []
        for index, (opcode, payload) in enumerate(pieces):
            info = OPCODES[SERVICE_OF[connection.qp_type] | opcode]
            packet = Packet(info.opcode, connection.dest_qp_num, psn_add(work.psn, index), payload)
            for name in info.extensions:
                setattr(packet, name, headers[name])
            packets.append(packet)
        return packets

    def _compare(self, seen: Seen, expected: Packet) -> None:
        actual = _without_ignored_fields(seen.packet, expected)
        is_in_place = actual.psn == expected.psn or self.qp.is_datagram
        is_right = is_in_place and actual.opcode == expected.opcode
        require(is_right, f"expected {describe(expected)}, and got {seen}")
        for name in _COMPARED_FIELDS:
            require_equal(f"the {name} of {seen}", getattr(actual, name), getattr(expected, name))


def _without_ignored_fields(actual: Packet, expected: Packet) -> Packet:
    """A responder looks neither at an empty range's address and key, nor at FetchAdd's Compare."""
    if actual.reth and expected.reth and actual.reth.length == expected.reth.length == 0:
        return replace(actual, reth=expected.reth)
    if actual.opcode == Opcode.FETCH_ADD and actual.atomic_eth:
        return replace(actual, atomic_eth=actual.atomic_eth._replace(compare=0))
    return actual
