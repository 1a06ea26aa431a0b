"""Where Linux's Soft-RoCE departs from the rules, or uses a freedom that they leave.

An allowance is found by behaviour. It holds the recording to what Soft-RoCE is known to do there,
and the device to what the rules require. None of them turns a check off.
"""

from enum import Enum


class Allowance(Enum):
    """Each value says what Soft-RoCE does, and then what the device must do."""

    ENDLESS_RETRIES = "takes retry_cnt 7 for no limit; the eighth timeout must fail the QP"
    NO_SQE = "takes a failed UC or UD QP to ERR; it must go to SQE and keep its receives"
    NO_ERROR_EVENTS = "raises no event with a fatal NAK; QP_REQ_ERR or QP_ACCESS_ERR must come"
    NAK_AFTER_RNR = "follows an RNR NAK with a sequence NAK; the responder must be silent"
    RESUMED_READ = "resumes a READ with Middle or Last; the reply must begin with First or Only"
    SLOW_READ_RETRY = "waits for its timer after a gap in READ responses; the retry must be at once"
    UNKNOWN_OPCODE = "drops an unknown opcode; it must draw NAK 0x61 and fail the QP"
    SEND_OVERFLOW = "answers an overlong SEND with NAK 0x63; it must be 0x61, and LOC_LEN_ERR"
    RECEIVE_STATUS = "fails a receive with a status of its own; it must be the rules' status"
    UC_DISCARDS_FIRST = "discards the UC message that interrupts another; it must be delivered"
    NO_WITH_INV = "leaves WITH_INV out of a completion; the flag must be set"
    LITERAL_QKEY = "sends a Q_Key that has bit 31 as it is; the QP's own must take its place"
    NO_FLOW_LABEL = "sends IPv6 flow label 0; the path's label must be sent"
    OWN_HOP_LIMIT = "takes its hop limit from the kernel's route; the path's must be sent"
    DUPLICATE_ACKS = "acknowledges every duplicate; only one with AckReq must be covered"
    DATAGRAM_HEADER = "numbers its IPv4 packets; a UD buffer's header must match in all else"


Used = set[Allowance]
