"""What WQEs say: the parsing and checking of send WQEs, and scatter/gather lists."""

from collections.abc import Sequence
from dataclasses import dataclass

from goldwire.hca.config import HcaConfig
from goldwire.regs.hca import (
    GATHER_ENTRY_SIZE,
    SEND_HEADER_SIZE,
    Feature,
    GatherEntry,
    QpType,
    SendHeader,
    WcOpcode,
    WcStatus,
    WrOpcode,
)
from goldwire.wire import OPCODES, Opcode, OpcodeInfo, Service

SEND_WQE_SIZE = 128
MAX_MESSAGE_SIZE = 1 << 31
ATOMIC_SIZE = 8

_DATA_OFFSET = 64
_MAX_INLINE = SEND_WQE_SIZE - _DATA_OFFSET

SERVICES: dict[int, Service] = {QpType.RC: Service.RC, QpType.UC: Service.UC, QpType.UD: Service.UD}


@dataclass(frozen=True, slots=True)
class Verb:
    """What one kind of work request does on one type of QP."""

    completion: WcOpcode
    #: The packets' opcodes by whether they start and end the message. Empty for a local verb.
    packets: dict[tuple[bool, bool], OpcodeInfo]
    #: A READ or atomic, which only its own responses can finish.
    awaits_data: bool = False
    is_atomic: bool = False


_SEND = (Opcode.SEND_FIRST, Opcode.SEND_MIDDLE)
_WRITE = (Opcode.WRITE_FIRST, Opcode.WRITE_MIDDLE)

# Each row is the completion's opcode, the features needed, and the packets' opcodes.
_VERBS: dict[WrOpcode, tuple[WcOpcode, int, tuple[Opcode, ...]]] = {
    WrOpcode.RDMA_WRITE: (
        WcOpcode.RDMA_WRITE,
        Feature.RC_WRITE,
        (*_WRITE, Opcode.WRITE_LAST, Opcode.WRITE_ONLY),
    ),
    WrOpcode.RDMA_WRITE_WITH_IMM: (
        WcOpcode.RDMA_WRITE,
        Feature.RC_WRITE | Feature.IMMEDIATE,
        (*_WRITE, Opcode.WRITE_LAST_IMM, Opcode.WRITE_ONLY_IMM),
    ),
    WrOpcode.SEND: (WcOpcode.SEND, Feature.RC_SEND, (*_SEND, Opcode.SEND_LAST, Opcode.SEND_ONLY)),
    WrOpcode.SEND_WITH_IMM: (
        WcOpcode.SEND,
        Feature.RC_SEND | Feature.IMMEDIATE,
        (*_SEND, Opcode.SEND_LAST_IMM, Opcode.SEND_ONLY_IMM),
    ),
    WrOpcode.SEND_WITH_INV: (
        WcOpcode.SEND,
        Feature.RC_SEND | Feature.WINDOWS,
        (*_SEND, Opcode.SEND_LAST_INVALIDATE, Opcode.SEND_ONLY_INVALIDATE),
    ),
    WrOpcode.RDMA_READ: (WcOpcode.RDMA_READ, Feature.RC_READ, (Opcode.READ_REQUEST,)),
    WrOpcode.ATOMIC_CMP_AND_SWP: (WcOpcode.COMP_SWAP, Feature.ATOMICS, (Opcode.COMPARE_SWAP,)),
    WrOpcode.ATOMIC_FETCH_AND_ADD: (WcOpcode.FETCH_ADD, Feature.ATOMICS, (Opcode.FETCH_ADD,)),
    WrOpcode.LOCAL_INV: (WcOpcode.LOCAL_INV, Feature.WINDOWS, ()),
    WrOpcode.BIND_MW: (WcOpcode.BIND_MW, Feature.WINDOWS, ()),
}


def supported_verbs(features: int, service: Service) -> dict[int, Verb]:
    """Return, by WQE opcode, the verbs that a device with these features has on this service."""
    verbs: dict[int, Verb] = {}
    for opcode, (completion, needed, packets) in _VERBS.items():
        rows = [OPCODES[service | packet] for packet in packets if service | packet in OPCODES]
        is_local = not packets and service != Service.UD
        if features & needed == needed and (is_local or any(row.ends for row in rows)):
            is_atomic = needed == Feature.ATOMICS
            verbs[opcode] = Verb(
                completion,
                {(row.starts, row.ends): row for row in rows},
                awaits_data=is_atomic or opcode == WrOpcode.RDMA_READ,
                is_atomic=is_atomic,
            )
    return verbs


_NO_VERB = Verb(WcOpcode.SEND, {})


@dataclass(slots=True)
class SendWork:
    """A send WQE, from its fetch until it is retired. Its PSNs never wrap."""

    raw: bytes
    header: SendHeader
    verb: Verb = _NO_VERB
    entries: Sequence[GatherEntry] = ()
    length: int = 0
    fault: WcStatus | None = None
    first_psn: int = 0
    end_psn: int = 0

    @property
    def segment(self) -> bytes:
        """The atomic operands, the window to bind, or the address vector."""
        return self.raw[SEND_HEADER_SIZE:_DATA_OFFSET]

    @property
    def inline_data(self) -> bytes:
        return self.raw[_DATA_OFFSET : _DATA_OFFSET + self.length]


def parse_send_wqe(raw: bytes, verbs: dict[int, Verb], config: HcaConfig) -> SendWork:
    """Return the work that a WQE asks for, with a fault if it is malformed."""
    header = SendHeader.unpack(raw)
    verb = verbs.get(header.opcode)
    if verb is None or (verb.packets and not _data_is_well_formed(header, verb, config)):
        return SendWork(raw, header, fault=WcStatus.LOC_QP_OP_ERR)
    if not verb.packets:
        return SendWork(raw, header, verb)
    if header.is_inline:
        return SendWork(raw, header, verb, (), header.inline_length)
    entries, length = parse_entries(raw, _DATA_OFFSET, header.num_sge)
    if length > MAX_MESSAGE_SIZE or (verb.is_atomic and length != ATOMIC_SIZE):
        return SendWork(raw, header, fault=WcStatus.LOC_LEN_ERR)
    return SendWork(raw, header, verb, entries, length)


def _data_is_well_formed(header: SendHeader, verb: Verb, config: HcaConfig) -> bool:
    if not header.is_inline:
        return header.num_sge <= config.max_sge
    has_inline = bool(config.features & Feature.INLINE)
    return has_inline and header.inline_length <= _MAX_INLINE and not verb.awaits_data


def parse_entries(raw: bytes, offset: int, count: int) -> tuple[list[GatherEntry], int]:
    """Return a scatter/gather list without its empty entries, and its total length."""
    entries = []
    total = 0
    for start in range(offset, offset + count * GATHER_ENTRY_SIZE, GATHER_ENTRY_SIZE):
        entry = GatherEntry.unpack(raw, start)
        if entry.length:
            entries.append(entry)
            total += entry.length
    return entries, total


def clip(entries: Sequence[GatherEntry], offset: int, length: int) -> list[GatherEntry]:
    """Return the part of a scatter/gather list that holds `length` bytes from `offset` on."""
    clipped = []
    for address, size, key in entries:
        taken = min(size - offset, length)
        if taken > 0:
            clipped.append(GatherEntry(address + offset, taken, key))
            length -= taken
        offset = max(0, offset - size)
    return clipped
