"""What all the QPs of one device share."""

from collections.abc import Sequence

from goldwire.driver.bus import DmaMemory
from goldwire.hca.agenda import Agenda
from goldwire.hca.config import HcaConfig
from goldwire.hca.dcqcn import RESET_SETTINGS
from goldwire.hca.dma import Dma
from goldwire.hca.errors import DmaError, WorkError
from goldwire.hca.ethernet import EthernetPort
from goldwire.hca.native.port import NativePort
from goldwire.hca.port import Port
from goldwire.hca.protection import Protection
from goldwire.hca.rings import CompletionQueue, Events, ReceiveQueue
from goldwire.hca.work import clip, supported_verbs
from goldwire.regs.hca import (
    COUNTERS,
    Access,
    Completion,
    Counter,
    EventType,
    Feature,
    GatherEntry,
    WcStatus,
)
from goldwire.wire import Service


class Core:
    def __init__(self, memory: DmaMemory, config: HcaConfig) -> None:
        self.config = config
        self.counters = [0] * COUNTERS.count
        self.agenda = Agenda()
        self.dcqcn = RESET_SETTINGS
        self.dma = Dma(memory, self.counters)
        self.protection = Protection(config)
        self.events = Events(self.counters, present=self.has(Feature.EVENTS))
        self.cqs: dict[int, CompletionQueue] = {}
        self.srqs: dict[int, ReceiveQueue] = {}
        port_class = NativePort if self.has(Feature.INFINIBAND) else EthernetPort
        self.port: Port = port_class(config, self.counters, self.events, self.agenda)
        self.verbs = {
            Service.RC: supported_verbs(config.features, Service.RC),
            Service.UC: supported_verbs(config.features, Service.UC),
            # A device may have datagrams, for QP1, without SEND on connections.
            Service.UD: supported_verbs(config.features | Feature.RC_SEND, Service.UD),
        }
        #: A device serves the requests that it can itself make.
        self.request_opcodes = {
            row.opcode: row
            for verbs in self.verbs.values()
            for verb in verbs.values()
            for row in verb.packets.values()
        }

    def has(self, features: int) -> bool:
        """Return whether the device has any of these features."""
        return bool(self.config.features & features)

    def complete(self, number: int, entry: Completion, *, solicited: bool = False) -> bool:
        """Add an entry to a completion queue. Return false if it is lost."""
        cq = self.cqs.get(number)
        if cq is None or cq.is_broken:
            self.counters[Counter.CQ_OVERFLOW] += 1
            return False
        if not cq.append(entry.pack(), Counter.CQ_OVERFLOW):
            cq.is_broken = True
            self.events.add(EventType.CQ_ERR, number)
            return False
        if cq.armed_for_any or (cq.armed_for_solicited and (solicited or entry.status)):
            cq.disarm()
            self.events.add(EventType.COMPLETION, number)
        return True

    def place(self, entries: Sequence[GatherEntry], pd: int, offset: int, data: bytes) -> None:
        """Write data into a scatter list from `offset` on, or raise `WorkError`."""
        touched = clip(entries, offset, len(data))
        segments = self.protection.check_local(touched, pd, Access.LOCAL_WRITE)
        try:
            self.dma.scatter(segments, data)
        except DmaError:
            raise WorkError(WcStatus.LOC_PROT_ERR) from None
