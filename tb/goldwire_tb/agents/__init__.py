"""pyuvm agents for frame streams, registers, host memory and probes, pin-level or batched."""

from goldwire_tb.agents.harness import CYCLE_NS, AgentKind, Harness, Stalls, agent_sources
from goldwire_tb.agents.memory import MemoryAgent, MemoryRead, MemoryWrite
from goldwire_tb.agents.probe import Probe, Sample
from goldwire_tb.agents.registers import BlockingBus, RegisterAccess, RegisterMaster
from goldwire_tb.agents.stream import (
    Frame,
    FrameItem,
    FrameSequence,
    StreamSink,
    StreamSource,
    StreamTap,
)

__all__ = [
    "CYCLE_NS",
    "AgentKind",
    "BlockingBus",
    "Frame",
    "FrameItem",
    "FrameSequence",
    "Harness",
    "MemoryAgent",
    "MemoryRead",
    "MemoryWrite",
    "Probe",
    "RegisterAccess",
    "RegisterMaster",
    "Sample",
    "Stalls",
    "StreamSink",
    "StreamSource",
    "StreamTap",
    "agent_sources",
]
