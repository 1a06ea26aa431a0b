"""A peer made of scapy packets. It knows the rules, but shares no code with the model."""

from collections.abc import Iterator
from enum import IntEnum
from random import Random

from scapy.packet import Packet

from goldwire.verbs import MR, Feature, QpType
from goldwire_tb.layers import (
    AETH,
    BTH,
    DETH,
    HEADERS_BY_OPCODE,
    IETH,
    RETH,
    AtomicAckETH,
    AtomicETH,
    ImmDt,
    transport,
)

_PSN_SPACE = 1 << 24
_SERVICE_BITS = {QpType.RC: 0x00, QpType.UC: 0x20, QpType.UD: 0x60}
_LONGEST_MESSAGE_PACKETS = 3
_ACK = 0x1F
# Sequence NAKs, RNR NAKs with the shortest waits, the three fatal NAKs and a reserved syndrome.
_OTHER_SYNDROMES = [0x60, 0x60, 0x60, 0x21, 0x22, 0x61, 0x62, 0x63, 0x40]


class _Op(IntEnum):
    SEND_FIRST = 0x00
    WRITE_FIRST = 0x06
    READ_REQUEST = 0x0C
    READ_RESPONSE_FIRST = 0x0D
    READ_RESPONSE_MIDDLE = 0x0E
    READ_RESPONSE_LAST = 0x0F
    READ_RESPONSE_ONLY = 0x10
    ACKNOWLEDGE = 0x11
    ATOMIC_ACKNOWLEDGE = 0x12
    COMPARE_SWAP = 0x13
    FETCH_ADD = 0x14
    SEND_ONLY_WITH_INVALIDATE = 0x17
    CNP = 0x81


# What to add to a First opcode for the other packets of a SEND or WRITE.
_MIDDLE, _LAST, _ONLY, _WITH_IMMEDIATE = 1, 2, 4, 1


