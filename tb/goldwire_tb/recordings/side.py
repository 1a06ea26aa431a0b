"""A device that is set up as one side of a recording was."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from goldwire.fabric import Device, Fabric
from goldwire.verbs import (
    MR,
    SGE,
    WC,
    AHAttr,
    BindInfo,
    Buffer,
    Feature,
    QPChanges,
    QpState,
    QpType,
    RecvWR,
    SendWR,
    WrOpcode,
)
from goldwire.wire import RNR_DELAY_NS
from goldwire_tb.recordings.recording import (
    CONTROLLED_QKEY,
    Mismatch,
    Recording,
    Region,
    Step,
    Work,
)

# Makes a freshly reset device, and ends its life afterwards.
DeviceFactory = Callable[[], AbstractContextManager[Device]]

LINK_DELAY_NS = 100
# Enough for a frame and its answer, and far less than any timer.
SETTLE_NS = 4 * LINK_DELAY_NS

_TIMEOUT_UNIT_NS = 4096
_LATENESS = 5  # a timer may take four periods


@dataclass(frozen=True)
class Outcome:
    """How a side ended."""

    sends: list[WC]
    receives: list[WC]
    memory: list[bytes]
    state: QpState
    events: list[str]


class Side:
    """A host with the recording's addresses, memory, keys and QP."""

    def __init__(self, fabric: Fabric, device: Device, recording: Recording, name: str) -> None:
        self.party = party = recording.parties[name]
        self.host = fabric.add_host(party.ip, mac=party.mac, vlan=party.vlan, device=device)
        self.host.neighbours[party.peer_ip] = party.peer_mac
        self._path = AHAttr(
            dgid=party.peer_ip,
            hop_limit=party.hop_limit,
            traffic_class=party.traffic_class,
            flow_label=party.flow_label,
        )
        self._buffers = [self.host.alloc_buffer(len(a.initial), addr=a.base) for a in party.areas]
        for area, buffer in zip(party.areas, self._buffers, strict=True):
            buffer.write(area.initial)
        keyed_first = sorted(party.regions, key=lambda region: region.key is None)
        self._regions = [self._register(region) for region in keyed_first]
        sends = recording.works(name, receives=False)
        self._allocate_windows(sends)
        self.qp = self.host.pd.create_qp(
            party.qp_type,
            qp_num=party.qpn,
            max_send_wr=max(1, len(sends)),
            max_recv_wr=len(recording.works(name, receives=True)),
        )
        if not party.handshake:
            self.qp.to_rts(**self._attributes())

    @property
    def patience_ns(self) -> int:
        """How long it can take until any one timer has expired."""
        timeout_ns = _TIMEOUT_UNIT_NS << self.party.attributes.get("timeout", 0)
        return _LATENESS * max(timeout_ns, *RNR_DELAY_NS)

    def perform(self, step: Step) -> None:
        if step.store:
            address, data = step.store
            buffer = self._buffer_at(address)
            buffer.write(data, address - buffer.addr)
        if step.posts_receives:
            self.qp.post_recv([RecvWR(wr_id=w.wr_id, sg_list=[self._entry(w)]) for w in step.works])
        elif any(work.has_controlled_qkey for work in step.works):
            for work in step.works:
                self._send_with_own_qkey(work)
        elif step.works:
            self.qp.post_send([self._send(work) for work in step.works])

    def outcome(self) -> Outcome:
        return Outcome(
            sends=self.qp.send_cq.poll(),
            receives=self.qp.recv_cq.poll(),
            memory=[buffer.read() for buffer in self._buffers],
            state=self.qp.state,
            events=[event.event_type.name for event in self.host.get_async_events()],
        )

    def _send_with_own_qkey(self, work: Work) -> None:
        """By the rules, a Q_Key with its top bit set reaches the wire only as the QP's own."""
        own = self.qp.query().qkey
        request = self._send(work)
        self.qp.modify(qkey=request.remote_qkey)
        request.remote_qkey = CONTROLLED_QKEY
        self.qp.post_send(request)
        self.host.wait(SETTLE_NS)
        self.qp.modify(qkey=own)

    def _attributes(self) -> QPChanges:
        attributes = self.party.attributes.copy()
        if self.party.qp_type != QpType.UD:
            attributes["ah_attr"] = self._path
        # Depths mean nothing to a device without READ. It refuses the first such work request.
        if self.party.qp_type == QpType.RC:
            features = self.host.query_device().features
            if Feature.RC_READ not in features:
                attributes["max_rd_atomic"] = attributes["max_dest_rd_atomic"] = 0
        return attributes

    def _register(self, region: Region) -> MR:
        buffer = self._buffer_at(region.addr)
        offset = region.addr - buffer.addr
        return self.host.pd.reg_mr(
            buffer, region.access, key=region.key, offset=offset, length=region.length
        )

    def _allocate_windows(self, sends: list[Work]) -> None:
        """A window's first key was not recorded: it is any other tag than that of its bind."""
        binds = [work for work in sends if work.opcode == WrOpcode.BIND_MW]
        keys = [work.operands.get("rkey", 0) for work in reversed(binds)]
        for key in {key >> 8: key for key in keys}.values():
            self.host.pd.alloc_mw(key=key ^ 1)

    def _buffer_at(self, address: int) -> Buffer:
        return next(
            each for each in self._buffers if 0 <= address - each.addr < max(each.length, 1)
        )

    def _region_at(self, address: int) -> MR:
        for region in self._regions:
            if 0 <= address - region.addr <= region.length:
                return region
        raise Mismatch(f"{self.party.name} has no region at {address:#x}")

    def _entry(self, work: Work) -> SGE:
        lkey = self._region_at(work.addr).lkey if work.lkey is None else work.lkey
        return SGE(work.addr, work.length, lkey)

    def _send(self, work: Work) -> SendWR:
        assert work.opcode is not None
        request = SendWR(opcode=work.opcode, wr_id=work.wr_id, send_flags=work.flags, ah=self._path)
        for name, value in work.operands.items():
            setattr(request, name, value)
        if work.opcode == WrOpcode.BIND_MW:
            region = self._region_at(work.addr)
            request.bind_info = BindInfo(region, work.addr, work.length, work.window_access)
        elif work.opcode != WrOpcode.LOCAL_INV:
            request.sg_list = [self._entry(work)]
        return request
