"""The C driver programs the RTL, and the model judges its forwarding. Setting: "program"."""

import errno

import pyuvm

from goldwire.flow import Counts
from goldwire.regs import flow as regs
from goldwire_tb.flow.env import FlowTest
from goldwire_tb.flow.traffic import Traffic
from tests.firmware.c_rules import Call, interpret
from tests.firmware.flow_rules import FLOW_NUMBERS, FLOWS, RANDOM, RULES
from tests.flow_driver.rules import flow_frame

REFUSALS = (errno.ENOTSUP, errno.ENOMEM, errno.EEXIST)


class CDriverTest(FlowTest):
    async def body(self):
        """The Python driver is attached only to read the status and the drop counters."""
        env = self.env
        self.standing = []
        await env.probe()
        status = await env.run(lambda: interpret(self.settings["program"], env.bus, self.script()))
        assert status == 0
        env.scoreboard.compare_drops(await env.run(env.driver.drops))

    def keep_upcalls(self):
        """The model has no queues, so it can predict every frame only if none is shed."""
        self.env.bus.write32(regs.CONTROL.offset, regs.CONTROL.reset)

    def create(self, index):
        answer = yield Call.CREATE, index
        assert answer.code in (0, *REFUSALS), answer
        if not answer.code:
            self.env.model.create(RULES[index])
            self.standing.append(index)
        return answer.code

    def destroy(self, index):
        assert not (yield Call.DESTROY, index).code
        self.env.model.destroy(RULES[index])
        self.standing.remove(index)

    def check_counters(self, call=Call.QUERY):
        self.env.bus.block_on(self.env.drain)
        hits = 0
        for index in self.standing:
            counts = Counts(*(yield call, index).detail)
            assert counts == self.env.model.query(RULES[index], reset=call is Call.QUERY_AND_RESET)
            hits += counts.hits
        return hits


@pyuvm.test()
class RandomRulesForwardAsInTheModel(CDriverTest):
    def script(self):
        self.keep_upcalls()
        random, hits = self.harness.random("rules"), 0
        frames = Traffic(self.harness.random("traffic")).frames(120)
        for _ in range(6):
            for index in random.sample(self.standing, len(self.standing) * 3 // 4):
                yield from self.destroy(index)
            for index in random.sample(sorted(set(RANDOM) - set(self.standing)), 30):
                yield from self.create(index)
            self.env.bus.block_on(self.env.registers.flush)
            for frame in frames:
                random.choice(self.env.sources).send(frame)
            hits += yield from self.check_counters(Call.QUERY_AND_RESET)
        assert hits > 200


@pyuvm.test()
class NoFlowIsLostWhileTheTableFillsUnderTraffic(CDriverTest):
    def script(self):
        self.keep_upcalls()
        source, random, installed = self.env.sources[0], self.harness.random("flows"), []
        for index, flow in zip(FLOWS, FLOW_NUMBERS, strict=True):
            while installed and source.pending < 20:
                source.send(flow_frame(random.choice(installed)))
            if (yield from self.create(index)):
                break
            self.env.bus.block_on(self.env.registers.flush)
            installed.append(flow)
        for flow in installed:
            source.send(flow_frame(flow))
        assert (yield from self.check_counters()) > len(installed) > 256