class ScapyPeer:
    """The far end of one QP. `readable` and `writable` are the regions that its requests name."""

    def __init__(
        self,
        underlay: Packet,
        random: Random,
        *,
        qp_type: QpType,
        qpn: int,
        mtu: int,
        features: frozenset[Feature],
        readable: MR,
        writable: MR,
    ) -> None:
        self.psn = random.choice([_PSN_SPACE - 5, random.randrange(_PSN_SPACE)])
        self.qkey = random.getrandbits(31)
        #: The key of a window on all of `writable`, if the peer has been told one.
        self.window_key: int | None = None
        self._underlay = underlay
        self._random = random
        self._qp_type = qp_type
        self._qpn = qpn
        self._mtu = mtu
        self._features = features
        self._readable = readable
        self._writable = writable

    def request(self) -> list[Packet]:
        """The packets of one message, which is legal unless the device lacks its operation."""
        makers = {self._send: Feature.RC_SEND}
        if self._qp_type != QpType.UD:
            makers[self._write] = Feature.RC_WRITE
        if self._qp_type == QpType.RC:
            makers |= {self._read: Feature.RC_READ, self._atomic: Feature.ATOMICS}
        weights = [20 if feature in self._features else 1 for feature in makers.values()]
        return self._random.choices(list(makers), weights)[0]()

    def responses(self, request: Packet) -> list[Packet]:
        """An answer to a request packet: mostly the right one, else a NAK or a CNP."""
        bth = request[BTH]
        if self._random.random() < 0.15:
            syndrome = self._random.choice(_OTHER_SYNDROMES)
            return [self._packet(_Op.ACKNOWLEDGE, bth.psn, AETH(syndrome=syndrome))]
        if self._random.random() < 0.03:
            return [self._packet(_Op.CNP, 0, payload=bytes(16))]
        if bth.opcode == _Op.READ_REQUEST:
            return list(self._read_responses(bth.psn, request[RETH].dlen))
        if bth.opcode in (_Op.COMPARE_SWAP, _Op.FETCH_ADD):
            original = AtomicAckETH(original=self._random.getrandbits(64))
            return [self._packet(_Op.ATOMIC_ACKNOWLEDGE, bth.psn, AETH(syndrome=_ACK), original)]
        return [self._packet(_Op.ACKNOWLEDGE, bth.psn, AETH(syndrome=_ACK))] if bth.ackreq else []

    def _send(self) -> list[Packet]:
        if self._qp_type == QpType.RC and self._random.random() < (
            0.2 if self.window_key else 0.02
        ):
            key = IETH(rkey=self._key_of(self._writable))
            self.window_key = None
            return [self._next(_Op.SEND_ONLY_WITH_INVALIDATE, key)]
        one_packet = self._qp_type == QpType.UD
        length = self._random.randint(0, self._mtu) if one_packet else self._length()
        return self._message(_Op.SEND_FIRST, length, RETH())

    def _write(self) -> list[Packet]:
        length = self._length()
        return self._message(_Op.WRITE_FIRST, length, self._reth(self._writable, length))

    def _read(self) -> list[Packet]:
        length = self._length()
        packet = self._next(_Op.READ_REQUEST, self._reth(self._readable, length))
        self.psn = (self.psn + len(self._sizes(length)) - 1) % _PSN_SPACE
        return [packet]

    def _atomic(self) -> list[Packet]:
        random, region = self._random, self._writable
        address = (region.addr + 8 * random.randint(1, 16)) // 8 * 8
        operands = AtomicETH(va=address, rkey=self._key_of(region), swap_add=random.getrandbits(64))
        return [self._next(random.choice([_Op.COMPARE_SWAP, _Op.FETCH_ADD]), operands)]

    def _message(self, first: int, length: int, reth: Packet) -> list[Packet]:
        sizes = self._sizes(length)
        steps = [_ONLY] if len(sizes) == 1 else [0, *[_MIDDLE] * (len(sizes) - 2), _LAST]
        if self._random.random() < (0.3 if Feature.IMMEDIATE in self._features else 0.02):
            steps[-1] += _WITH_IMMEDIATE
        headers: dict[type[Packet], Packet] = {
            RETH: reth,
            DETH: DETH(qkey=self.qkey, sqpn=self._random.getrandbits(24)),
            ImmDt: ImmDt(data=self._random.getrandbits(32)),
        }
        packets = []
        for step, size in zip(steps, sizes, strict=True):
            opcode = _SERVICE_BITS[self._qp_type] | first + step
            needed = [headers[kind] for kind in HEADERS_BY_OPCODE.get(opcode, ())]
            packets.append(self._next(opcode, *needed, payload=self._random.randbytes(size)))
        return packets

    def _read_responses(self, psn: int, length: int) -> Iterator[Packet]:
        sizes = self._sizes(length)
        middle = [_Op.READ_RESPONSE_MIDDLE] * (len(sizes) - 2)
        several = [_Op.READ_RESPONSE_FIRST, *middle, _Op.READ_RESPONSE_LAST]
        opcodes = [_Op.READ_RESPONSE_ONLY] if len(sizes) == 1 else several
        for index, (opcode, size) in enumerate(zip(opcodes, sizes, strict=True)):
            headers = [AETH(syndrome=_ACK)] if opcode in HEADERS_BY_OPCODE else []
            yield self._packet(opcode, psn + index, *headers, payload=self._random.randbytes(size))

    def _length(self) -> int:
        limit = self._random.choice([8, 200, _LONGEST_MESSAGE_PACKETS * self._mtu])
        return self._random.choice([limit, self._random.randint(0, limit)])

    def _sizes(self, length: int) -> list[int]:
        return [min(self._mtu, length - start) for start in range(0, length, self._mtu)] or [0]

    def _reth(self, region: MR, length: int) -> Packet:
        """Mostly inside the region, often at an edge of it, and seldom one byte beyond."""
        last = region.length - length
        offsets = [self._random.randint(0, last), 0, last, -1, last + 1]
        (offset,) = self._random.choices(offsets, [40, 10, 10, 1, 1])
        return RETH(va=region.addr + offset, rkey=self._key_of(region), dlen=length)

    def _key_of(self, region: MR) -> int:
        return self.window_key if self.window_key and region is self._writable else region.rkey

    def _next(self, opcode: int, *headers: Packet, payload: bytes = b"") -> Packet:
        packet = self._packet(opcode, self.psn, *headers, payload=payload)
        packet[BTH].ackreq = self._qp_type == QpType.RC and self._random.random() < 0.6
        packet[BTH].solicited = self._random.random() < 0.1
        self.psn = (self.psn + 1) % _PSN_SPACE
        return packet

    def _packet(self, opcode: int, psn: int, *headers: Packet, payload: bytes = b"") -> Packet:
        fields = {"dqpn": self._qpn, "psn": psn % _PSN_SPACE}
        packet: Packet = self._underlay / transport(opcode, *headers, payload=payload, **fields)
        return packet
