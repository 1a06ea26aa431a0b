from goldwire.fabric import Fabric
from goldwire.verbs import Access, QpType, SendWR, WrOpcode, connect_qps
from goldwire.wire import decode

ALL_ACCESS = Access.LOCAL_WRITE | Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC


class Pair:
    """Two linked hosts. `sent` has every frame that crossed the link, decoded."""

    def __init__(self, addresses=("192.0.2.1", "192.0.2.2"), devices=(None, None), **link):
        self.fabric = Fabric()
        self.a, self.b = (
            self.fabric.add_host(address, device=device)
            for address, device in zip(addresses, devices, strict=True)
        )
        self.link = self.fabric.link(self.a, self.b, **link)
        self.sent = []
        self.link.tap(lambda _time, _sender, frame: self.sent.append(decode(frame)))

    def connect(self, qp_type=QpType.RC, attributes=None, **options):
        qps = [host.pd.create_qp(qp_type, **options) for host in (self.a, self.b)]
        connect_qps(*qps, **attributes or {})
        return qps


def write(source, sink, **fields):
    fields.setdefault("sg_list", [source.sge()] if source else [])
    return SendWR(opcode=WrOpcode.RDMA_WRITE, remote_addr=sink.addr, rkey=sink.rkey, **fields)
