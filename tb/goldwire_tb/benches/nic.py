"""The NIC's benches."""

from goldwire_tb.benches.bench import Bench
from goldwire_tb.nic.design import nic_design

_TESTS = {"nic_vxlan_ipt_guests": "Overlay", "nic_slow_mac": "SlowMac", "nic_software": "Software"}

NIC_BENCHES = [
    Bench(name=name, design=nic_design, module="goldwire_tb.nic.tests", tests=rf"\.{test}$")
    for name, test in _TESTS.items()
]
