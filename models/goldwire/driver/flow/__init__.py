"""The driver of the flow pipeline's RTL. See docs/flow-rtl.md."""

from goldwire.driver.flow.driver import FlowDriver, PortCounts
from goldwire.driver.flow.rules import RuleChecker

__all__ = ["FlowDriver", "PortCounts", "RuleChecker"]
