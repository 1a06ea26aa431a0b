"""One QP of the core: the packets that it sends, its work requests and its completions."""

from collections import deque
from collections.abc import Sequence
from ipaddress import ip_address

from scapy.packet import Packet as Layers

from goldwire.verbs import WC, QpType, RecvWR, SendWR, WcOpcode, WcStatus, WrOpcode
from goldwire.wire import PSN_MASK, Framing, Packet, gid_to_address, psn_add
from goldwire_tb.conformance.adapter import Connection
from goldwire_tb.conformance.core import Core, Deadline
from goldwire_tb.conformance.declaration import Capability
from goldwire_tb.conformance.failure import Nonconformance, require, require_equal
from goldwire_tb.conformance.memory import Memory, Span, scatter
from goldwire_tb.conformance.operations import (
    COMPLETION_OPCODES,
    SERVICE_OF,
    WITH_IMMEDIATE,
    WRITE_IMM,
)
from goldwire_tb.conformance.wire import Seen, is_ack
from goldwire_tb.layers import rocev2, transport


class QueuePair:
    def __init__(self, core: Core, memory: Memory, connection: Connection, number: int) -> None:
        self.core = core
        self.memory = memory
        self.connection = connection
        self.number = number
        self.is_reliable = connection.qp_type is QpType.RC
        self.is_datagram = connection.qp_type is QpType.UD
        #: Every packet so far, and those that no test has looked at yet.
        self.history: list[Seen] = []
        self.inbox: deque[Seen] = deque()
        #: Set once the QP has been made to fail, so that its work may end in error.
        self.has_failed = False
        self.partner_pkey = connection.pkey
        self._sends_done: deque[WC] = deque()
        self._receives_done: deque[WC] = deque()
        self._underlay = rocev2(
            connection.remote_mac.hex(":"),
            connection.local_mac.hex(":"),
            str(connection.remote_ip),
            str(connection.local_ip),
            vlans=() if connection.vlan is None else (connection.vlan,),
        )
        core.receivers[connection.dest_qp_num] = self._receive

    def packet(self, opcode: int, psn: int, *headers: Layers, payload: bytes = b"") -> Layers:
        """A packet from the partner to this QP, which a test may still change."""
        opcode |= SERVICE_OF[self.connection.qp_type]
        bth = {"dqpn": self.number, "psn": psn & PSN_MASK, "pkey": self.partner_pkey}
        packet: Layers = self._underlay / transport(opcode, *headers, payload=payload, **bth)
        return packet

    async def next_packet(self, deadline: Deadline) -> Seen:
        while not self.inbox:
            await self.core.step_until(deadline)
        return self.inbox.popleft()

    async def post_send(self, wr: SendWR) -> None:
        wr.wr_id = self.core.new_wr_id(self._sends_done)
        await self.core.call(self.core.adapter.post_send, self.number, wr)

    async def post_recv(self, wr: RecvWR) -> int:
        wr.wr_id = self.core.new_wr_id(self._receives_done)
        await self.core.call(self.core.adapter.post_recv, self.number, wr)
        return wr.wr_id

    async def send_completes(self, wr: SendWR, *statuses: WcStatus, after_ns: int = 0) -> None:
        """Expect one of `statuses`, by default success, if the core reports completions."""
        wc = await self._completion(self._sends_done, wr.wr_id, statuses, after_ns)
        if wc and wc.status == WcStatus.SUCCESS:
            require_equal("the completion's opcode", wc.opcode, COMPLETION_OPCODES[wr.opcode])

    async def receive_fails(self, wr_id: int, *statuses: WcStatus) -> None:
        await self._completion(self._receives_done, wr_id, statuses, 0)

    async def receive_completes(
        self, wr_id: int, operation: WrOpcode, length: int, immediate: int, *, after_ns: int = 0
    ) -> WC | None:
        wc = await self._completion(self._receives_done, wr_id, (), after_ns)
        if wc:
            opcode = WcOpcode.RECV_RDMA_WITH_IMM if operation is WRITE_IMM else WcOpcode.RECV
            require_equal("the receive's opcode", wc.opcode, opcode)
            require_equal("the receive's byte_len", wc.byte_len, length)
            expected = immediate if operation in WITH_IMMEDIATE else None
            require_equal("the receive's imm_data", wc.imm_data, expected)
        return wc

    async def holds(
        self, spans: Sequence[Span], data: bytes, *, was_completed: bool, after_ns: int = 0
    ) -> None:
        """Expect `data` in `spans`: at once if a completion has said so, and otherwise soon."""
        for span, piece in scatter(data, list(spans)):
            if was_completed and self.core.has(Capability.COMPLETIONS):
                span.expect(piece)
                await span.check()
            else:
                await span.receives(piece, after_ns=after_ns)

    async def require_no_completion(self) -> None:
        await self.core.poll()
        for wc in (*self._sends_done, *self._receives_done):
            status = WcStatus(wc.status)
            is_fallout = self.has_failed and status is not WcStatus.SUCCESS
            require(
                is_fallout, f"wr_id {wc.wr_id} completed with {status.name}, and should not have"
            )

    async def _completion(
        self, queue: deque[WC], wr_id: int, statuses: Sequence[WcStatus], after_ns: int
    ) -> WC | None:
        if not self.core.has(Capability.COMPLETIONS):
            return None
        deadline = self.core.deadline(f"the completion of wr_id {wr_id}", after_ns=after_ns)
        await self.core.poll()
        while not queue:
            await self.core.step_until(deadline)
            await self.core.poll()
        wc = queue.popleft()
        require_equal("the wr_id of the next completion", wc.wr_id, wr_id)
        statuses = statuses or [WcStatus.SUCCESS]
        if wc.status not in statuses:
            found, expected = WcStatus(wc.status).name, " or ".join(one.name for one in statuses)
            raise Nonconformance(f"wr_id {wr_id} completed with {found}, not with {expected}")
        return wc

    def _receive(self, seen: Seen) -> None:
        connection, route = self.connection, seen.decoded.route
        framings = {4: Framing.ROCE_V2_IPV4, 6: Framing.ROCE_V2_IPV6}
        framing = Framing.ROCE_V1 if connection.roce_v1 else framings[connection.local_ip.version]
        # VLAN 0 only carries a priority.
        vlans = [vlan.vid for vlan in route.vlans if vlan.vid]
        for name, actual, expected in (
            ("framing", route.framing, framing),
            ("source MAC", route.src_mac.hex(":"), connection.local_mac.hex(":")),
            ("destination MAC", route.dst_mac.hex(":"), connection.remote_mac.hex(":")),
            ("VLAN", vlans, [] if connection.vlan is None else [connection.vlan]),
            ("source", _address(route.src), connection.local_ip),
            ("destination", _address(route.dst), connection.remote_ip),
            ("P_Key", hex(seen.packet.pkey), hex(connection.pkey)),
        ):
            require_equal(f"the {name} of {seen}", actual, expected)
        self.history.append(seen)
        # A responder may announce its credits before any request, in an ACK that covers nothing.
        if not (self.is_reliable and self._covers_nothing(seen.packet)):
            self.inbox.append(seen)

    def _covers_nothing(self, packet: Packet) -> bool:
        return is_ack(packet) and packet.psn == psn_add(self.connection.rq_psn, -1)


def _address(packed: bytes) -> object:
    return ip_address(gid_to_address(packed))
