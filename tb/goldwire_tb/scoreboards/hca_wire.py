"""The wire checker behind `goldwire check`, at the HCA's pins."""

from goldwire.check import Checker, Finding, Severity
from goldwire_tb.agents import Frame
from goldwire_tb.scoreboards.report import Report

_RETRANSMISSION = "retransmission"


class WireWatch:
    """Fails on a violation in a frame of the HCA's. What the stimulus breaks is its own affair.

    Set `clean_link` if no frame is lost or refused: then a retransmission fails too. Set
    `hostile_peer` if different packets may arrive with one PSN: the wire then cannot show which of
    them a response answers, so the checker gets the HCA's frames alone.
    """

    def __init__(self, report: Report) -> None:
        self.clean_link = False
        self.hostile_peer = False
        self._report = report
        self._checker = Checker()
        self._from_hca = bytearray()  # by frame number, less one

    def feed(self, frame: Frame, time_ns: int, *, from_hca: bool) -> None:
        if self.hostile_peer and not from_hca:
            return
        self._from_hca.append(from_hca)
        # After a loss, a resend that is already on its way can pass an RNR NAK at the pins.
        self._judge(self._checker.feed(frame.data, time_ns if self.clean_link else None), frame)

    def finish(self) -> None:
        self._judge(self._checker.finish(), None)

    def _judge(self, findings: list[Finding], latest: Frame | None) -> None:
        for finding in findings:
            broken = finding.severity == Severity.VIOLATION
            needless = self.clean_link and finding.rule == _RETRANSMISSION
            if (broken or needless) and self._from_hca[finding.frame - 1]:
                what = f"the wire checker found {finding.rule}: {finding.message}"
                self._report.fail(
                    what, actual=latest if finding.frame == len(self._from_hca) else None
                )
