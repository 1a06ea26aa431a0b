"""One device, driven through the verbs, whose peer the test plays packet by packet.

Nothing here looks inside the device, so it can be the model or the RTL. A test that asks for
something the device lacks is skipped.
"""

from dataclasses import replace
from ipaddress import ip_address

import pytest

from goldwire.fabric import Fabric, RawPort
from goldwire.verbs import Access, AHAttr, Feature, GidType, QpState, QpType, RecvWR, WrOpcode
from goldwire.wire import OPCODES, Framing, Operation, Route, Vlan, address_to_gid, decode, encode
from tests.hca.packets import PEER_QPN, QKEY

OWN_MAC = bytes.fromhex("020000000002")
PEER_MAC = bytes.fromhex("020000000001")
REMOTE_ACCESS = Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC
FULL_ACCESS = Access.LOCAL_WRITE | REMOTE_ACCESS | Access.MW_BIND
#: The resolution of a device's timers.
TICK_NS = 4096

_SETTLE_NS = 4
_PATIENCE_NS = 3_000_000_000
_NEEDS_OF_TYPE = {QpType.RC: [], QpType.UC: [Feature.UC], QpType.UD: [Feature.UD]}
_NEEDS_OF_PACKET = {
    Operation.SEND: Feature.RC_SEND,
    Operation.READ: Feature.RC_READ,
    Operation.COMPARE_SWAP: Feature.ATOMICS,
    Operation.FETCH_ADD: Feature.ATOMICS,
    "immediate": Feature.IMMEDIATE,
    "invalidate_key": Feature.WINDOWS,
}
_NEEDS_OF_WORK = {
    WrOpcode.RDMA_WRITE: [],
    WrOpcode.RDMA_WRITE_WITH_IMM: [Feature.IMMEDIATE],
    WrOpcode.SEND: [Feature.RC_SEND],
    WrOpcode.SEND_WITH_IMM: [Feature.RC_SEND, Feature.IMMEDIATE],
    WrOpcode.SEND_WITH_INV: [Feature.RC_SEND, Feature.WINDOWS],
    WrOpcode.RDMA_READ: [Feature.RC_READ],
    WrOpcode.ATOMIC_CMP_AND_SWP: [Feature.ATOMICS],
    WrOpcode.ATOMIC_FETCH_AND_ADD: [Feature.ATOMICS],
    WrOpcode.LOCAL_INV: [Feature.WINDOWS],
    WrOpcode.BIND_MW: [Feature.WINDOWS],
}

#: For the tests of what only the wide RTL has.
on_fast = pytest.mark.parametrize(
    "device", ["model", pytest.param("fast", marks=pytest.mark.rtl)], indirect=True
)
#: For the tests of what the narrow and the wide RTL do differently.
on_both = pytest.mark.parametrize(
    "device",
    ["model", *(pytest.param(config, marks=pytest.mark.rtl) for config in ("small", "fast"))],
    indirect=True,
)


class Rig:
    """The device is 192.0.2.2 and its peer 192.0.2.1, until `readdress`."""

    def __init__(self, device):
        self.fabric = Fabric()
        self.host = self.fabric.add_host(mac=OWN_MAC, device=device)
        self.attr = self.host.query_device()
        self._wire = RawPort()
        self.fabric.link(self.host, self._wire, delay_ns=1)
        self.readdress("192.0.2.2", "192.0.2.1")

    def needs(self, *features):
        if missing := set(features) - self.attr.features:
            pytest.skip(f"the device lacks {', '.join(sorted(each.name for each in missing))}")

    def readdress(self, own, peer, *, vlan=None, gid_type=GidType.ROCE_V2):
        """Add a GID, which later QPs and injected packets use."""
        source, destination = ip_address(peer).packed, ip_address(own).packed
        framing = Framing.ROCE_V2_IPV4
        if gid_type == GidType.ROCE_V1:
            self.needs(Feature.ROCE_V1)
            framing = Framing.ROCE_V1
            source, destination = address_to_gid(source), address_to_gid(destination)
        elif ":" in own:
            self.needs(Feature.IPV6)
            framing = Framing.ROCE_V2_IPV6
        if vlan is not None:
            self.needs(Feature.VLAN)
        index = self.host.add_gid(own, gid_type=gid_type, vlan=vlan)
        self.path = AHAttr(dgid=peer, dmac=PEER_MAC, sgid_index=index)
        vlans = () if vlan is None else (Vlan(vlan),)
        self.route = Route(framing, source, destination, PEER_MAC, OWN_MAC, vlans, src_port=0xC000)

    def region(self, memory=1024, access=FULL_ACCESS, **options):
        return self.host.pd.reg_mr(memory, access, **options)

    def window(self):
        self.needs(Feature.WINDOWS)
        return self.host.pd.alloc_mw()

    def create(self, qp_type=QpType.RC, **options):
        """Return a QP in RESET."""
        self.needs(*_NEEDS_OF_TYPE[qp_type])
        return Tested(self, self.host.pd.create_qp(qp_type, **options))

    def connect(self, qp_type=QpType.RC, **attributes):
        return self.create(qp_type).bring_up(**attributes)

    def inject_frames(self, *frames):
        for frame in frames:
            self._wire.send(frame)
        self.wait()

    def take_frames(self):
        self.wait()
        return self._wire.take()

    def wait(self, duration_ns=_SETTLE_NS):
        self.fabric.run(duration_ns)

    def expect_after(self, period_ns, condition=None):
        """Wait for a frame, or the condition, which a timer just started with this period gives."""
        start_ns = self.fabric.now_ns
        assert self.fabric.run_until(condition or (lambda: self._wire.pending), _PATIENCE_NS)
        elapsed_ns = self.fabric.now_ns - start_ns
        assert period_ns - TICK_NS <= elapsed_ns <= 4 * period_ns + 2 * TICK_NS

    def counters(self):
        """Return the counters that are not zero, but for those of all frames sent and received."""
        counters = self.host.query_counters()
        return {name: n for name, n in counters.items() if n and not name.endswith("_pkts")}

    def expect_events(self, *names):
        self.wait()
        expected = list(names) if Feature.EVENTS in self.attr.features else []
        assert [event.event_type.name for event in self.host.get_async_events()] == expected


