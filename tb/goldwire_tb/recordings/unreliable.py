"""What a UC responder makes of the packets that reach it, worked out without any device."""

from collections import deque
from dataclasses import dataclass, field

from goldwire.verbs import WcOpcode
from goldwire.wire import OPCODES, Operation, Packet, psn_add
from goldwire_tb.recordings.program import success
from goldwire_tb.recordings.recording import Completion, Kind, Recording


@dataclass
class Delivery:
    """`interrupted` says whether a message began while another was open."""

    memory: bytearray
    receives: list[Completion] = field(default_factory=list)
    interrupted: bool = False


class _Receiver:
    def __init__(self, recording: Recording, side: str, discards_interrupter: bool) -> None:
        area = recording.parties[side].areas[0]
        self.delivery = Delivery(bytearray(area.initial))
        self._base = area.base
        self._buffers = deque(recording.works(side, receives=True))
        self._discards_interrupter = discards_interrupter
        self._is_open = False
        self._is_write = False
        self._next_psn: int | None = None  # None once the open message is broken
        self._address = 0
        self._length = 0

    def take(self, packet: Packet) -> None:
        info = OPCODES[packet.opcode]
        if info.starts:
            self._start(packet)
        if packet.psn != self._next_psn:
            self._next_psn = None
            return
        offset = self._address + self._length - self._base
        if 0 <= offset <= len(self.delivery.memory) - len(packet.payload):
            self.delivery.memory[offset : offset + len(packet.payload)] = packet.payload
        self._length += len(packet.payload)
        self._is_open = not info.ends
        self._next_psn = psn_add(packet.psn, 1) if self._is_open else None
        if info.ends and (info.operation == Operation.SEND or packet.immediate is not None):
            self._complete(packet)

    def _start(self, packet: Packet) -> None:
        interrupts, self._is_open = self._is_open, False
        self.delivery.interrupted |= interrupts
        self._next_psn = None
        if interrupts and self._discards_interrupter:
            self._is_open = self._is_write  # Soft-RoCE closes a message only by its receive WQE
            return
        if not (packet.reth or self._buffers):
            return
        self._is_write = packet.reth is not None
        self._address = packet.reth.address if packet.reth else self._buffers[0].addr
        self._length = 0
        self._next_psn = packet.psn

    def _complete(self, packet: Packet) -> None:
        if not self._buffers:
            return
        is_send = OPCODES[packet.opcode].operation == Operation.SEND
        opcode = WcOpcode.RECV if is_send else WcOpcode.RECV_RDMA_WITH_IMM
        completion = success(self._buffers.popleft().wr_id, opcode, self._length)
        if packet.immediate is not None:
            completion["imm"] = packet.immediate
        self.delivery.receives.append(completion)


def deliver(recording: Recording, side: str, *, discards_interrupter: bool) -> Delivery:
    receiver = _Receiver(recording, side, discards_interrupter)
    for _, frame in recording.arrivals(side):
        if frame.is_sound and frame.kind == Kind.REQUEST and frame.packet.opcode in OPCODES:
            receiver.take(frame.packet)
    return receiver.delivery
