"""Valid/ready ports worked from Python, all of them by one task."""

from collections import deque

import cocotb
from cocotb.handle import Immediate
from cocotb.triggers import RisingEdge


class _Port:
    def __init__(self, dut, valid, ready, fields):
        self.valid, self.ready = dut[valid], dut[ready]
        self.fields = [dut[name] for name in fields]
        self.pause = 0.0  # the chance of a gap or of backpressure in each cycle
        self._active = False

    def _set(self, signal, active):
        if active != self._active:
            signal.value = self._active = active


class Sender(_Port):
    """Offers the queued items in order. An item has one integer for each field."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.queue = deque()
        self.valid.value = Immediate(0)

    def send(self, *item):
        self.queue.append(item)

    def step(self, rng):
        if self._active:
            if not self.ready.value:
                return
            self.queue.popleft()
        offer = bool(self.queue) and rng.random() >= self.pause
        self._set(self.valid, offer)
        if offer:
            for field, value in zip(self.fields, self.queue[0], strict=True):
                field.value = int(value)


class Receiver(_Port):
    """Collects items in `taken`, and calls `on_item` with each. An offer must hold until then."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._waiting = None
        self.taken = []
        self.on_item = lambda *item: None
        self.ready.value = Immediate(0)

    def step(self, rng):
        offer = tuple(int(field.value) for field in self.fields) if self.valid.value else None
        if self._waiting is not None:
            assert offer is not None, f"{self.valid._name} fell before ready"
            assert offer == self._waiting, f"the payload of {self.valid._name} changed before ready"
        self._waiting = None if self._active else offer
        if self._active and offer is not None:
            self.taken.append(offer)
            self.on_item(*offer)
        self._set(self.ready, rng.random() >= self.pause)


def work(clock, ports, rng):
    """Step the ports at every rising edge, until the test ends."""

    async def each_cycle():
        edge = RisingEdge(clock)
        while True:
            await edge
            for port in ports:
                port.step(rng)

    cocotb.start_soon(each_cycle())
