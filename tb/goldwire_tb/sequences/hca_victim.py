"""One QP of the HCA, the scapy peer at its far end, and the random work that the host gives it."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from goldwire.fabric import Host
from goldwire.verbs import (
    CQ,
    MR,
    SGE,
    SRQ,
    WC,
    Access,
    AHAttr,
    BindInfo,
    Feature,
    QPChanges,
    QpState,
    QpType,
    RecvWR,
    SendFlags,
    SendWR,
    VerbsError,
    WrOpcode,
    inc_rkey,
)
from goldwire_tb.layers import rocev2
from goldwire_tb.sequences.hca_messages import supported_opcodes
from goldwire_tb.sequences.hca_packets import ScapyPeer

REMOTE_ACCESS = Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC

_PEER_MAC = "02:00:00:00:00:66"
_MTUS = (256, 1024)
_QUEUE_DEPTH = 16
_RECEIVES_KEPT_POSTED = 4
_RECEIVE_ID, _SEND_ID = 0, 1
_SENDS = {WrOpcode.SEND, WrOpcode.SEND_WITH_IMM}
_ATOMICS = {WrOpcode.ATOMIC_CMP_AND_SWP, WrOpcode.ATOMIC_FETCH_AND_ADD}
_FETCHES = {WrOpcode.RDMA_READ, *_ATOMICS}


class Addresses(NamedTuple):
    """One GID of the HCA, and the address that its peers have."""

    gid_index: int
    own: str
    peer: str
    vlan: int | None


@dataclass(frozen=True, kw_only=True)
class Shared:
    """What all victims share. The regions are apart because the RTL's owners need not order their
    DMA against each other's."""

    host: Host
    addresses: list[Addresses]
    cq: CQ
    readable: MR  # by the peer's READs and the HCA's own sends
    writable: MR  # by the peer's WRITEs, SENDs and atomics
    results: MR  # of the HCA's READs and atomics


