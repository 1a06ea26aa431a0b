"""The pyuvm tests of the virtio back end: random guests on every vNIC, under backpressure."""

from collections.abc import Callable
from typing import ClassVar

import cocotb
import pyuvm

from goldwire.driver.virtio import HostDriver
from goldwire.regs.virtio import FrameOutcome
from goldwire_tb.envs.base import HarnessTest
from goldwire_tb.virtio.device import SimulatedVirtio
from goldwire_tb.virtio.env import VirtioEnv
from goldwire_tb.virtio.hostility import GUEST_FAULTS
from goldwire_tb.virtio.tenant import Tenant

_PRESSURE_LASTS_CYCLES = 3000
_ACTIONS_BETWEEN_CHECKS = 100
_MOST_EXTRA_ROUNDS = 30
_WAITS_NS = [4, 100, 400, 2000]

_Actions = dict[Callable[[Tenant], None], float]

_TRAFFIC: _Actions = {
    Tenant.transmit: 25,
    Tenant.arrive: 25,
    Tenant.harvest: 25,
    Tenant.take_interrupt: 5,
    Tenant.command: 4,
}


class RandomGuests(HarnessTest):
    """Runs the setting "rounds" of random actions, and more until it has seen all of `required`."""

    actions: ClassVar[_Actions]
    required: ClassVar[list[str]]

    def build_phase(self) -> None:
        super().build_phase()
        self.env = VirtioEnv("env", self, self.harness, self.report)
        self.random = self.harness.random("stimulus")

    async def body(self) -> None:
        await self.env.start()
        cocotb.start_soon(self._vary_pressure())
        await self.env.bus.run(self._program)
        await self.env.settle()

    def act(self, tenant: Tenant) -> None:
        (action,) = self.random.choices(list(self.actions), list(self.actions.values()))
        action(tenant)

    def missing(self) -> list[str]:
        return [name for name in self.required if not self.env.scoreboard.seen[name]]

    def _program(self) -> None:
        device = SimulatedVirtio(self.env)
        host = HostDriver(device, device.memory)
        numbers = range(host.max_vnics)
        tenants = [Tenant(self.random, device, host, number, self.report) for number in numbers]
        rounds = self.settings["rounds"]
        for done in range(1, rounds + _MOST_EXTRA_ROUNDS):
            for _ in range(_ACTIONS_BETWEEN_CHECKS):
                self.act(self.random.choice(tenants))
                device.wait(self.random.choice(_WAITS_NS))
                while self.env.rx.pending > 20:  # or the guests would never see a frame in time
                    device.wait(_WAITS_NS[-1])
            device.run()
            for tenant in tenants:
                tenant.check()
            if done >= rounds and not self.missing():
                return
        self.report.fail(f"the test never met {', '.join(self.missing())}")

    async def _vary_pressure(self) -> None:
        random = self.harness.random("pressure")
        while True:
            self.env.shuffle_pressure(random)
            await self.harness.cycles(_PRESSURE_LASTS_CYCLES)


@pyuvm.test()
class RandomLayouts(RandomGuests):
    """Guests that keep the rules, with ever new features, queue sizes and descriptor layouts."""

    actions: ClassVar[_Actions] = {**_TRAFFIC, Tenant.restart: 1, Tenant.replace: 0.5}
    required: ClassVar[list[str]] = [
        "ARM",
        "EXECUTE",
        "RX_FILTERED",
        "RX_NO_BUFFER",
        "TX_MALFORMED",
    ]


@pyuvm.test()
class HostUpsets(RandomGuests):
    """The host limits, logs, suspends, moves, removes and adds vNICs under their traffic."""

    actions: ClassVar[_Actions] = {
        **_TRAFFIC,
        Tenant.change_limit: 3,
        Tenant.use_log: 8,
        Tenant.pause: 3,
        Tenant.move: 1.5,
        Tenant.replace: 1,
    }
    required: ClassVar[list[str]] = [outcome.name for outcome in FrameOutcome]


@pyuvm.test()
class HostileGuests(RandomGuests):
    """Guests break their rings in mid-traffic, while their neighbours go on."""

    actions: ClassVar[_Actions] = {**_TRAFFIC, Tenant.restart: 5, Tenant.use_log: 2}
    required: ClassVar[list[str]] = [fault.name for fault in GUEST_FAULTS]

    def act(self, tenant: Tenant) -> None:
        if self.random.random() < 0.08:
            unseen = [fault for fault in GUEST_FAULTS if fault.name in self.missing()]
            tenant.misbehave(self.random.choice(unseen or GUEST_FAULTS))
        else:
            super().act(tenant)
