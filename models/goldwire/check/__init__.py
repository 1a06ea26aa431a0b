"""Judges RDMA traffic against the transport's rules. docs/check.md explains each one."""

from goldwire.check.checker import Checker
from goldwire.check.findings import Finding, Severity

__all__ = ["Checker", "Finding", "Severity"]
