"""cocotb tests in which a FrameComparer watches the loopback harness."""

import cocotb
import pyuvm

from goldwire.wire import Encoder, Framing, Opcode, Packet, Route
from goldwire_tb.agents import StreamSink, StreamSource
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.scoreboards.frames import FrameComparer

ROUTE = Route(
    framing=Framing.ROCE_V2_IPV4,
    src=bytes([192, 0, 2, 1]),
    dst=bytes([192, 0, 2, 2]),
    src_mac=b"\2" * 6,
    dst_mac=b"\4" * 6,
)


@pyuvm.test()
class ComparePsns(HarnessTest):
    """Sends packets with the PSNs in the setting "sent", and expects those in "expected"."""

    def build_phase(self):
        super().build_phase()
        self.source = StreamSource("source", self, self.harness, cocotb.top.rx)
        self.sink = StreamSink("sink", self, self.harness, cocotb.top.tx)
        self.comparer = FrameComparer("tx", self.report)
        self.sink.subscribe(self.report.record)
        self.sink.subscribe(self.comparer.observe)

    async def body(self):
        encode = Encoder(ROUTE).encode
        for psn in self.settings["expected"]:
            self.comparer.expect(encode(Packet(Opcode.SEND_ONLY, 17, psn, b"data")))
        for psn in self.settings["sent"]:
            self.source.send(encode(Packet(Opcode.SEND_ONLY, 17, psn, b"data")))
        await self.harness.cycles(100)

    def check_phase(self):
        self.comparer.finish()
