"""How busy a port's wire is."""

from goldwire.telemetry import FULL_UTILISATION

WINDOW_NS = 8192


class Utilisation:
    """The share of the last whole window in which the wire was in use."""

    def __init__(self) -> None:
        self._window = 0
        self._busy_ns = 0.0
        self._busy_until_ns = 0.0
        self._busy_before_window_ns = 0.0
        self._busy_in_last_window_ns = 0.0

    def occupy(self, now_ns: int, duration_ns: float) -> None:
        self._turn_window(now_ns)
        self._busy_ns += duration_ns
        self._busy_until_ns = max(self._busy_until_ns, now_ns) + duration_ns

    def read(self, now_ns: int) -> int:
        self._turn_window(now_ns)
        share = self._busy_in_last_window_ns / WINDOW_NS
        return round(min(max(share, 0), 1) * FULL_UTILISATION)

    def _turn_window(self, now_ns: int) -> None:
        window = now_ns // WINDOW_NS
        if window == self._window:
            return
        if window > self._window + 1:
            self._busy_before_window_ns = self._busy_before(window - 1)
        busy_before_ns = self._busy_before(window)
        self._busy_in_last_window_ns = busy_before_ns - self._busy_before_window_ns
        self._window, self._busy_before_window_ns = window, busy_before_ns

    def _busy_before(self, window: int) -> float:
        return self._busy_ns - max(0, self._busy_until_ns - window * WINDOW_NS)
