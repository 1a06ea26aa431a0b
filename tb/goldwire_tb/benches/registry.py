"""Every bench that `make sim` runs."""

from goldwire_tb.benches.bench import Bench
from goldwire_tb.benches.flow import FLOW_BENCHES
from goldwire_tb.benches.hca import HCA_BENCHES
from goldwire_tb.benches.nic import NIC_BENCHES
from goldwire_tb.benches.switch import SWITCH_BENCHES
from goldwire_tb.benches.virtio import VIRTIO_BENCHES

BENCHES: list[Bench] = [*HCA_BENCHES, *FLOW_BENCHES, *SWITCH_BENCHES, *VIRTIO_BENCHES, *NIC_BENCHES]
