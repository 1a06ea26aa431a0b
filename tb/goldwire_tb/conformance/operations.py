"""The operations that the kit tests, and how each is cut into packets."""

from goldwire.verbs import Access, QpType, WcOpcode, WrOpcode
from goldwire.wire import Opcode, Service

WRITE = WrOpcode.RDMA_WRITE
WRITE_IMM = WrOpcode.RDMA_WRITE_WITH_IMM
SEND = WrOpcode.SEND
SEND_IMM = WrOpcode.SEND_WITH_IMM
SEND_INV = WrOpcode.SEND_WITH_INV
READ = WrOpcode.RDMA_READ
COMPARE_SWAP = WrOpcode.ATOMIC_CMP_AND_SWP
FETCH_ADD = WrOpcode.ATOMIC_FETCH_AND_ADD

#: In the order of preference, for tests in which any of them will do.
DATA_OPERATIONS = (WRITE, SEND, WRITE_IMM, SEND_IMM)
ATOMICS = (COMPARE_SWAP, FETCH_ADD)
SENDS = (SEND, SEND_IMM, SEND_INV)
WITH_IMMEDIATE = (WRITE_IMM, SEND_IMM)
NEED_A_RECEIVE = frozenset({*SENDS, WRITE_IMM})

OPERATIONS_OF = {
    QpType.RC: (*DATA_OPERATIONS, SEND_INV, READ, *ATOMICS),
    QpType.UC: DATA_OPERATIONS,
    QpType.UD: (SEND, SEND_IMM),
}
SERVICE_OF = {QpType.RC: Service.RC, QpType.UC: Service.UC, QpType.UD: Service.UD}
ATOMIC_OPCODES = {COMPARE_SWAP: Opcode.COMPARE_SWAP, FETCH_ADD: Opcode.FETCH_ADD}
ATOMIC_SIZE = 8
GRH_AREA = 40

#: As they end the names of tests.
NAMES = {
    WRITE: "write",
    WRITE_IMM: "write_imm",
    SEND: "send",
    SEND_IMM: "send_imm",
    SEND_INV: "send_inv",
    READ: "read",
    COMPARE_SWAP: "compare_swap",
    FETCH_ADD: "fetch_add",
}
RIGHTS = {
    WRITE: Access.REMOTE_WRITE,
    WRITE_IMM: Access.REMOTE_WRITE,
    READ: Access.REMOTE_READ,
    COMPARE_SWAP: Access.REMOTE_ATOMIC,
    FETCH_ADD: Access.REMOTE_ATOMIC,
}
COMPLETION_OPCODES = {
    **dict.fromkeys(SENDS, WcOpcode.SEND),
    WRITE: WcOpcode.RDMA_WRITE,
    WRITE_IMM: WcOpcode.RDMA_WRITE,
    READ: WcOpcode.RDMA_READ,
    COMPARE_SWAP: WcOpcode.COMP_SWAP,
    FETCH_ADD: WcOpcode.FETCH_ADD,
}

_SEND_START = (Opcode.SEND_FIRST, Opcode.SEND_MIDDLE)
_WRITE_START = (Opcode.WRITE_FIRST, Opcode.WRITE_MIDDLE)
_FIRST_MIDDLE_LAST_ONLY = {
    SEND: (*_SEND_START, Opcode.SEND_LAST, Opcode.SEND_ONLY),
    SEND_IMM: (*_SEND_START, Opcode.SEND_LAST_IMM, Opcode.SEND_ONLY_IMM),
    SEND_INV: (*_SEND_START, Opcode.SEND_LAST_INVALIDATE, Opcode.SEND_ONLY_INVALIDATE),
    WRITE: (*_WRITE_START, Opcode.WRITE_LAST, Opcode.WRITE_ONLY),
    WRITE_IMM: (*_WRITE_START, Opcode.WRITE_LAST_IMM, Opcode.WRITE_ONLY_IMM),
    READ: (
        Opcode.READ_RESPONSE_FIRST,
        Opcode.READ_RESPONSE_MIDDLE,
        Opcode.READ_RESPONSE_LAST,
        Opcode.READ_RESPONSE_ONLY,
    ),
}


def segments(operation: WrOpcode, data: bytes, mtu: int) -> list[tuple[Opcode, bytes]]:
    """The opcode and payload of each packet that carries `data`. For a READ, of its responses."""
    first, middle, last, only = _FIRST_MIDDLE_LAST_ONLY[operation]
    if len(data) <= mtu:
        return [(only, data)]
    payloads = [data[start : start + mtu] for start in range(0, len(data), mtu)]
    opcodes = [first, *[middle] * (len(payloads) - 2), last]
    return list(zip(opcodes, payloads, strict=True))
