"""The flow-offload pipeline's rules and golden model. See docs/flow.md."""

from goldwire.flow.actions import (
    Action,
    Age,
    Count,
    Decap,
    DecTtl,
    Drop,
    Encap,
    Field,
    Jump,
    Mark,
    Meter,
    Output,
    PopVlan,
    PushVlan,
    Queue,
    Rss,
    Sample,
    SetField,
    SetMeta,
    Tunnel,
    TunnelType,
    Upcall,
)
from goldwire.flow.errors import ErrorType, FlowError
from goldwire.flow.items import Item, address
from goldwire.flow.meter import Rate
from goldwire.flow.pipeline import Pipeline
from goldwire.flow.ports import BondMode, PortConfig
from goldwire.flow.results import Channel, Counts, DropReason, Emitted, Outcome
from goldwire.flow.rule import Attr, Rule
from goldwire.flow.settings import Settings
from goldwire.flow.stt import SttReassembler, stt_segments
from goldwire.flow.testpmd.console import Console

__all__ = [
    "Action",
    "Age",
    "Attr",
    "BondMode",
    "Channel",
    "Console",
    "Count",
    "Counts",
    "DecTtl",
    "Decap",
    "Drop",
    "DropReason",
    "Emitted",
    "Encap",
    "ErrorType",
    "Field",
    "FlowError",
    "Item",
    "Jump",
    "Mark",
    "Meter",
    "Outcome",
    "Output",
    "Pipeline",
    "PopVlan",
    "PortConfig",
    "PushVlan",
    "Queue",
    "Rate",
    "Rss",
    "Rule",
    "Sample",
    "SetField",
    "SetMeta",
    "Settings",
    "SttReassembler",
    "Tunnel",
    "TunnelType",
    "Upcall",
    "address",
    "stt_segments",
]
