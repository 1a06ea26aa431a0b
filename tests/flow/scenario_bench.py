"""Runs on the RTL every test of the model whose only argument is `rig`."""

import errno
import inspect
from functools import partial

import pyuvm

from goldwire.flow import FlowError, PortConfig
from goldwire_tb.agents import Stalls
from goldwire_tb.flow.env import FlowTest
from tests.flow import test_actions, test_match, test_standard, test_tunnels
from tests.flow.rig import Rig

SCENARIOS = {
    name: function
    for module in (test_match, test_actions, test_tunnels, test_standard)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if name.startswith("test_")
}
# The driver must refuse these, and no others.
MODEL_ONLY = {"test_a_tunnel_can_be_edited_and_put_into_another"}


class RtlRig(Rig):
    """Outcomes are the model's, once the scoreboard has found the RTL's to be the same."""

    def __init__(self, env):
        super().__init__(env.model)
        self._env = env
        self._outcomes = []
        env.on_outcome = lambda frame, outcome: self._outcomes.append(outcome)

    def load(self, *commands):
        before = self.model.rules
        super().load(*commands)
        self._env.bus.block_on(self._env.copy_settings)
        for rule in before:
            if rule not in self.model.rules:
                self._env.driver.destroy(rule)
        for rule in self.model.rules:
            if rule not in before:
                self._env.driver.create(rule)
        self._env.bus.block_on(self._env.registers.flush)

    def process(self, port, frame):
        self._env.sources[port].send(frame)
        self._env.bus.block_on(self._env.drain)
        return self._outcomes.pop()


@pyuvm.test()
class Scenarios(FlowTest):
    async def stimulate(self):
        env, refused = self.env, {}
        settings = env.model.settings
        env.set_stalls(gaps=Stalls(0.1), backpressure=Stalls(0.1))
        for name, scenario in SCENARIOS.items():
            self.logger.info(name)
            try:
                await env.run(partial(scenario, RtlRig(env)))
                await env.check_counters()
            except FlowError as error:
                assert error.code == errno.ENOTSUP
                refused[name] = str(error)
            await self._restore(settings)
        assert set(refused) == MODEL_ONLY, refused

    async def _restore(self, settings):
        await self.env.clear()
        self.env.model.configure(settings)
        for port in range(settings.ports):
            self.env.model.configure_port(port, PortConfig())
            self.env.model.set_link(port, up=True)
