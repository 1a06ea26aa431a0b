"""The pipeline's virtual time, which only meters and ageing read."""


class Clock:
    """Never runs backwards, as the timestamps of a capture sometimes do."""

    def __init__(self) -> None:
        self.now_ns = 0
        self.started_ns: int | None = None

    def advance(self, time_ns: int) -> None:
        self.now_ns = max(self.now_ns, time_ns)
        if self.started_ns is None:
            self.started_ns = self.now_ns
