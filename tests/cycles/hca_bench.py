"""Counts the cycles of single operations on an idle HCA whose memory answers at once."""

import json

import pyuvm

from benchmarks.hca_rtl_tests import Measurement
from goldwire.regs.hca import SEND_DOORBELL
from goldwire.verbs import RecvWR, SendWR, WrOpcode
from goldwire_tb.launcher import RunContext

LATENCIES_FILE = "latencies.json"
OPCODES = {
    "WRITE": WrOpcode.RDMA_WRITE,
    "SEND": WrOpcode.SEND,
    "READ": WrOpcode.RDMA_READ,
    "FETCH_ADD": WrOpcode.ATOMIC_FETCH_AND_ADD,
}


@pyuvm.test()
class Latencies(Measurement):
    memory_latency = 0

    def measure(self):
        self.fabric.link(self.rtl, self.model)
        ((own, peer),) = self.connect(1)
        self._accesses = []
        self.env.registers.subscribe(self._accesses.append)
        latencies = {}
        for name, opcode in OPCODES.items():
            self._one(opcode, own, peer)
            doorbell = next(each for each in self._accesses if each.offset == SEND_DOORBELL.offset)
            sent = self.frames_out[0].first_cycle - doorbell.cycle
            completed = self.writes[-1].cycle - self.frames_in[-1].cycle
            self._one(opcode, peer, own)
            answered = self.frames_out[0].first_cycle - self.frames_in[-1].cycle
            latencies[name] = [sent, completed, answered]
        (RunContext.current().folder / LATENCIES_FILE).write_text(json.dumps(latencies))
        return 0

    def _one(self, opcode, requester, responder):
        local, remote = self.sources[requester.context], self.targets[responder.context]
        if opcode == WrOpcode.SEND:
            responder.post_recv(RecvWR(sg_list=[remote.sge(8)]))
        self.fabric.run(10_000)
        for seen in (self._accesses, self.frames_in, self.frames_out, self.writes):
            seen.clear()
        address = remote.addr + -remote.addr % 8
        requester.post_send(
            SendWR(opcode=opcode, sg_list=[local.sge(8)], remote_addr=address, rkey=remote.rkey)
        )
        self.wait(requester.context, 1)
        if opcode == WrOpcode.SEND:
            self.wait(responder.context, 1)
