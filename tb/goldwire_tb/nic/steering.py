"""Checks the ways between the switch, the virtio back end and the upcall pins."""

from goldwire.nic import steered
from goldwire_tb.agents import Frame
from goldwire_tb.flow.scoreboard import queue_of
from goldwire_tb.scoreboards.frames import FrameComparer
from goldwire_tb.scoreboards.report import Report
from goldwire_tb.virtio.scoreboard import HINT_BITS


class Steering:
    """Nothing is stored on these ways, so frames end in the same order at both their ends."""

    def __init__(self, vnics: int, report: Report) -> None:
        self._vnics = vnics
        self.to_vnics = FrameComparer("the way to the vNICs", report)
        self.to_software = FrameComparer("the upcall stream", report)
        self.from_vnics = FrameComparer("the way from the vNICs", report)

    def port_sent(self, vnic: int, frame: Frame) -> None:
        self.to_vnics.expect(frame.data, user=vnic << HINT_BITS)

    def port_received(self, vnic: int, frame: Frame) -> None:
        self.from_vnics.observe(frame._replace(user=vnic))

    def upcalled(self, frame: Frame) -> None:
        if target := steered(queue_of(frame.user), self._vnics):
            vnic, pair = target
            self.to_vnics.expect(frame.data, user=vnic << HINT_BITS | pair)
        else:
            self.to_software.expect(frame.data, user=frame.user)

    def vnic_sent(self, frame: Frame) -> None:
        self.from_vnics.expect(frame.data, user=frame.user)

    def check_at_rest(self) -> None:
        for comparer in (self.to_vnics, self.to_software, self.from_vnics):
            comparer.finish()
