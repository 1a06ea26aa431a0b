"""The NIC's model. `make sim` runs the same scenarios with the RTL as the first NIC."""

from random import Random

import pytest

from goldwire.driver import HostMemory
from goldwire.driver.nic import NicDriver
from goldwire.errors import GoldwireError
from goldwire.fabric import Fabric
from goldwire.nic import Nic
from goldwire.virtio import Virtio
from goldwire_tb.nic.scenarios import NicPair, model_site


@pytest.mark.parametrize("seed", [1, 2])
def test_guests_and_traced_rdma_pass_through_vxlan(seed):
    nic = Nic(1)
    pair = NicPair(Fabric(), nic, model_site(nic), Random(seed), pytest.fail)
    pair.guests_talk()
    pair.rdma_is_traced(inline=False)
    pair.rdma_is_traced(inline=True)
    assert nic.switch.drops() == {}


def test_without_rules_a_frame_goes_to_software():
    nic, frame = Nic(1), bytes(range(60))
    nic.receive(frame)
    assert [upcall.data for upcall in nic.take_upcalls()] == [frame]
    assert nic.run() == []


def test_the_driver_refuses_another_device():
    memory = HostMemory()
    with pytest.raises(GoldwireError, match="no NIC answers"):
        NicDriver(Virtio(memory), memory, node_id=1)
