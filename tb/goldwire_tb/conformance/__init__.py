"""Tests any RoCE core from its own cocotb project. docs/conformance.md is the manual."""

from goldwire_tb.conformance.adapter import Adapter, Connection, Region
from goldwire_tb.conformance.declaration import Capability, Declaration
from goldwire_tb.conformance.runner import conformance_tests

__all__ = ["Adapter", "Capability", "Connection", "Declaration", "Region", "conformance_tests"]
