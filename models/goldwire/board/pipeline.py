"""The flow driver on a board, where rule files load and counters outlive the program."""

from goldwire.driver import RegisterBus
from goldwire.driver.flow import FlowDriver
from goldwire.driver.flow.limits import Limits, unsupported
from goldwire.driver.flow.writer import Writer
from goldwire.flow import ErrorType, Settings


class BoardPipeline(FlowDriver):
    """Has every call that a `Console` makes."""

    def set_link(self, port: int, *, up: bool) -> None:
        raise unsupported(ErrorType.STATE, "on a board the cable decides whether a link is up")


class PipelineCounters(FlowDriver):
    """Only for `drops` and `port_counts`. Unlike the driver, it leaves the tables as they are."""

    def __init__(self, bus: RegisterBus) -> None:
        self._bus = bus
        self._writer = Writer(bus)
        self._settings = Settings(ports=Limits.of_device(bus).ports)
