"""The rules by name, and what the checker reports under them."""

from enum import Enum, StrEnum
from typing import NamedTuple


class Severity(StrEnum):
    """How much a finding matters."""

    #: The wire proves that a rule was broken.
    VIOLATION = "violation"
    #: Odd, but a lossy capture or a known habit of Linux could explain it.
    WARNING = "warning"
    #: Legal, and worth knowing.
    EVENT = "event"


class Finding(NamedTuple):
    """One thing that the checker saw."""

    #: A stable name, which docs/check.md explains.
    rule: str
    severity: Severity
    #: From 1, as Wireshark counts.
    frame: int
    message: str
    #: The addresses and QP that the message is about, or "" if it is about the capture.
    subject: str = ""

    def __str__(self) -> str:
        about = f"{self.subject}: " if self.subject else ""
        return f"frame {self.frame}: {self.severity} {self.rule}: {about}{self.message}"


class Rule(Enum):
    """Every rule, with its stable name and its severity."""

    ICRC = "icrc", Severity.VIOLATION
    VCRC = "vcrc", Severity.VIOLATION
    LENGTH = "length", Severity.VIOLATION
    PAD = "pad", Severity.VIOLATION
    HEADER_VERSION = "header-version", Severity.VIOLATION
    IP_HEADER = "ip-header", Severity.VIOLATION
    RESERVED_OPCODE = "reserved-opcode", Severity.VIOLATION
    RESERVED_SYNDROME = "reserved-syndrome", Severity.VIOLATION
    OPCODE_ORDER = "opcode-order", Severity.VIOLATION
    PAYLOAD_SIZE = "payload-size", Severity.VIOLATION
    PATH_MTU = "path-mtu", Severity.VIOLATION
    DMA_LENGTH = "dma-length", Severity.VIOLATION
    ATOMIC_ALIGNMENT = "atomic-alignment", Severity.VIOLATION
    READ_RESPONSE = "read-response", Severity.VIOLATION
    RESPONSE_TYPE = "response-type", Severity.VIOLATION
    MSN_BACKWARDS = "msn-backwards", Severity.VIOLATION
    RESEND_DIFFERS = "resend-differs", Severity.VIOLATION
    ATOMIC_REPLAY = "atomic-replay", Severity.VIOLATION
    RNR_DELAY = "rnr-delay", Severity.VIOLATION
    IPT_FORMAT = "ipt-format", Severity.VIOLATION

    UNSEEN_PSN = "unseen-psn", Severity.WARNING
    ACK_FOR_READ = "ack-for-read", Severity.WARNING
    UNCERTAIN_PAIRING = "uncertain-pairing", Severity.WARNING
    RETRY_DURING_RNR = "retry-during-rnr", Severity.WARNING
    RETRY_LIMIT = "retry-limit", Severity.WARNING
    REPEATED_NAK = "repeated-nak", Severity.WARNING
    READ_RESUME_OPCODE = "read-resume-opcode", Severity.WARNING
    SEND_NAK_CODE = "send-nak-code", Severity.WARNING
    PKEY_CHANGE = "pkey-change", Severity.WARNING
    IP_CHECKSUM = "ip-checksum", Severity.WARNING
    CNP_FORMAT = "cnp-format", Severity.WARNING
    MAD_FORMAT = "mad-format", Severity.WARNING
    UNJUDGED_OPCODE = "unjudged-opcode", Severity.WARNING
    SNAP_LENGTH = "snap-length", Severity.WARNING
    FILE_CUT_OFF = "file-cut-off", Severity.WARNING
    LINK_TYPE = "link-type", Severity.WARNING

    LOSS = "loss", Severity.EVENT
    RETRANSMISSION = "retransmission", Severity.EVENT
    NAK_SEQUENCE = "nak-sequence", Severity.EVENT
    NAK_INVALID_REQUEST = "nak-invalid-request", Severity.EVENT
    NAK_REMOTE_ACCESS = "nak-remote-access", Severity.EVENT
    NAK_REMOTE_OPERATIONAL = "nak-remote-operational", Severity.EVENT
    RNR_NAK = "rnr-nak", Severity.EVENT
    ECN_MARK = "ecn-mark", Severity.EVENT
    CNP = "cnp", Severity.EVENT
    PFC_PAUSE = "pfc-pause", Severity.EVENT
    CM_REJECT = "cm-reject", Severity.EVENT
    QPN_REUSED = "qpn-reused", Severity.EVENT
    IPT = "ipt", Severity.EVENT

    def __init__(self, stable_name: str, severity: Severity) -> None:
        self.stable_name = stable_name
        self.severity = severity

    def at(self, frame: int, message: str, subject: str = "") -> Finding:
        """Return a finding under this rule."""
        return Finding(self.stable_name, self.severity, frame, message, subject)
