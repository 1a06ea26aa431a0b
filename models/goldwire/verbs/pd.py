"""Protection domains, which make the objects that belong to them."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

from goldwire.driver.hca.errors import VerbsError, check_range
from goldwire.driver.hca.rings import MAX_ENTRIES
from goldwire.regs.hca import Feature, QpType
from goldwire.verbs.buffer import Buffer
from goldwire.verbs.cq import CQ
from goldwire.verbs.flags import Access
from goldwire.verbs.keys import MR, MW
from goldwire.verbs.qp import GSI_QPN, QP
from goldwire.verbs.resource import Resource
from goldwire.verbs.srq import SRQ
from goldwire.wire import MULTICAST_QPN

if TYPE_CHECKING:
    from goldwire.verbs.context import Context

_FEATURE_OF_TYPE = {QpType.RC: Feature.RC_WRITE, QpType.UC: Feature.UC, QpType.UD: Feature.UD}


class PD(Resource):
    """A protection domain. A QP can use only the keys of its own."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.pdn = context._pds.next_free()
        context._pds.add(self.pdn, self)
        super().__init__(f"PD {self.pdn}")

    def reg_mr(
        self,
        memory: int | bytes | Buffer,
        access: int = Access.LOCAL_WRITE,
        *,
        addr: int | None = None,
        key: int | None = None,
        offset: int = 0,
        length: int | None = None,
    ) -> MR:
        """Register a buffer, or a new one of that many zeros or with those contents.

        `addr` is the new buffer's virtual address. `offset` and `length` select a part of it.
        """
        self._check_open()
        is_new = not isinstance(memory, Buffer)
        with ExitStack() as undo:
            buffer = self._buffer_for(memory, addr)
            if is_new:
                undo.callback(buffer.close)
            mr = MR(self, buffer, access, key=key, offset=offset, length=length, owns_buffer=is_new)
            undo.pop_all()
        return mr

    def alloc_mw(self, *, key: int | None = None) -> MW:
        self._check_open()
        return MW(self, key)

    def create_srq(self, *, max_wr: int = 256) -> SRQ:
        self._check_open()
        return SRQ(self, max_wr)

    def create_qp(
        self,
        qp_type: QpType = QpType.RC,
        *,
        send_cq: CQ | None = None,
        recv_cq: CQ | None = None,
        srq: SRQ | None = None,
        max_send_wr: int = 64,
        max_recv_wr: int = 64,
        sq_sig_all: bool = False,
        qp_num: int | None = None,
    ) -> QP:
        """Make a QP, and for each CQ that is not given one that is as deep as its queue."""
        self._check_open()
        if qp_type not in list(QpType):
            raise VerbsError(f"qp_type must be a QpType, not {qp_type!r}")
        qp_type = QpType(qp_type)
        self.context._device.require(_FEATURE_OF_TYPE[qp_type], f"qp_type {qp_type.name}")
        check_range("max_send_wr", max_send_wr, 1, MAX_ENTRIES)
        check_range("max_recv_wr", max_recv_wr, 0, MAX_ENTRIES)
        self._check_ours("send_cq", send_cq, CQ)
        self._check_ours("recv_cq", recv_cq, CQ)
        self._check_ours("srq", srq, SRQ)
        qp_num = self._choose_qp_num(qp_num, qp_type)
        max_recv_wr = srq.max_wr if srq else max(1, max_recv_wr)
        with ExitStack() as undo:
            cqs = [
                cq or undo.enter_context(CQ(self.context, depth))
                for cq, depth in [(send_cq, max_send_wr), (recv_cq, max_recv_wr)]
            ]
            qp = QP(
                self,
                qp_type,
                qp_num,
                send_cq=cqs[0],
                recv_cq=cqs[1],
                srq=srq,
                max_send_wr=max_send_wr,
                max_recv_wr=max_recv_wr,
                sq_sig_all=bool(sq_sig_all),
                owned=[cq for cq in cqs if cq not in (send_cq, recv_cq)],
            )
            undo.pop_all()
        return qp

    def _buffer_for(self, memory: int | bytes | Buffer, addr: int | None) -> Buffer:
        if isinstance(memory, int):
            return self.context.alloc_buffer(memory, addr=addr)
        if isinstance(memory, bytes | bytearray | memoryview):
            contents = bytes(memory)
            buffer = self.context.alloc_buffer(len(contents), addr=addr)
            buffer.write(contents)
            return buffer
        if not isinstance(memory, Buffer) or memory._device is not self.context._device:
            raise VerbsError(
                f"memory must be a size, bytes or this device's Buffer, not {memory!r}"
            )
        if addr is not None:
            raise VerbsError(f"addr cannot move {memory}: give it to alloc_buffer")
        memory._check_open()
        return memory

    def _check_ours(self, name: str, queue: CQ | SRQ | None, kind: type[CQ | SRQ]) -> None:
        if queue is None:
            return
        if not isinstance(queue, kind) or queue.context is not self.context:
            raise VerbsError(f"{name} must be this device's {kind.__name__}, not {queue!r}")
        queue._check_open()

    def _choose_qp_num(self, qp_num: int | None, qp_type: QpType) -> int:
        if qp_num is None:
            return self.context._qps.next_free()
        check_range("qp_num", qp_num, GSI_QPN, MULTICAST_QPN - 1)
        if qp_num == GSI_QPN and qp_type != QpType.UD:
            raise VerbsError(f"qp_num {GSI_QPN} needs qp_type UD, not {qp_type.name}")
        self.context._qp_table(qp_num).check_free(qp_num, f"qp_num {qp_num:#x}")
        return qp_num

    def _destroy(self) -> None:
        self.context._pds.remove(self.pdn)