class Tested:
    """A QP of the device. It expects PSN 100 and sends PSN 500, with a path MTU of 256."""

    __test__ = False

    def __init__(self, rig, qp):
        self._rig = rig
        self.qp = qp

    def bring_up(self, state=QpState.RTS, **attributes):
        usual = self._usual_attributes(state)
        move = {QpState.INIT: self.qp.to_init, QpState.RTR: self.qp.to_rtr}
        move.get(state, self.qp.to_rts)(**usual | attributes)
        return self

    def _usual_attributes(self, state):
        qp_type, depth = self.qp.qp_type, min(4, self._rig.attr.max_qp_rd_atom)
        usual = {"qkey": QKEY} if qp_type == QpType.UD else {"qp_access_flags": REMOTE_ACCESS}
        if state != QpState.INIT and qp_type != QpType.UD:
            usual.update(ah_attr=self._rig.path, dest_qp_num=PEER_QPN, path_mtu=256, rq_psn=100)
        if state != QpState.INIT and qp_type == QpType.RC:
            usual.update(max_dest_rd_atomic=depth, min_rnr_timer=12)
        if state == QpState.RTS:
            usual.update(sq_psn=500)
        if state == QpState.RTS and qp_type == QpType.RC:
            usual.update(max_rd_atomic=depth, timeout=0, retry_cnt=7, rnr_retry=7)
        return usual

    @property
    def state(self):
        self._rig.wait()
        return self.qp.state.name

    def move(self, state, **attributes):
        if state == QpState.SQD:
            self._rig.needs(Feature.DRAIN)
        self.qp.modify(qp_state=state, **attributes)
        self._rig.wait()

    def post(self, *wrs):
        for wr in wrs:
            self._rig.needs(*_NEEDS_OF_WORK[wr.opcode])
            if self.qp.qp_type == QpType.UD and wr.ah is None:
                wr.ah, wr.remote_qpn = self._rig.path, PEER_QPN
        self.qp.post_send(wrs)
        self._rig.wait()

    def post_recv(self, wr_id, *sg_list):
        self._rig.needs(Feature.RC_SEND)
        (self.qp.srq or self.qp).post_recv(RecvWR(wr_id=wr_id, sg_list=sg_list))
        self._rig.wait()

    def frame(self, packet, **route):
        if row := OPCODES.get(packet.opcode):
            uses = [row.operation, *row.extensions]
            self._rig.needs(*(_NEEDS_OF_PACKET[use] for use in uses if use in _NEEDS_OF_PACKET))
        addressed = replace(packet, dest_qp=packet.dest_qp or self.qp.qp_num)
        return encode(self._rig.route._replace(**route), addressed)

    def inject(self, *packets, **route):
        """Deliver the packets, each once the device has dealt with the one before."""
        for packet in packets:
            self._rig.inject_frames(self.frame(packet, **route))

    def inject_burst(self, *packets):
        self._rig.inject_frames(*map(self.frame, packets))

    def sent(self):
        return [decode(frame).packet for frame in self._rig.take_frames()]

    def expect(self, *packets):
        """The device has sent exactly these since the last look."""
        assert self.sent() == [replace(each, dest_qp=PEER_QPN, mig_req=True) for each in packets]

    def expect_psns(self, *psns):
        assert [packet.psn for packet in self.sent()] == list(psns)

    def expect_silence(self):
        self.expect()

    def completions(self):
        self._rig.wait()
        return self.qp.send_cq.poll()

    def receives(self):
        self._rig.wait()
        return self.qp.recv_cq.poll()

    def expect_completions(self, *outcomes):
        assert [(wc.wr_id, wc.status.name) for wc in self.completions()] == list(outcomes)

    def expect_receives(self, *outcomes):
        assert [(wc.wr_id, wc.status.name) for wc in self.receives()] == list(outcomes)
