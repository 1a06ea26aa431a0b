"""The HCA's coverage points, from the tables of states, responder checks and requester events."""

from enum import StrEnum, auto

from goldwire.regs.hca import QpState
from goldwire.wire import OPCODES, OpcodeInfo, Operation, Service
from goldwire_tb.coverage.cross import Cross


class Fault(StrEnum):
    """What is wrong with a packet, by the first check that it fails."""

    NONE = auto()
    NOT_ADMITTED = auto()  # address, QP number, state, service, source or P_Key
    AHEAD = auto()
    DUPLICATE = auto()
    OUT_OF_ORDER = auto()  # it does not continue the open message, or there is none
    NOT_ALLOWED = auto()
    TOO_MANY_READS = auto()
    NO_RECEIVE = auto()
    BAD_LENGTH = auto()  # or a misaligned atomic
    BAD_RKEY = auto()
    OVERFLOW = auto()
    BAD_LKEY = auto()
    BAD_QKEY = auto()
    REJECTED = auto()  # on UC and UD one counter has all faults of length, rights and R_Key
    UNEXPECTED = auto()
    IMPLIED_NAK = auto()
    RETRIES_SPENT = auto()
    WRONG_DATA = auto()


class Length(StrEnum):
    ZERO = "0"
    UNDER_A_WORD = "1 to 3"
    UNDER_A_BEAT = "4 to 63"
    UNDER_THE_MTU = "under the MTU"
    MTU = "the MTU"
    SHORT_TAIL = "MTUs and 1 to 3"
    WHOLE_PACKETS = "whole MTUs"
    LONG_TAIL = "MTUs and more"


class Path(StrEnum):
    """Whose buffer a message leaves or reaches."""

    SEND_SOURCE = auto()  # of the HCA's own SEND or WRITE
    READ_TARGET = auto()
    WRITE_TARGET = auto()
    READ_SOURCE = auto()


RESERVED = "reserved"
NO_ADDRESS, ON_A_BEAT, ACROSS_PAGES = "no address", "64n", "across pages"
#: By the address modulo 8.
IN_A_WORD = [f"8n+{offset}" for offset in range(8)]

_ROWS = {row.name: row for row in OPCODES.values()}
_REQUESTS = [row for row in OPCODES.values() if not row.is_response]
_DATA_RESPONSES = [
    row.name
    for row in OPCODES.values()
    if row.is_response and row.operation is not Operation.ACKNOWLEDGE
]
_REWINDING_NAKS = ["RNR_NAK", "NAK_SEQUENCE"]
_FATAL_NAKS = ["NAK_INVALID_REQUEST", "NAK_REMOTE_ACCESS", "NAK_REMOTE_OPERATIONAL"]

_STATES = [state.name for state in QpState]
_FROM_OUTSIDE = [
    *(f"modify to {state}" for state in _STATES),
    *("destroy", "post_send", "post_recv", "request", "response"),
]
_RC_RESPONDER = ("RTR RTS SQD ERR", "only RC responds, from RTR on, and RC has no SQE")
#: The HCA's own steps, each with the states that have it and the reason why others do not.
OWN_STEPS = {
    "TRANSMIT": ("RTS SQD", "the send queue runs only in RTS, and in SQD for started messages"),
    "RESPOND": _RC_RESPONDER,
    "ANSWER": _RC_RESPONDER,
    "TIMEOUT": ("RTS SQD", "the timer runs only while RC may retry"),
    "COMPLETE": ("RTS SQD SQE ERR", "no send can be posted before RTS"),
    "FLUSH_RECEIVE": ("ERR", "only ERR flushes receives"),
}


def _why_not_in_state(state: str, event: str) -> str | None:
    if event not in OWN_STEPS:
        return None
    states, reason = OWN_STEPS[event]
    return None if state in states.split() else reason


def _why_not_of_request(opcode: str, fault: str) -> str | None:
    if opcode != RESERVED:
        return _why_not_of_operation(_ROWS[opcode], fault)
    is_early = fault in (Fault.NOT_ADMITTED, Fault.AHEAD, Fault.DUPLICATE, Fault.NOT_ALLOWED)
    return None if is_early else "a reserved opcode is refused before any later check"


