"""BTH opcodes, and what each says about its packet."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto

SERVICE_MASK = 0xE0
PATH_MTUS = (256, 512, 1024, 2048, 4096)


class Service(IntEnum):
    """The top three bits of an opcode."""

    RC = 0x00
    UC = 0x20
    RD = 0x40
    UD = 0x60
    CNP = 0x80
    XRC = 0xA0


class Opcode(IntEnum):
    """The low five bits of an opcode, to be joined to a service: `Service.UC | Opcode.SEND_ONLY`.

    Since RC is 0, each member is also a whole RC opcode.
    """

    SEND_FIRST = 0x00
    SEND_MIDDLE = 0x01
    SEND_LAST = 0x02
    SEND_LAST_IMM = 0x03
    SEND_ONLY = 0x04
    SEND_ONLY_IMM = 0x05
    WRITE_FIRST = 0x06
    WRITE_MIDDLE = 0x07
    WRITE_LAST = 0x08
    WRITE_LAST_IMM = 0x09
    WRITE_ONLY = 0x0A
    WRITE_ONLY_IMM = 0x0B
    READ_REQUEST = 0x0C
    READ_RESPONSE_FIRST = 0x0D
    READ_RESPONSE_MIDDLE = 0x0E
    READ_RESPONSE_LAST = 0x0F
    READ_RESPONSE_ONLY = 0x10
    ACKNOWLEDGE = 0x11
    ATOMIC_ACKNOWLEDGE = 0x12
    COMPARE_SWAP = 0x13
    FETCH_ADD = 0x14
    SEND_LAST_INVALIDATE = 0x16
    SEND_ONLY_INVALIDATE = 0x17


CNP_OPCODE = 0x81


class Operation(Enum):
    """What the message that a packet belongs to does."""

    SEND = auto()
    WRITE = auto()
    READ = auto()
    COMPARE_SWAP = auto()
    FETCH_ADD = auto()
    READ_RESPONSE = auto()
    ACKNOWLEDGE = auto()
    ATOMIC_ACKNOWLEDGE = auto()
    CNP = auto()


#: The size of each extended header by its attribute of `Packet`, in wire order.
EXTENSION_SIZES = {
    "deth": 8,
    "reth": 16,
    "atomic_eth": 28,
    "aeth": 4,
    "atomic_ack": 8,
    "immediate": 4,
    "invalidate_key": 4,
}


@dataclass(frozen=True, slots=True)
class OpcodeInfo:
    """One row of the opcode table. An Only packet both starts and ends its message."""

    opcode: int
    name: str
    service: Service
    operation: Operation
    starts: bool
    ends: bool
    is_response: bool
    has_payload: bool
    #: The headers that follow the BTH, as keys of `EXTENSION_SIZES`.
    extensions: tuple[str, ...]
    extensions_size: int


_FIRST, _MIDDLE, _LAST, _ONLY = (True, False), (False, False), (False, True), (True, True)

_ROWS: dict[Opcode, tuple[Operation, tuple[bool, bool], tuple[str, ...]]] = {
    Opcode.SEND_FIRST: (Operation.SEND, _FIRST, ()),
    Opcode.SEND_MIDDLE: (Operation.SEND, _MIDDLE, ()),
    Opcode.SEND_LAST: (Operation.SEND, _LAST, ()),
    Opcode.SEND_LAST_IMM: (Operation.SEND, _LAST, ("immediate",)),
    Opcode.SEND_ONLY: (Operation.SEND, _ONLY, ()),
    Opcode.SEND_ONLY_IMM: (Operation.SEND, _ONLY, ("immediate",)),
    Opcode.WRITE_FIRST: (Operation.WRITE, _FIRST, ("reth",)),
    Opcode.WRITE_MIDDLE: (Operation.WRITE, _MIDDLE, ()),
    Opcode.WRITE_LAST: (Operation.WRITE, _LAST, ()),
    Opcode.WRITE_LAST_IMM: (Operation.WRITE, _LAST, ("immediate",)),
    Opcode.WRITE_ONLY: (Operation.WRITE, _ONLY, ("reth",)),
    Opcode.WRITE_ONLY_IMM: (Operation.WRITE, _ONLY, ("reth", "immediate")),
    Opcode.READ_REQUEST: (Operation.READ, _ONLY, ("reth",)),
    Opcode.READ_RESPONSE_FIRST: (Operation.READ_RESPONSE, _FIRST, ("aeth",)),
    Opcode.READ_RESPONSE_MIDDLE: (Operation.READ_RESPONSE, _MIDDLE, ()),
    Opcode.READ_RESPONSE_LAST: (Operation.READ_RESPONSE, _LAST, ("aeth",)),
    Opcode.READ_RESPONSE_ONLY: (Operation.READ_RESPONSE, _ONLY, ("aeth",)),
    Opcode.ACKNOWLEDGE: (Operation.ACKNOWLEDGE, _ONLY, ("aeth",)),
    Opcode.ATOMIC_ACKNOWLEDGE: (Operation.ATOMIC_ACKNOWLEDGE, _ONLY, ("aeth", "atomic_ack")),
    Opcode.COMPARE_SWAP: (Operation.COMPARE_SWAP, _ONLY, ("atomic_eth",)),
    Opcode.FETCH_ADD: (Operation.FETCH_ADD, _ONLY, ("atomic_eth",)),
    Opcode.SEND_LAST_INVALIDATE: (Operation.SEND, _LAST, ("invalidate_key",)),
    Opcode.SEND_ONLY_INVALIDATE: (Operation.SEND, _ONLY, ("invalidate_key",)),
}

_OPCODES_OF_SERVICE = {
    Service.RC: list(Opcode),
    Service.UC: [opcode for opcode in Opcode if opcode <= Opcode.WRITE_ONLY_IMM],
    Service.UD: [Opcode.SEND_ONLY, Opcode.SEND_ONLY_IMM],
}
_RESPONSES = {Operation.READ_RESPONSE, Operation.ACKNOWLEDGE, Operation.ATOMIC_ACKNOWLEDGE}
_WITH_PAYLOAD = {Operation.SEND, Operation.WRITE, Operation.READ_RESPONSE}


def _row(service: Service, opcode: Opcode) -> OpcodeInfo:
    operation, (starts, ends), extensions = _ROWS[opcode]
    if service is Service.UD:
        extensions = ("deth", *extensions)
    return OpcodeInfo(
        opcode=service | opcode,
        name=f"{service.name}_{opcode.name}",
        service=service,
        operation=operation,
        starts=starts,
        ends=ends,
        is_response=operation in _RESPONSES,
        has_payload=operation in _WITH_PAYLOAD,
        extensions=extensions,
        extensions_size=sum(EXTENSION_SIZES[name] for name in extensions),
    )


#: Every RC, UC and UD opcode, and the CNP, whose 16 reserved bytes count as its payload.
OPCODES: dict[int, OpcodeInfo] = {
    service | opcode: _row(service, opcode)
    for service, opcodes in _OPCODES_OF_SERVICE.items()
    for opcode in opcodes
}
OPCODES[CNP_OPCODE] = OpcodeInfo(
    opcode=CNP_OPCODE,
    name="CNP",
    service=Service.CNP,
    operation=Operation.CNP,
    starts=True,
    ends=True,
    is_response=False,
    has_payload=True,
    extensions=(),
    extensions_size=0,
)
