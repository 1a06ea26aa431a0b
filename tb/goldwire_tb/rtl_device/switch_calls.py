"""What the simulator answers to a call of an RtlSwitch."""

from typing import Any, NamedTuple

from goldwire.flow import ErrorType, FlowError


class Refusal(NamedTuple):
    """An error of the driver's, in a form that can be pickled. Only a FlowError has a `kind`."""

    message: str
    kind: ErrorType | None = None
    code: int = 0

    @classmethod
    def of(cls, error: FlowError | ValueError) -> "Refusal":
        if isinstance(error, FlowError):
            return cls(str(error), error.type, error.code)
        return cls(str(error))

    def error(self) -> Exception:
        if self.kind is None:
            return ValueError(self.message)
        return FlowError(self.kind, self.message, code=self.code)


class Reply(NamedTuple):
    result: Any
    #: The ports that have something to send.
    ready: list[int]
    deadline_ns: int | None
