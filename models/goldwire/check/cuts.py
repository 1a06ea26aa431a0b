"""Counts the frames that a snap length cut, to say once what could not be checked."""

from goldwire.capture import Record
from goldwire.check.findings import Finding, Rule
from goldwire.text import counted


class Cuts:
    """The frames of which the capture holds only the start."""

    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings
        self._count = 0
        self._in_headers = 0
        self._first_frame = 0
        self._shortest = 0

    def add(self, record: Record, *, in_headers: bool) -> None:
        if not self._count:
            self._first_frame, self._shortest = record.number, len(record.data)
        self._shortest = min(self._shortest, len(record.data))
        self._count += 1
        self._in_headers += in_headers

    def finish(self) -> None:
        if not self._count:
            return
        message = (
            f"the capture holds only the start of {counted(self._count, 'frame')}, down to "
            f"{self._shortest} bytes: CRCs could not be checked, nor payloads beyond the cut"
        )
        if self._in_headers:
            message += f", nor the rules of the headers that are cut in {self._in_headers:,}"
        self._findings.append(Rule.SNAP_LENGTH.at(self._first_frame, message))
        self._count = self._in_headers = 0
