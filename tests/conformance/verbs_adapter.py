"""The kit's adapter for any device that Goldwire's driver can open, from public names alone."""

from goldwire.verbs import AHAttr, GidType, QpType, WrOpcode
from goldwire_tb.conformance import Adapter, Capability, Declaration, Region

_OPERATIONS = set(WrOpcode) - {WrOpcode.LOCAL_INV, WrOpcode.BIND_MW}

EVERYTHING = Declaration(
    sends=_OPERATIONS,
    serves=_OPERATIONS,
    qp_types=set(QpType),
    capabilities=~Capability.NONE,
    path_mtus=(256, 512, 1024, 2048, 4096),
    max_qp=16,
    max_sge=4,
    max_rd_atomic=16,
    timeouts=range(32),
    ipv6="2001:db8::1",
    latency_ns=16_000,
)


class VerbsAdapter(Adapter):
    """A subclass moves frames and time, and its `reset` calls `opened`."""

    async def blocking(self, function):
        """Call a function that waits for the device's registers."""
        return function()

    def opened(self, context):
        self.context = context
        self.cq = context.create_cq()
        self.qps = {}
        self.gid_index = None

    async def register(self, length, access):
        # It starts inside a page, so that messages cross pages.
        register = self.context.pd.reg_mr
        self.mr = await self.blocking(lambda: register(length, access, addr=0x7654_3210_0E00))
        return Region(addr=self.mr.addr, rkey=self.mr.rkey, lkey=self.mr.lkey)

    async def read_memory(self, region, offset, length):
        return self.mr.read(length, offset)

    async def write_memory(self, region, offset, data):
        self.mr.write(data, offset)

    async def connect(self, connection):
        qp = await self.blocking(lambda: self.bring_up(connection))
        self.qps[qp.qp_num] = qp
        return qp.qp_num

    def bring_up(self, connection):
        if self.gid_index is None:
            gid_type = GidType.ROCE_V1 if connection.roce_v1 else GidType.ROCE_V2
            self.gid_index = self.context.add_gid(
                connection.local_ip, gid_type=gid_type, vlan=connection.vlan
            )
        self.context.set_pkey(0, connection.pkey)
        names = ["sq_psn"]
        attributes = {}
        if connection.qp_type is QpType.UD:
            names += ["qkey"]
        else:
            names += ["rq_psn", "dest_qp_num", "path_mtu", "qp_access_flags"]
            attributes["ah_attr"] = AHAttr(dgid=connection.remote_ip, dmac=connection.remote_mac)
        if connection.qp_type is QpType.RC:
            names += ["timeout", "retry_cnt", "rnr_retry", "min_rnr_timer", "max_rd_atomic"]
            attributes["max_dest_rd_atomic"] = connection.max_rd_atomic
        qp = self.context.pd.create_qp(connection.qp_type, send_cq=self.cq, recv_cq=self.cq)
        qp.to_rts(**attributes, **{name: getattr(connection, name) for name in names})
        return qp

    async def post_send(self, qp_num, wr):
        self.qps[qp_num].post_send(wr)

    async def post_recv(self, qp_num, wr):
        self.qps[qp_num].post_recv(wr)

    async def poll(self):
        return self.cq.poll()
