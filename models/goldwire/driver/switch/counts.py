"""Which of the RTL's counters add up to each of a switch's drop reasons and counts."""

from goldwire.regs.switch import QueueCounter as Kept
from goldwire.switch.counters import Count, Drop

DROPS: dict[str, tuple[Kept, ...]] = {
    Drop.QUEUE_FULL.value: (Kept.QUEUE_FULL,),
    Drop.BUFFER_FULL.value: (Kept.BUFFER_FULL,),
    Drop.HEADROOM.value: (Kept.RX_HEADROOM,),
    Drop.WATCHDOG.value: (Kept.REFUSED_WATCHDOG, Kept.FLUSHED_WATCHDOG),
    Drop.LINK_DOWN.value: (Kept.RX_LINK_DOWN, Kept.REFUSED_LINK_DOWN, Kept.FLUSHED_LINK_DOWN),
    Drop.MAC_CONTROL.value: (Kept.RX_MAC_CONTROL,),
    Drop.MTU.value: (Kept.REFUSED_MTU,),
    Drop.MALFORMED_TELEMETRY.value: (Kept.RX_MALFORMED, Kept.REFUSED_MALFORMED),
    Drop.PROBE_UPCALL.value: (Kept.PROBE_UPCALL,),
    Drop.NO_COLLECTOR.value: (Kept.NO_COLLECTOR,),
}

# These are kept at a queue, but the frames were never that queue's.
_OF_NO_QUEUE = {Kept.RX_LINK_DOWN, Kept.RX_MAC_CONTROL, Kept.RX_MALFORMED, Kept.PROBE_UPCALL}

COUNTS: dict[str, tuple[Kept, ...]] = {
    Count.SENT_FRAMES.value: (Kept.SENT_UNMARKED, Kept.SENT_MARKED),
    Count.SENT_BYTES.value: (Kept.SENT_BYTES,),
    Count.DROPPED_FRAMES.value: tuple(
        kept for counters in DROPS.values() for kept in counters if kept not in _OF_NO_QUEUE
    ),
    Count.ECN_MARKS.value: (Kept.SENT_MARKED,),
    Count.PAUSES_SENT.value: (Kept.PAUSES_SENT,),
    Count.PAUSES_RECEIVED.value: (Kept.PAUSES_RECEIVED,),
    Count.WATCHDOG_TRIPS.value: (Kept.WATCHDOG_TRIPS,),
    Count.SAMPLES.value: (Kept.SAMPLES,),
    Count.SAMPLES_SKIPPED.value: (Kept.SAMPLES_SKIPPED,),
    Count.REPORTS.value: (Kept.REPORTS,),
    "queued_bytes": (Kept.QUEUED_BYTES,),
    "peak_bytes": (Kept.PEAK_BYTES,),
}
