"""Completion queues."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING

from goldwire.driver.hca.errors import DeviceError, VerbsError, WaitTimeout, check_range
from goldwire.driver.hca.rings import MAX_ENTRIES, EntryRing
from goldwire.regs.hca import (
    COMPLETION_SIZE,
    CQ_ARM,
    CQ_DOORBELL,
    Command,
    Completion,
    Feature,
    QpType,
    RingArgs,
    WcOpcode,
    WcStatus,
)
from goldwire.verbs.flags import WcFlags
from goldwire.verbs.resource import Resource
from goldwire.verbs.work import WC

if TYPE_CHECKING:
    from goldwire.verbs.context import Context
    from goldwire.verbs.qp import QP

DEFAULT_TIMEOUT_NS = 10_000_000_000

_STATUSES = {status.value: status for status in WcStatus}
_OPCODES = {opcode.value: opcode for opcode in WcOpcode}


class CQ(Resource):
    """A completion queue with room for `cqe` entries."""

    def __init__(self, context: Context, cqe: int) -> None:
        check_range("cqe", cqe, 1, MAX_ENTRIES)
        self.context = context
        self.cqn = context._cqs.next_free()
        name = f"CQ {self.cqn}"
        self._ring = EntryRing(
            context._device,
            name,
            entries=cqe,
            entry_size=COMPLETION_SIZE,
            doorbell=CQ_DOORBELL,
            queue=self.cqn,
        )
        self._ring.create(Command.CREATE_CQ, RingArgs(queue=self.cqn))
        self.cqe = self._ring.size
        self._qps: dict[int, QP] = {}
        self._taken: list[WC] = []  # off the ring, but not yet handed to the program
        context._cqs.add(self.cqn, self)
        super().__init__(name)

    def poll(self, num_entries: int | None = None) -> list[WC]:
        """Return the completions that are there, or at most `num_entries`. No time passes."""
        if num_entries is None:
            num_entries = sys.maxsize
        self._check_count("num_entries", num_entries)
        self._take(num_entries)
        return self._hand_over(num_entries)

    def wait(self, count: int = 1, *, timeout_ns: int = DEFAULT_TIMEOUT_NS) -> list[WC]:
        """Let time pass until there are `count` completions, and return just those."""
        self._check_count("count", count)
        if not self.context.clock.run_until(partial(self._take, count), timeout_ns):
            raise WaitTimeout(
                f"{self} has {len(self._taken)} of {count} completions after {timeout_ns} ns"
            )
        return self._hand_over(count)

    def req_notify(self, *, solicited_only: bool = False) -> None:
        """Ask for one event, through `Context.get_cq_events`, for the next completion."""
        self._check_open()
        device = self.context._device
        device.require(Feature.EVENTS, "req_notify")
        word = CQ_ARM.encode(solicited_only=bool(solicited_only), queue=self.cqn)
        device.bus.write32(CQ_ARM.offset, word)

    def _take(self, wanted: int = sys.maxsize) -> bool:
        """Move completions off the ring until `wanted` are at hand; say whether they are."""
        taken = self._taken
        before = count = len(taken)
        while count < wanted and (entry := self._ring.take()):
            taken.append(self._translate(entry))
            count += 1
        if count != before:
            self._ring.release()
        return count >= wanted

    def _hand_over(self, count: int) -> list[WC]:
        completions = self._taken[:count]
        del self._taken[:count]
        return completions

    def _check_count(self, name: str, count: int) -> None:
        if self._closed or not isinstance(count, int) or count < 0:
            self._check_open()
            raise VerbsError(f"{name} must be an integer that is not negative, not {count!r}")

    def _translate(self, entry: bytes) -> WC:
        cqe = Completion.unpack(entry)
        try:
            qp = self._qps[cqe.qpn]
            status = _STATUSES[cqe.status]
            opcode = _OPCODES[cqe.opcode]
        except KeyError:
            raise DeviceError(f"{self} has an entry that makes no sense: {cqe}") from None
        ring = qp._receive_ring if cqe.is_receive else qp._send_ring
        wr_id, length = ring.retire(cqe.wqe_index)
        if status:
            return WC(wr_id, status, cqe.qpn)
        if not cqe.is_receive:
            return WC(wr_id, status, cqe.qpn, opcode, cqe.byte_length or length)
        completion = WC(wr_id, status, cqe.qpn, opcode, cqe.byte_length)
        if cqe.has_immediate:
            completion.wc_flags = WcFlags.WITH_IMM
            completion.imm_data = cqe.immediate
        if cqe.has_invalidate:
            completion.wc_flags = WcFlags.WITH_INV
            completion.invalidated_rkey = cqe.immediate
        if qp.qp_type == QpType.UD:
            self._add_source(completion, cqe)
        return completion

    def _add_source(self, completion: WC, cqe: Completion) -> None:
        if cqe.has_grh:
            completion.wc_flags |= WcFlags.GRH
        completion.src_qp = cqe.source_qpn
        completion.pkey_index = cqe.pkey_index
        completion.sl = cqe.sl
        completion.gid_index = cqe.gid_index
        if self.context._port.native:
            completion.slid = int.from_bytes(cqe.source_mac[:2], "big")
        else:
            completion.smac = cqe.source_mac

    def _destroy(self) -> None:
        self._ring.destroy(Command.DESTROY_CQ, self.cqn)
        self.context._events.forget(self)
        self.context._cqs.remove(self.cqn)
