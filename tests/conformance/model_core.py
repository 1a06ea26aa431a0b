"""The golden model as a core under test, which needs no simulator."""

from contextlib import closing
from dataclasses import replace

import pytest

from goldwire.driver import HostMemory
from goldwire.hca import Hca, HcaConfig
from goldwire.verbs import Context
from goldwire.wire import Malformed, decode, encode
from goldwire_tb.conformance.cases import CASES
from goldwire_tb.conformance.core import Core
from goldwire_tb.conformance.failure import Nonconformance
from goldwire_tb.conformance.wire import Wire
from tests.conformance.verbs_adapter import EVERYTHING, VerbsAdapter

BY_NAME = {case.name: case for case in CASES}


class ModelCore(VerbsAdapter):
    """Subclasses change its behaviour in `inward` and `outward`, which return lists of frames."""

    #: How many times slower than the kit's its clock runs.
    slowness = 1

    async def reset(self):
        self.time_ns = 0
        self.hca = Hca(HostMemory(1 << 24), HcaConfig(qps=16, cqs=16))
        self.opened(Context(self.hca, self.hca.memory, mac=EVERYTHING.mac))

    def inward(self, frame):
        return [frame]

    def outward(self, frame):
        return [frame]

    async def send_frame(self, frame):
        for changed in self.inward(frame):
            self.hca.receive(changed)

    async def take_frames(self):
        return [changed for frame in self.hca.run() for changed in self.outward(frame)]

    def now_ns(self):
        return self.time_ns

    async def wait(self, duration_ns):
        self.time_ns += duration_ns
        self.hca.advance_to(int(self.time_ns / self.slowness))


class PacketCore(ModelCore):
    """Like ModelCore, for changes to sound packets: `on_receive` and `on_transmit` return lists."""

    def on_receive(self, packet):
        return [packet]

    def on_transmit(self, packet):
        return [packet]

    def inward(self, frame):
        try:
            route, packet, _ = decode(frame)
        except Malformed:
            return [frame]
        changed = self.on_receive(replace(packet))
        return [frame if one == packet else encode(route, one) for one in changed]

    def outward(self, frame):
        route, packet, _ = decode(frame)
        return [encode(route, one) for one in self.on_transmit(packet)]


def run_case(name, folder, *, adapter=ModelCore, declaration=EVERYTHING, seed=1):
    """Run one test of the kit. A model never suspends it, so it needs no scheduler."""
    with closing(Wire(folder / f"{name}.pcap")) as wire, pytest.raises(StopIteration):
        BY_NAME[name].run(Core(adapter(None), declaration, wire), seed).send(None)


def supported(declaration):
    return [case.name for case in CASES if not case.unmet_needs(declaration)]


def failures(folder, *, adapter, declaration=EVERYTHING, seed=1):
    """The message of each supported test that fails, by its name."""
    found = {}
    for name in supported(declaration):
        try:
            run_case(name, folder, adapter=adapter, declaration=declaration, seed=seed)
        except Nonconformance as failure:
            found[name] = str(failure)
    return found
