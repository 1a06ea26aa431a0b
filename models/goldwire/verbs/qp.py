"""Queue pairs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from goldwire.driver.hca.errors import VerbsError, check_bytes
from goldwire.driver.hca.rings import WorkRing
from goldwire.regs.hca import (
    RECEIVE_DOORBELL,
    SEND_DOORBELL,
    Command,
    CreateQpArgs,
    Feature,
    QpArgs,
    QpState,
    QpType,
)
from goldwire.verbs.address import Gid, gid_address, gid_bytes
from goldwire.verbs.attributes import QPAttr, QPChanges
from goldwire.verbs.resource import Resource
from goldwire.verbs.transitions import Planner, Settings
from goldwire.verbs.work import RecvWR, SendWR
from goldwire.verbs.wqe import (
    RECEIVE_WQE_SIZE,
    SEND_WQE_SIZE,
    SendEncoder,
    encode_each,
    encode_receives,
)

if TYPE_CHECKING:
    from goldwire.verbs.cq import CQ
    from goldwire.verbs.pd import PD
    from goldwire.verbs.srq import SRQ

GSI_QPN = 1

_FLUSH_NS = 10_000
_NOT_SENDING = {QpState.RESET, QpState.INIT, QpState.RTR}


class QP(Resource):
    """A queue pair. `PD.create_qp` makes one, in RESET."""

    def __init__(
        self,
        pd: PD,
        qp_type: QpType,
        qp_num: int,
        *,
        send_cq: CQ,
        recv_cq: CQ,
        srq: SRQ | None,
        max_send_wr: int,
        max_recv_wr: int,
        sq_sig_all: bool,
        owned: Sequence[CQ],
    ) -> None:
        self.pd = pd
        self.context = pd.context
        self.qp_type = qp_type
        self.qp_num = qp_num
        self.send_cq = send_cq
        self.recv_cq = recv_cq
        self.srq = srq
        self._device = pd.context._device
        self._encoder = SendEncoder(pd.context, qp_type, qp_num, signal_all=sq_sig_all)
        self._owned = owned
        self._planner = Planner(self._device, pd.context._port, qp_type, qp_num)
        self._settings = Settings()
        self._may_send = False
        self._groups: set[bytes] = set()
        name = f"QP {qp_num:#x}"
        self._create(name, max_send_wr, max_recv_wr)
        self.max_send_wr = self._send_ring.size
        self.max_recv_wr = 0 if srq else self._receive_ring.size
        self.context._qp_table(qp_num).add(qp_num, self)
        send_cq._qps[qp_num] = recv_cq._qps[qp_num] = self
        super().__init__(name, [pd, send_cq, recv_cq, *([srq] if srq else [])])

    @property
    def state(self) -> QpState:
        """The state in the device, which an error may have changed."""
        return QpState(self._command(Command.QUERY_QP)["qp_state"])

    def query(self) -> QPAttr:
        status = self._command(Command.QUERY_QP)
        state = QpState(status["qp_state"])
        return replace(self._settings.attr, qp_state=state, sq_draining=bool(status["draining"]))

    def query_rate_gbps(self) -> float:
        """Return the rate that congestion control allows the QP now."""
        self._device.require(Feature.DCQCN, "query_rate_gbps")
        self._command(Command.QUERY_QP)
        return self._device.queried_rate_gbps()

    def modify(self, *, qp_state: QpState | None = None, **changes: Unpack[QPChanges]) -> None:
        """`ibv_modify_qp`, with the keywords as the mask. Without `qp_state` the state stays."""
        old = self.state
        if qp_state is not None and qp_state not in list(QpState):
            raise VerbsError(f"qp_state must be a QpState, not {qp_state!r}")
        new = old if qp_state is None else QpState(qp_state)
        self._apply([self._planner.step(self._settings, old, new, changes)])

    def to_init(self, **attributes: Unpack[QPChanges]) -> None:
        """Go to INIT. Required attributes that are not given get their usual values."""
        self._apply(self._plan(QpState.INIT, attributes))

    def to_rtr(self, **attributes: Unpack[QPChanges]) -> None:
        """Like `to_init`, through every state up to RTR."""
        self._apply(self._plan(QpState.RTR, attributes))

    def to_rts(self, **attributes: Unpack[QPChanges]) -> None:
        """Like `to_init`, through every state up to RTS."""
        self._apply(self._plan(QpState.RTS, attributes))

    def post_send(self, wrs: SendWR | Sequence[SendWR]) -> None:
        """Post one work request, or a list: all of it or none."""
        if not self._may_send:
            self._check_may_send()
        if isinstance(wrs, SendWR):
            self._send_ring.post([self._encoder.encode(wrs)])
        else:
            self._send_ring.post(encode_each(wrs, self._encoder.encode))

    def post_raw_wqe(self, wqe: bytes, *, wr_id: int = 0) -> None:
        """Post a send WQE as it is, to see what the device makes of a malformed one."""
        self._check_may_send()
        wqe = check_bytes("wqe", wqe)
        if len(wqe) > SEND_WQE_SIZE:
            raise VerbsError(f"wqe has at most {SEND_WQE_SIZE} bytes, not {len(wqe)}")
        self._send_ring.post([(wqe.ljust(SEND_WQE_SIZE, b"\0"), (wr_id, 0))])

    def post_recv(self, wrs: RecvWR | Sequence[RecvWR]) -> None:
        """Post one work request, or a list: all of it or none."""
        self._check_open()
        if self.qp_type != QpType.UD:
            self._device.require(Feature.RC_SEND, "post_recv")
        if self.srq:
            raise VerbsError(f"{self} receives through {self.srq}: post there")
        if self._settings.attr.qp_state == QpState.RESET:
            raise VerbsError(f"{self} takes no post_recv in RESET")
        self._receive_ring.post(encode_receives(wrs, self._device.attr.max_sge))

    def attach_mcast(self, gid: Gid) -> None:
        group = gid_bytes(gid, "gid")
        self._device.require(Feature.MULTICAST, "attach_mcast")
        if self.qp_type != QpType.UD:
            raise VerbsError(f"attach_mcast needs qp_type UD, and {self} is {self.qp_type.name}")
        if not gid_address(group).is_multicast:
            raise VerbsError(f"gid {gid_address(group)} is not a multicast address")
        if group not in self._groups:
            self._command(Command.ATTACH_MCAST, group)
            self._groups.add(group)

    def detach_mcast(self, gid: Gid) -> None:
        group = gid_bytes(gid, "gid")
        if group not in self._groups:
            raise VerbsError(f"{self} is not attached to gid {gid_address(group)}")
        self._command(Command.DETACH_MCAST, group)
        self._groups.remove(group)

    def close(self) -> None:
        """Destroy the QP, with the CQs that were made for it alone."""
        super().close()
        for cq in self._owned:
            if not cq._users:
                cq.close()

    def _create(self, name: str, max_send_wr: int, max_recv_wr: int) -> None:
        table_size = self._device.attr.max_qp
        slot = table_size if self.qp_num == GSI_QPN else self.qp_num % table_size
        shapes = [("send", max_send_wr, SEND_WQE_SIZE, SEND_DOORBELL)]
        if not self.srq:
            shapes.append(("receive", max_recv_wr, RECEIVE_WQE_SIZE, RECEIVE_DOORBELL))
        self._own_rings: list[WorkRing] = []
        with ExitStack() as undo:
            for kind, entries, entry_size, doorbell in shapes:
                ring = WorkRing(
                    self._device,
                    f"the {kind} queue of {name}",
                    entries=entries,
                    entry_size=entry_size,
                    doorbell=doorbell,
                    queue=slot,
                )
                undo.callback(ring.free)
                ring.reset()
                self._own_rings.append(ring)
            self._send_ring = self._own_rings[0]
            self._receive_ring = self.srq._ring if self.srq else self._own_rings[1]
            self._device.execute(Command.CREATE_QP, self._creation_arguments().pack(), name)
            undo.pop_all()

    def _creation_arguments(self) -> CreateQpArgs:
        return CreateQpArgs(
            qpn=self.qp_num,
            qp_type=self.qp_type,
            has_srq=self.srq is not None,
            pd=self.pd.pdn,
            srq=self.srq.srqn if self.srq else 0,
            send_base=self._send_ring.base,
            receive_base=0 if self.srq else self._receive_ring.base,
            send_cq=self.send_cq.cqn,
            receive_cq=self.recv_cq.cqn,
            log_send_size=self._send_ring.log_size,
            log_receive_size=0 if self.srq else self._receive_ring.log_size,
        )

    def _command(self, command: Command, gid: bytes = QpArgs().gid) -> dict[str, int]:
        self._check_open()
        return self._device.execute(command, QpArgs(qpn=self.qp_num, gid=gid).pack(), repr(self))

    def _plan(self, target: QpState, attributes: QPChanges) -> list[Settings]:
        return self._planner.bring_up(self._settings, self.state, target, attributes)

    def _apply(self, steps: Sequence[Settings]) -> None:
        for settings in steps:
            state = settings.attr.qp_state
            if state == QpState.RESET:
                self._return_shared_wqe()
            subject = f"{self} to {state.name}"
            self._device.execute(Command.MODIFY_QP, settings.arguments(self.qp_num), subject)
            self._settings = settings
            self._may_send = state not in _NOT_SENDING
            if state == QpState.RESET:
                self._take_completions()
                for ring in self._own_rings:
                    ring.reset()

    def _return_shared_wqe(self) -> None:
        """Flush the SRQ's WQE that an open message may hold, or its slot would be lost for good."""
        if not self.srq or (state := self.state) in (QpState.RESET, QpState.INIT):
            return
        if state != QpState.ERR:
            self.modify(qp_state=QpState.ERR)
        self.context.wait(_FLUSH_NS)

    def _check_may_send(self) -> None:
        state = self.state
        if state in _NOT_SENDING:
            raise VerbsError(f"{self} takes no post_send in {state.name}")

    def _destroy(self) -> None:
        if self._groups:
            group = gid_address(min(self._groups))
            raise VerbsError(f"{self} is still attached to the multicast group {group}")
        self._return_shared_wqe()
        self._command(Command.DESTROY_QP)
        self._take_completions()
        for ring in self._own_rings:
            ring.free()
        for cq in {self.send_cq, self.recv_cq}:
            del cq._qps[self.qp_num]
        self.context._events.forget(self)
        self.context._qp_table(self.qp_num).remove(self.qp_num)
        self._may_send = False

    def _take_completions(self) -> None:
        """Translate the waiting completions now, while their ring indices still mean something."""
        self.send_cq._take()
        self.recv_cq._take()
