"""A difference inside GRE is named, whichever of its optional words come ahead of it."""

from itertools import product

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import GRE, Ether

from goldwire.wire.fields import first_difference

MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
ADDRESSES = {"src": "192.0.2.1", "dst": "192.0.2.2"}


@pytest.mark.parametrize(("key", "sequence", "bridged"), list(product([0, 1], repeat=3)))
def test_the_inner_port_is_found(key, sequence, bridged):
    gre = GRE(key_present=key, seqnum_present=sequence, proto=0x6558 if bridged else 0x0800)
    ahead = Ether(**MACS) / IP(**ADDRESSES) / gre / (bytes(Ether(**MACS, type=0x0800)) * bridged)
    expected, actual = (
        bytes(ahead / bytes(IP(**ADDRESSES) / UDP(sport=5, dport=port, chksum=0)))
        for port in (7, 8)
    )
    assert "udp.dst_port" in str(first_difference(expected, actual))
