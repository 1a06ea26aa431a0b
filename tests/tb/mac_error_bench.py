"""Frames that the MAC found bad, which only the HCA's pins can carry."""

import pyuvm

from goldwire_tb.envs.hca_test import HcaTest
from tests.hca.packets import ack, pattern, write_only
from tests.hca.rig import TICK_NS, Rig

LENGTHS = (0, 1, 61, 256)


@pyuvm.test()
class MarkedFramesAreCountedAndSpareTheNext(HcaTest):
    """Each marked frame is sound but for its mark, and has the PSN of the good one behind it."""

    under_pressure = False

    def program(self):
        rig = Rig(self.device)
        rc, spared, written = rig.connect(), rig.region(256), rig.region(256)
        for index, length in enumerate(LENGTHS):
            psn = 100 + index
            self.env.rx.send(rc.frame(write_only(psn, spared, pattern(length))), user=1)
            rc.inject(write_only(psn, written, pattern(length)))
            rig.wait(20 * TICK_NS)
            rc.expect(ack(psn, msn=index + 1))
        assert spared.read() == bytes(256)
        assert written.read() == pattern(256)
        assert rig.counters()["rx_drop_malformed"] == len(LENGTHS)
