"""What a switch counts."""

from enum import StrEnum, auto


class Drop(StrEnum):
    """Why a frame was discarded, beside the pipeline's own reasons."""

    QUEUE_FULL = auto()
    BUFFER_FULL = auto()  # only in RTL, since the model has no shared buffer
    HEADROOM = auto()
    WATCHDOG = auto()
    LINK_DOWN = auto()
    MAC_CONTROL = auto()
    UPCALL_OVERFLOW = auto()
    MTU = auto()
    MALFORMED_TELEMETRY = auto()
    PROBE_UPCALL = auto()
    NO_COLLECTOR = auto()


class Count(StrEnum):
    """What each queue counts."""

    SENT_FRAMES = auto()
    SENT_BYTES = auto()
    DROPPED_FRAMES = auto()
    ECN_MARKS = auto()
    PAUSES_SENT = auto()
    PAUSES_RECEIVED = auto()
    WATCHDOG_TRIPS = auto()
    SAMPLES = auto()
    SAMPLES_SKIPPED = auto()
    REPORTS = auto()
