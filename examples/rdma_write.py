"""Two connected devices and one RDMA WRITE."""

from goldwire.fabric import Fabric
from goldwire.verbs import Access, SendWR, WrOpcode, connect_qps

fabric = Fabric()
a, b = fabric.add_host("192.0.2.1"), fabric.add_host("192.0.2.2")
fabric.link(a, b)
qp = a.pd.create_qp()
connect_qps(qp, b.pd.create_qp())
source = a.pd.reg_mr(b"hello")
sink = b.pd.reg_mr(5, Access.LOCAL_WRITE | Access.REMOTE_WRITE)
qp.post_send(
    SendWR(
        opcode=WrOpcode.RDMA_WRITE, sg_list=[source.sge()], remote_addr=sink.addr, rkey=sink.rkey
    )
)
print(qp.send_cq.wait()[0].status.name, sink.read())
