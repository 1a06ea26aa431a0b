"""Directed tests of the switch in real time, and random ones with a wrong table entry."""

import pyuvm

from goldwire.driver.switch import records
from goldwire.regs.switch import QueueSettings
from goldwire.switch import Domain, Role
from goldwire.telemetry import ReportRoute, make_probe, parse_report, read_block
from goldwire_tb.agents import CYCLE_NS, Stalls
from goldwire_tb.switch.env import SwitchTest
from goldwire_tb.switch.random_bench import RandomSwitching
from tests.switch.rig import SINK, SOURCE, packet

EDGE_IN, TRANSIT_IN, TRANSIT_OUT, EDGE_OUT = 0, 1, 2, 3
COLLECTOR = EDGE_IN
FRAMES = 40
ROUTE = ReportRoute(src_mac=SOURCE, dst_mac=SINK, src_ip="192.0.2.7", dst_ip="192.0.2.99")


@pyuvm.test()
class LatencyAtThePins(SwitchTest):
    """Reads the records of every role, and compares them with the stream monitors alone."""

    async def stimulate(self):
        env = self.env
        await env.run(self.configure)
        env.set_stalls(gaps=Stalls(0.2), backpressure=Stalls(0.03, longest=100))
        for role, entry, way_out in [
            ("ingress", EDGE_IN, TRANSIT_OUT),
            ("transit", TRANSIT_IN, TRANSIT_OUT),
            ("egress", EDGE_IN, EDGE_OUT),
        ]:
            await env.run(lambda port=entry: env.driver.pipeline.flush(port))
            await env.install(
                f"flow create {entry} ingress pattern end actions port_id id {way_out} / end"
            )
            came, left = await self.carry(entry, is_probe=role == "transit")
            if role == "egress":
                hops = [parse_report(frame.data).block.hops[-1] for frame in left[COLLECTOR]]
            else:
                hops = [read_block(frame.data).hops[-1] for frame in left[way_out]]
            pairs = zip(came, left[way_out], strict=True)
            at_pins = [CYCLE_NS * (out.first_cycle - entered.cycle) for entered, out in pairs]
            assert [hop.latency_ns for hop in hops] == at_pins, role
            assert len(set(at_pins)) > FRAMES // 2

    def configure(self):
        driver = self.env.driver
        driver.set_domain(Domain())
        driver.set_collector(ROUTE, port=COLLECTOR)
        driver.set_role(Role.INGRESS, port=EDGE_IN, inline=True)
        for port in (TRANSIT_IN, TRANSIT_OUT):
            driver.set_role(Role.TRANSIT, port=port)

    async def carry(self, port, *, is_probe):
        env, random = self.env, self.harness.random("lengths")
        came, left = [], [[] for _ in range(env.ports)]
        env.sources[port].subscribe(came.append)
        env.on_output = lambda way, frame: left[way.port].append(frame)
        for _ in range(FRAMES):
            frame = packet(bytes(random.randrange(600)))
            env.sources[port].send(make_probe(frame) if is_probe else frame)
        await self.harness.until(lambda: max(map(len, left)) == FRAMES, "the frames")
        await env.drain()
        return came.copy(), left


@pyuvm.test()
class WrongEntry(RandomSwitching):
    """Behind the model's back, one "field" of every queue's settings is off by "error"."""

    async def stimulate(self):
        field, error, right = self.settings["field"], self.settings["error"], records.queue_record

        def wrong(config):
            settings = QueueSettings.unpack(right(config))
            return settings._replace(**{field: max(getattr(settings, field) + error, 0)}).pack()

        records.queue_record = wrong
        await super().stimulate()
