"""The exceptions that cross the model's boundary, and the one that fails a WQE inside it."""

from goldwire.errors import GoldwireError
from goldwire.regs.hca import WcStatus


class IllegalStep(GoldwireError):
    """The rules do not allow this step now. The model is unchanged."""


class DmaError(GoldwireError):
    """Raised by a host memory to fail an access, as an AXI error response does."""


class WorkError(Exception):
    """A WQE cannot be carried out, and completes with `status`."""

    def __init__(self, status: WcStatus) -> None:
        super().__init__(status.name)
        self.status = status
