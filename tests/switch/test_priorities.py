import pytest
from scapy.layers.l2 import ARP, Dot1AD, Dot1Q, Ether

from goldwire.switch import Classifier, Switch
from tests.switch.rig import CE, packet


@pytest.mark.parametrize(
    ("frame", "by_dscp", "by_pcp"),
    [
        (packet(dscp=26), 3, 3),
        (packet(dscp=48, ecn=CE, ipv6=True), 6, 6),
        (packet(dscp=26, pcp=5), 3, 5),
        (packet(dscp=63, pcp=0, ipv6=True), 7, 0),
        (bytes(Ether(dst=bytes(6), src=bytes(6)) / Dot1AD(prio=2) / Dot1Q(prio=4) / b"xy"), 2, 2),
        (bytes(Ether(dst=bytes(6), src=bytes(6)) / ARP(hwsrc=bytes(6), psrc="0.0.0.0")), 0, 0),
        (packet(dscp=26, pcp=5)[:15], 0, 0),
        (b"", 0, 0),
    ],
    ids=["IPv4", "IPv6", "tag", "tag 0", "two tags", "ARP", "cut tag", "empty"],
)
def test_the_trusted_field_gives_the_priority(frame, by_dscp, by_pcp):
    switch = Switch(1)
    switch.set_classifier(Classifier(trust="pcp"), ports=[1])
    assert (switch.priority_of(0, frame), switch.priority_of(1, frame)) == (by_dscp, by_pcp)


def test_dscps_can_be_mapped_freely():
    switch = Switch(1)
    switch.set_classifier(Classifier(dscp_priorities=[5 if n == 26 else 1 for n in range(64)]))
    assert [switch.priority_of(0, packet(dscp=dscp)) for dscp in (25, 26, 27)] == [1, 5, 1]