class Victim:
    def __init__(
        self,
        shared: Shared,
        qp_type: QpType,
        random: Random,
        *,
        srq: SRQ | None,
        qp_num: int | None,
    ) -> None:
        self._shared = shared
        self._random = random
        self._features = features = shared.host.query_device().features
        pd = shared.host.pd
        self.qp = pd.create_qp(
            qp_type,
            send_cq=shared.cq,
            recv_cq=shared.cq,
            srq=srq,
            max_send_wr=_QUEUE_DEPTH,
            max_recv_wr=_QUEUE_DEPTH,
            qp_num=qp_num,
        )
        has_window = Feature.WINDOWS in features and qp_type != QpType.UD
        self._window = pd.alloc_mw() if has_window else None
        self._window_key = self._window.rkey if self._window else 0
        opcodes = supported_opcodes(features)
        allowed = {QpType.RC: set(opcodes), QpType.UC: set(opcodes) - _FETCHES, QpType.UD: _SENDS}
        self._opcodes = [opcode for opcode in opcodes if opcode in allowed[qp_type]]
        self._connect()

    def _connect(self) -> None:
        """Take the QP from RESET to RTS, and make its peer."""
        random, shared = self._random, self._shared
        gid_index, own, peer, vlan = random.choice(shared.addresses)
        vlans = [] if vlan is None else [vlan]
        mtu = random.choice(_MTUS)
        self.peer = ScapyPeer(
            rocev2(_PEER_MAC, shared.host.mac.hex(":"), peer, own, vlans=vlans),
            random,
            qp_type=self.qp.qp_type,
            qpn=self.qp.qp_num,
            mtu=mtu,
            features=self._features,
            readable=shared.readable,
            writable=shared.writable,
        )
        self._path = AHAttr(dgid=peer, dmac=_PEER_MAC, sgid_index=gid_index)
        self._posted = {_RECEIVE_ID: 0, _SEND_ID: 0}
        self._is_bound = False
        self.qp.to_rts(**self._attributes(mtu))

    def close(self) -> None:
        self.qp.close()
        if self._window:
            self._window.close()

    def completed(self, completion: WC) -> None:
        self._posted[completion.wr_id] -= 1

    def post_receives(self) -> None:
        if Feature.RC_SEND not in self._features or self.qp.srq:
            return
        while self._posted[_RECEIVE_ID] < _RECEIVES_KEPT_POSTED:
            self.qp.post_recv(random_receive(self._shared.writable, self._random))
            self._posted[_RECEIVE_ID] += 1

    def post_send(self) -> None:
        if self._posted[_SEND_ID] < _QUEUE_DEPTH:
            changes_window = self._window and self._random.random() < 0.15
            self.qp.post_send(self._window_request() if changes_window else self._request())
            self._posted[_SEND_ID] += 1

    def pause_or_resume(self, state: QpState) -> None:
        try:
            if state in (QpState.SQD, QpState.SQE):
                self.qp.modify(qp_state=QpState.RTS)
            elif state == QpState.RTS and Feature.DRAIN in self._features:
                self.qp.modify(qp_state=QpState.SQD, en_sqd_async_notify=True)
        except VerbsError:
            # Work in flight may fail the QP after its state was read. Nothing else is an excuse.
            now = self.qp.state
            if now == state or now not in (QpState.SQE, QpState.ERR):
                raise

    def _attributes(self, mtu: int) -> QPChanges:
        random = self._random
        attributes: QPChanges = {"sq_psn": random.getrandbits(24)}
        if self.qp.qp_type == QpType.UD:
            attributes["qkey"] = self.peer.qkey
            return attributes
        some_rights = random.getrandbits(4) & REMOTE_ACCESS
        attributes["qp_access_flags"] = some_rights if random.random() < 0.1 else REMOTE_ACCESS
        attributes["ah_attr"] = self._path
        attributes["path_mtu"] = mtu
        attributes["dest_qp_num"] = self.qp.qp_num  # so that a frame from the HCA names its sender
        attributes["rq_psn"] = self.peer.psn
        if self.qp.qp_type == QpType.RC:
            attributes["timeout"] = random.choice([0, 1, 3, 5])
            attributes["retry_cnt"] = random.choice([0, 1, 3, 7])
            attributes["rnr_retry"] = random.choice([0, 1, 3, 7])
            attributes["min_rnr_timer"] = random.randint(0, 31)
        return attributes

    def _request(self) -> SendWR:
        random = self._random
        opcode = random.choice(self._opcodes)
        region = self._shared.results if opcode in _FETCHES else self._shared.readable
        length = 8 if opcode in _ATOMICS else random.randint(0, 700)
        return SendWR(
            opcode=opcode,
            wr_id=_SEND_ID,
            sg_list=[_random_entry(region, length, random)],
            send_flags=SendFlags.SIGNALED
            | random.choice([0, SendFlags.FENCE, SendFlags.SOLICITED]),
            remote_addr=8 * random.getrandbits(60),
            rkey=random.getrandbits(32),
            imm_data=random.getrandbits(32),
            ah=self._path,
            remote_qpn=self.qp.qp_num,
            remote_qkey=random.getrandbits(32),
        )

    def _window_request(self) -> SendWR:
        """Bind and invalidate in turn. The peer learns each key at once, so it may be early."""
        self._is_bound = not self._is_bound
        if not self._is_bound:
            self.peer.window_key = self._window_key if self._random.random() < 0.2 else None
            return SendWR(
                opcode=WrOpcode.LOCAL_INV, wr_id=_SEND_ID, invalidate_rkey=self._window_key
            )
        self.peer.window_key = self._window_key = inc_rkey(self._window_key)
        region = self._shared.writable
        bind = BindInfo(region, region.addr, region.length, REMOTE_ACCESS)
        return SendWR(
            opcode=WrOpcode.BIND_MW, wr_id=_SEND_ID, rkey=self._window_key, bind_info=bind
        )


def random_receive(region: MR, random: Random) -> RecvWR:
    """Mostly with room for any message; seldom too short, or with a wrong key."""
    lengths = [random.randint(0, 99), 4 * max(_MTUS)][: 1 if random.random() < 0.03 else 2]
    entries = [_random_entry(region, length, random) for length in lengths]
    if random.random() < 0.02:
        entries[-1] = entries[-1]._replace(lkey=region.lkey ^ 1)
    return RecvWR(wr_id=_RECEIVE_ID, sg_list=entries)


def _random_entry(region: MR, length: int, random: Random) -> SGE:
    return region.sge(length, random.randint(0, region.length - length))
