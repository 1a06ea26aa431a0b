"""Four hosts write to a fifth through the RTL switch. One of the four is RTL too."""

import pytest

from goldwire.switch import Pfc, QueueConfig
from goldwire_tb.incast import Incast
from goldwire_tb.rtl_device import RtlDevice, RtlSwitch

pytestmark = pytest.mark.rtl

SENDERS, PACKETS = 4, 32
ROOM_BYTES = 40_000
# Two cable lengths at 25 Gb/s, three frames with their overhead, and the pause frame.
HEADROOM_BYTES = 2 * 3125 + 3 * (1098 + 24) + 84


def incast_through(queue):
    with RtlSwitch(1) as switch, RtlDevice() as device:
        devices = [device] + [None] * (SENDERS - 1)
        incast = Incast(
            devices,
            None,
            rate_gbps=25,
            switch=switch,
            queue=queue,
            path_mtu=1024,
            message_bytes=1024 * PACKETS // 4,
        )
        incast.run(1)
        incast.finish()
        sent = sum(host.query_counters()["sent_pkts"] for host in incast.senders)
        pauses = [switch.counters(port=port, priority=3)["pauses_sent"] for port in range(SENDERS)]
        return sent, len(incast.deliveries), switch.drops(), pauses


def test_without_pfc_frames_are_dropped_and_sent_again():
    sent, delivered, drops, pauses = incast_through(QueueConfig(limit_bytes=ROOM_BYTES))
    assert (drops.keys(), pauses) == ({"queue_full"}, [0] * SENDERS)
    assert sent == delivered + drops["queue_full"] > SENDERS * PACKETS


def test_with_pfc_every_sender_is_paused_and_nothing_is_lost():
    pfc = Pfc(xoff_bytes=ROOM_BYTES // SENDERS, xon_bytes=8000, headroom_bytes=HEADROOM_BYTES)
    sent, delivered, drops, pauses = incast_through(QueueConfig(limit_bytes=ROOM_BYTES, pfc=pfc))
    assert (sent, delivered, drops) == (SENDERS * PACKETS, SENDERS * PACKETS, {})
    assert all(pauses)