def _why_not_of_operation(row: OpcodeInfo, fault: str) -> str | None:
    is_send = row.operation is Operation.SEND
    takes_receive = row.starts if is_send else "immediate" in row.extensions
    match fault:
        case Fault.NOT_ALLOWED if is_send:
            return "a SEND needs no access flag"
        case Fault.TOO_MANY_READS if row.has_payload:
            return "only READs and atomics have a depth"
        case Fault.NO_RECEIVE if not takes_receive:
            return "only a SEND's first packet and a WRITE's with ImmDt take a receive WQE"
        case Fault.BAD_RKEY if is_send and "invalidate_key" not in row.extensions:
            return "a SEND without an IETH has no R_Key"
        case Fault.OVERFLOW | Fault.BAD_LKEY if not is_send:
            return "only a SEND uses the buffer of a receive WQE"
        case Fault.BAD_QKEY if row.service is not Service.UD:
            return "only UD has Q_Keys"
        case Fault.OUT_OF_ORDER if row.service is not Service.RC and row.starts:
            return "UC and UD accept a First or Only at any time"
    return None


def _why_not_of_response(response: str, fault: str) -> str | None:
    if response == RESERVED and fault not in (Fault.NOT_ADMITTED, Fault.UNEXPECTED):
        return "a reserved syndrome is always unexpected"
    if fault == Fault.IMPLIED_NAK and response in _REWINDING_NAKS:
        return "this NAK asks for the retry itself"
    if fault == Fault.WRONG_DATA and response not in _DATA_RESPONSES:
        return "an ACK or NAK carries no data"
    return None


def _why_not_aligned(_path: str, length: str, alignment: str) -> str | None:
    if (length == Length.ZERO) != (alignment == NO_ADDRESS):
        return "an address is examined exactly if the message has bytes"
    return None


def _faults(names: str) -> list[str]:
    return [Fault(name).value for name in names.split()]


STATE_BY_EVENT = Cross(
    "hca.state_by_event",
    {"state": _STATES, "event": [*_FROM_OUTSIDE, *OWN_STEPS]},
    _why_not_in_state,
)
RC_REQUEST_BY_FAULT = Cross(
    "hca.rc_request_by_fault",
    {
        "opcode": [*(row.name for row in _REQUESTS if row.service is Service.RC), RESERVED],
        "fault": _faults(
            "none not_admitted ahead duplicate out_of_order not_allowed too_many_reads "
            "no_receive bad_length bad_rkey overflow bad_lkey"
        ),
    },
    _why_not_of_request,
)
UNRELIABLE_BY_FAULT = Cross(
    "hca.unreliable_by_fault",
    {
        "opcode": [row.name for row in _REQUESTS if row.service in (Service.UC, Service.UD)],
        "fault": _faults("none not_admitted bad_qkey out_of_order no_receive rejected bad_lkey"),
    },
    _why_not_of_request,
)
RESPONSE_BY_FAULT = Cross(
    "hca.response_by_fault",
    {
        "response": [*_DATA_RESPONSES, "ACK", *_REWINDING_NAKS, *_FATAL_NAKS, RESERVED],
        "fault": _faults("none not_admitted unexpected implied_nak retries_spent wrong_data"),
    },
    _why_not_of_response,
)
LENGTH_BY_ALIGNMENT = Cross(
    "hca.length_by_alignment",
    {
        "path": [path.value for path in Path],
        "length": [length.value for length in Length],
        "alignment": [NO_ADDRESS, ON_A_BEAT, *IN_A_WORD, ACROSS_PAGES],
    },
    _why_not_aligned,
)

HCA_CROSSES = [
    STATE_BY_EVENT,
    RC_REQUEST_BY_FAULT,
    UNRELIABLE_BY_FAULT,
    RESPONSE_BY_FAULT,
    LENGTH_BY_ALIGNMENT,
]
