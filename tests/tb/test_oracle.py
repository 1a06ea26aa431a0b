"""The random traffic and its oracle, between two models. A device with a fault must fail it."""

from random import Random

import pytest

from goldwire.driver import HostMemory
from goldwire.fabric import Fabric
from goldwire.hca import Hca
from goldwire.regs.hca import COMPLETION_SIZE, Completion
from goldwire_tb.scoreboards.hca_oracle import Oracle
from goldwire_tb.sequences.hca_traffic import RandomTraffic, TrafficPlan
from goldwire_tb.sequences.hca_upsets import HOST_ERRORS, STATE_CHANGES

LONG_WRITE = 200  # longer than any record that the device writes


class OracleFailure(Exception):
    pass


def fail(reason):
    raise OracleFailure(reason)


class FaultyDma:
    """The device's view of memory, with `fault(memory, address, data)` in place of each write."""

    def __init__(self, memory, fault):
        self.size, self.read = memory.size, memory.read
        self.write = lambda address, data: fault(memory, address, data)


class FaultyHca(Hca):
    def __init__(self, fault):
        self._host_memory = HostMemory()
        super().__init__(FaultyDma(self._host_memory, fault))

    @property
    def memory(self):
        return self._host_memory


def run(plan, *, device=None, seed=1, **link_faults):
    fabric = Fabric()
    hosts = fabric.add_host(device=device), fabric.add_host()
    fabric.link(*hosts, seed=seed, **link_faults)
    oracle = Oracle(fail)
    RandomTraffic(fabric, hosts, plan, oracle, Random(seed)).run()
    return oracle


def test_every_message_arrives_over_a_faulty_link():
    plan = TrafficPlan(timeouts=(11,), rounds=2)
    oracle = run(plan, loss=0.03, duplication=0.03, reordering=0.03, corruption=0.01)
    assert oracle.messages_delivered >= plan.rounds * plan.messages_per_round


@pytest.mark.parametrize("upsets", [STATE_CHANGES, HOST_ERRORS], ids=["states", "errors"])
def test_upsets_spare_the_other_connections(upsets):
    assert run(TrafficPlan(timeouts=(11,), rounds=6, upsets=upsets)).messages_delivered > 100


def loses_a_byte(memory, address, data):
    memory.write(address, data[:-1] if len(data) > LONG_WRITE else data)


def writes_a_byte_more(memory, address, data):
    stray = len(data) > LONG_WRITE and (address + len(data)) % 4096
    memory.write(address, data + b"\xaa" if stray else data)


def completion_fault(**changes):
    def fault(memory, address, data):
        is_completion = len(data) == COMPLETION_SIZE and address < memory.size // 2
        memory.write(
            address, Completion.unpack(data)._replace(**changes).pack() if is_completion else data
        )

    return fault


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (loses_a_byte, "completed without its data"),
        (writes_a_byte_more, "changed outside any message"),
        (completion_fault(status=5), "failed for no reason"),
        (completion_fault(phase=0), "never completed"),
    ],
)
def test_the_oracle_catches_a_faulty_device(fault, reason):
    with pytest.raises(OracleFailure, match=reason):
        run(TrafficPlan(rounds=1), device=FaultyHca(fault))
