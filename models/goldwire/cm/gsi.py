"""QP1, through which management datagrams come and go."""

from collections import deque
from contextlib import ExitStack

from goldwire.cm.messages import MAD_SIZE
from goldwire.verbs import (
    WC,
    AHAttr,
    Context,
    GidType,
    QpState,
    QpType,
    RecvWR,
    SendWR,
    VerbsError,
    WcStatus,
)
from goldwire.verbs.address import is_ipv4
from goldwire.verbs.qp import GSI_QPN
from goldwire.wire import GRH_SIZE, IPV4_SIZE, Ipv4, Ipv6, address_to_gid

GSI_QKEY = 0x8001_0000

_DEPTH = 32
_RECEIVE_SIZE = GRH_SIZE + MAD_SIZE
_SEND_AREA = _DEPTH * _RECEIVE_SIZE


class Gsi:
    """Sends and receives MADs. Any may be lost: the caller retries."""

    def __init__(self, context: Context) -> None:
        self._context = context
        with ExitStack() as undo:
            pd = undo.enter_context(context.alloc_pd())
            self._mr = undo.enter_context(pd.reg_mr(_SEND_AREA + _DEPTH * MAD_SIZE))
            self._qp = undo.enter_context(
                pd.create_qp(QpType.UD, qp_num=GSI_QPN, max_send_wr=_DEPTH, max_recv_wr=_DEPTH)
            )
            self._qp.to_rts(qkey=GSI_QKEY)
            self._resources = undo.pop_all()
        self._free_slots = list(range(_DEPTH))
        self._waiting: deque[tuple[bytes, AHAttr]] = deque()
        for slot in range(_DEPTH):
            self._post_receive(slot)

    def close(self) -> None:
        self._resources.close()

    def send(self, mad: bytes, path: AHAttr) -> None:
        self._waiting.append((mad, path))
        self._post_sends()

    def receive(self) -> list[tuple[bytes, AHAttr]]:
        """Return each MAD that has arrived, with the way back to its sender."""
        self._reap_sends()
        arrivals = []
        for completion in self._qp.recv_cq.poll():
            if completion.status != WcStatus.SUCCESS:
                continue
            data = self._mr.read(completion.byte_len, completion.wr_id * _RECEIVE_SIZE)
            self._post_receive(completion.wr_id)
            if path := self._way_back(completion, data[:GRH_SIZE]):
                arrivals.append((data[GRH_SIZE:], path))
        return arrivals

    def _post_receive(self, slot: int) -> None:
        entry = self._mr.sge(_RECEIVE_SIZE, slot * _RECEIVE_SIZE)
        self._qp.post_recv(RecvWR(wr_id=slot, sg_list=[entry]))

    def _post_sends(self) -> None:
        while self._waiting and self._free_slots:
            mad, path = self._waiting.popleft()
            slot = self._free_slots[-1]
            offset = _SEND_AREA + slot * MAD_SIZE
            self._mr.write(mad, offset)
            request = SendWR(
                wr_id=slot,
                sg_list=[self._mr.sge(MAD_SIZE, offset)],
                ah=path,
                remote_qpn=GSI_QPN,
                remote_qkey=GSI_QKEY,
            )
            try:
                self._qp.post_send(request)
            except VerbsError:
                continue  # the path has lost its GID, so the MAD is lost like any other
            self._free_slots.pop()

    def _reap_sends(self) -> None:
        if len(self._free_slots) == _DEPTH:
            return
        completions = self._qp.send_cq.poll()
        self._free_slots += [completion.wr_id for completion in completions]
        failed = any(completion.status != WcStatus.SUCCESS for completion in completions)
        if failed and self._qp.state == QpState.SQE:
            self._qp.modify(qp_state=QpState.RTS)
        self._post_sends()

    def _way_back(self, completion: WC, grh: bytes) -> AHAttr | None:
        local = self._context._port.gids.get(completion.gid_index)
        if local is None:
            return None
        if local.gid_type == GidType.ROCE_V2 and is_ipv4(local.gid.packed):
            source = address_to_gid(Ipv4.unpack(grh, GRH_SIZE - IPV4_SIZE).src)
        else:
            source = Ipv6.unpack(grh).src
        return AHAttr(
            dgid=source, dmac=completion.smac, sgid_index=completion.gid_index, sl=completion.sl
        )
