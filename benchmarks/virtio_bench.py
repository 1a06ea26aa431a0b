"""The cocotb test behind `benchmarks.virtio`. It leaves its figures in the run's folder."""

import json
from itertools import cycle, islice
from random import Random

import pyuvm

from benchmarks.hca_rtl_tests import steady_rates
from benchmarks.virtio import FIGURES_FILE, Case
from goldwire.driver.virtio import GuestDriver, HostDriver
from goldwire.driver.virtio.layout import Layout
from goldwire.virtio.spec import HEADER_BYTES, NetHeader
from goldwire_tb.agents import CYCLE_NS, Frame
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.launcher import RunContext
from goldwire_tb.virtio.device import SimulatedVirtio
from goldwire_tb.virtio.env import VirtioEnv
from goldwire_tb.virtio.scoreboard import HINT_BITS

_MEMORY_LATENCY = 200
_BEAT_BYTES = 64
_QUEUE_SIZE = 256
_GUEST_PERIOD = 250  # cycles between a guest's looks at its rings
_BROADCAST = b"\xff" * 6


class _Aligned(Layout):
    """One descriptor for each buffer, from anywhere in the table."""

    def __init__(self, random: Random) -> None:
        self._random = random

    def pick(self, count: int) -> int:
        return self._random.randrange(count)


class _Unaligned(_Aligned):
    def misalignment(self) -> int:
        return self._random.randrange(1, _BEAT_BYTES)


class _Indirect(_Aligned):
    """The header and the frame apart, in an indirect table."""

    def cut(self, length: int) -> list[int]:
        return [HEADER_BYTES, length - HEADER_BYTES] if length > HEADER_BYTES else [length]

    def direct_descriptors(self, count: int) -> int:
        return 0


_LAYOUTS = {"aligned": _Aligned, "unaligned": _Unaligned, "indirect": _Indirect}


@pyuvm.test()
class BothWays(HarnessTest):
    """Guests keep their rings full, and neither stream ever stalls."""

    def build_phase(self) -> None:
        super().build_phase()
        self.env = VirtioEnv("env", self, self.harness, self.report)
        self.case = Case(**self.settings["case"])
        self.random = self.harness.random("traffic")

    async def body(self) -> None:
        seen: dict[str, list[Frame]] = {"received": [], "transmitted": []}
        self.env.rx.subscribe(seen["received"].append)
        self.env.tx.subscribe(seen["transmitted"].append)
        await self.env.start()
        await self.env.bus.run(self._exchange)
        beats = -(-self.case.frame_bytes // _BEAT_BYTES)
        shares = steady_rates(*([(each.cycle, beats) for each in way] for way in seen.values()))
        figures = dict(zip(seen, shares, strict=True))
        (RunContext.current().folder / FIGURES_FILE).write_text(json.dumps(figures))

    def _start_guests(self, device: SimulatedVirtio) -> list[GuestDriver]:
        case = self.case
        host = HostDriver(device, device.memory)
        guests = []
        for number in range(case.vnics):
            vnic = host.add_vnic(bytes([2, 0, 0, 0, 0, number]), memory_bytes=1 << 23)
            layout = _LAYOUTS[case.layout](self.random)
            guest = GuestDriver(
                vnic.registers, vnic.memory, pairs=case.pairs, queue_size=_QUEUE_SIZE, layout=layout
            )
            guests.append(guest)
            if case.logs:
                vnic.start_log()
        return guests

    def _exchange(self) -> None:
        case, device = self.case, SimulatedVirtio(self.env)
        guests = self._start_guests(device)
        device.run()
        self.env.memory.set_latency(_MEMORY_LATENCY, _MEMORY_LATENCY)
        frame = _BROADCAST + self.random.randbytes(case.frame_bytes - len(_BROADCAST))
        queues = [queue for guest in guests for queue in guest.transmit_queues]
        unsent = dict.fromkeys(queues, case.frames // len(queues))
        targets = [(vnic, pair) for pair in range(case.pairs) for vnic in range(case.vnics)]
        for vnic, pair in islice(cycle(targets), case.frames):
            self.env.rx.send(frame, user=vnic << HINT_BITS | pair)

        delivered = []
        while self.env.rx.pending or any(unsent.values()):
            for queue in queues:
                queue.take_used()
                while unsent[queue] and queue.add(NetHeader().pack() + frame):
                    unsent[queue] -= 1
                queue.publish()
            delivered += [each.frame for guest in guests for each in guest.receive()]
            device.wait(_GUEST_PERIOD * CYCLE_NS)
        sent = [each.frame for each in device.run()]
        delivered += [each.frame for guest in guests for each in guest.receive(refill=False)]
        # A dropped frame costs next to nothing, and would flatter the figure.
        assert sent == delivered == [frame] * case.frames, f"{len(sent)=}, {len(delivered)=}"
