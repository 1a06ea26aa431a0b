from pathlib import Path

from goldwire_tb.agents import agent_sources
from goldwire_tb.launcher import Design

HDL = Path(__file__).parent / "hdl"
LOOPBACK = Design(
    "loopback_harness", [*agent_sources(), HDL / "loopback_harness.sv"], optimize=False
)
