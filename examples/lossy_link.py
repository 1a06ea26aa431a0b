"""SENDs over a link that loses, repeats, reorders and damages frames.

Usage: python examples/lossy_link.py [CAPTURE.pcap]
"""

import sys

from goldwire.fabric import Fabric
from goldwire.verbs import RecvWR, SendWR, connect_qps

MESSAGES = 20
SIZE = 3000

with Fabric() as fabric:
    a, b = fabric.add_host("2001:db8::1"), fabric.add_host("2001:db8::2")
    link = fabric.link(
        a,
        b,
        rate_gbps=25,
        loss=0.03,
        duplication=0.03,
        reordering=0.03,
        corruption=0.03,
        seed=7,
        pcap=sys.argv[1] if len(sys.argv) > 1 else None,
    )
    link.drop(psn=5, sender=a, times=2)

    sender, receiver = a.pd.create_qp(), b.pd.create_qp()
    connect_qps(sender, receiver, timeout=8)
    outbox = a.pd.reg_mr(b"".join(bytes([number]) * SIZE for number in range(MESSAGES)))
    inbox = b.pd.reg_mr(MESSAGES * SIZE)
    for number in range(MESSAGES):
        receiver.post_recv(RecvWR(wr_id=number, sg_list=[inbox.sge(SIZE, number * SIZE)]))
        sender.post_send(SendWR(wr_id=number, sg_list=[outbox.sge(SIZE, number * SIZE)]))
    sender.send_cq.wait(MESSAGES)

in_order = [wc.wr_id for wc in receiver.recv_cq.poll()] == list(range(MESSAGES))
print(f"in order: {in_order}, intact: {inbox.read() == outbox.read()}")
print(f"{MESSAGES} messages took {fabric.now_ns / 1000:.0f} us")
for name, host in [("sender", a), ("receiver", b)]:
    print(name, {counter: count for counter, count in host.query_counters().items() if count})
