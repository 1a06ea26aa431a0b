"""The event ring: asynchronous events and completion notifications."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from goldwire.driver.hca.rings import MAX_ENTRIES, EntryRing
from goldwire.regs.hca import (
    EVENT_DOORBELL,
    EVENT_ENTRY_SIZE,
    Command,
    EventEntry,
    EventType,
    Feature,
    RingArgs,
)

if TYPE_CHECKING:
    from goldwire.verbs.context import Context
    from goldwire.verbs.cq import CQ
    from goldwire.verbs.qp import QP
    from goldwire.verbs.srq import SRQ

_EVENTS_PER_QP = 4
_MIN_ENTRIES = 256
_OF_CQ = {EventType.CQ_ERR, EventType.COMPLETION}
_OF_SRQ = {EventType.SRQ_ERR, EventType.SRQ_LIMIT_REACHED}
_OF_PORT = {EventType.DEVICE_FATAL, EventType.PORT_ACTIVE, EventType.PORT_ERR}


@dataclass(frozen=True)
class AsyncEvent:
    """`ibv_async_event`. An event of the port or the device has no element."""

    event_type: EventType
    element: QP | CQ | SRQ | None


class EventQueue:
    """Reads the device's event ring, if it has one, and keeps what the program has yet to take."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._pending: list[AsyncEvent] = []
        self._ring: EntryRing | None = None
        device = context._device
        if Feature.EVENTS in device.attr.features:
            entries = min(max(_EVENTS_PER_QP * device.attr.max_qp, _MIN_ENTRIES), MAX_ENTRIES)
            self._ring = EntryRing(
                device,
                "the event ring",
                entries=entries,
                entry_size=EVENT_ENTRY_SIZE,
                doorbell=EVENT_DOORBELL,
            )
            self._ring.create(Command.CREATE_EQ, RingArgs())

    def collect(self) -> list[AsyncEvent]:
        """Empty the ring, and return every event that has not been taken."""
        if self._ring and (entries := list(iter(self._ring.take, None))):
            self._ring.release()
            for entry in entries:
                self._keep(EventEntry.unpack(entry))
        return self._pending

    def take(self, *, notifications: bool) -> list[AsyncEvent]:
        """Take either the completion notifications or all other events."""
        taken: list[AsyncEvent] = []
        kept: list[AsyncEvent] = []
        for event in self.collect():
            is_notification = event.event_type == EventType.COMPLETION
            (taken if is_notification == notifications else kept).append(event)
        self._pending = kept
        return taken

    def forget(self, element: QP | CQ | SRQ) -> None:
        """Drop a destroyed object's events, before its number can pass to another."""
        self._pending = [event for event in self.collect() if event.element is not element]

    def _keep(self, entry: EventEntry) -> None:
        kind = EventType(entry.kind)
        if kind in _OF_PORT:
            self._pending.append(AsyncEvent(kind, None))
            return
        element: QP | CQ | SRQ | None
        if kind in _OF_CQ:
            element = self._context._cqs.get(entry.source)
        elif kind in _OF_SRQ:
            element = self._context._srqs.get(entry.source)
        else:
            element = self._context._qp_table(entry.source).get(entry.source)
        if element:
            self._pending.append(AsyncEvent(kind, element))
