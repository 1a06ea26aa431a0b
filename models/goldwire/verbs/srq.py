"""Shared receive queues."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from goldwire.driver.hca.errors import check_range
from goldwire.driver.hca.rings import MAX_ENTRIES, SharedWorkRing
from goldwire.regs.hca import SRQ_DOORBELL, Command, Feature, RingArgs
from goldwire.verbs.resource import Resource
from goldwire.verbs.work import RecvWR
from goldwire.verbs.wqe import RECEIVE_WQE_SIZE, encode_receives

if TYPE_CHECKING:
    from goldwire.verbs.pd import PD


class SRQ(Resource):
    """A receive queue of `max_wr` work requests, from which several QPs take."""

    def __init__(self, pd: PD, max_wr: int) -> None:
        self._device = pd.context._device
        self._device.require(Feature.SRQ, "a shared receive queue")
        check_range("max_wr", max_wr, 1, MAX_ENTRIES)
        self.pd = pd
        self.context = pd.context
        self.srqn = pd.context._srqs.next_free()
        name = f"SRQ {self.srqn}"
        self._ring = SharedWorkRing(
            self._device,
            name,
            entries=max_wr,
            entry_size=RECEIVE_WQE_SIZE,
            doorbell=SRQ_DOORBELL,
            queue=self.srqn,
        )
        self._ring.reset()
        self._ring.create(Command.CREATE_SRQ, RingArgs(queue=self.srqn, pd=pd.pdn))
        self.max_wr = self._ring.size
        pd.context._srqs.add(self.srqn, self)
        super().__init__(name, [pd])

    def post_recv(self, wrs: RecvWR | Sequence[RecvWR]) -> None:
        """Post one work request, or a list: all of it or none."""
        self._check_open()
        self._ring.post(encode_receives(wrs, self._device.attr.max_sge))

    def modify(self, *, srq_limit: int) -> None:
        """Ask for one SRQ_LIMIT_REACHED, when fewer than `srq_limit` work requests are left."""
        self._check_open()
        self._device.require(Feature.EVENTS, "srq_limit")
        check_range("srq_limit", srq_limit, 0, self.max_wr)
        arguments = RingArgs(queue=self.srqn, limit=srq_limit)
        self._device.execute(Command.ARM_SRQ, arguments.pack(), repr(self))

    def _destroy(self) -> None:
        self._ring.destroy(Command.DESTROY_SRQ, self.srqn)
        self.context._events.forget(self)
        self.context._srqs.remove(self.srqn)
