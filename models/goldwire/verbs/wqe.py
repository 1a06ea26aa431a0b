"""Turns work requests into the WQEs that the device reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from goldwire.driver.hca.errors import VerbsError, check_bits
from goldwire.driver.hca.rings import Receipt
from goldwire.regs.hca import (
    ATOMIC_SEGMENT_SIZE,
    GATHER_ENTRY_SIZE,
    AtomicSegment,
    BindSegment,
    Feature,
    GatherEntry,
    QpType,
    SendHeader,
    WrOpcode,
)
from goldwire.verbs.flags import SendFlags
from goldwire.verbs.keys import TAG_BITS
from goldwire.verbs.work import SGE, RecvWR, SendWR

if TYPE_CHECKING:
    from goldwire.verbs.context import Context

SEND_WQE_SIZE = 128
RECEIVE_WQE_SIZE = 64
MAX_INLINE = 64

_NO_SEGMENT = bytes(ATOMIC_SEGMENT_SIZE)

_UD_OPCODES = {WrOpcode.SEND, WrOpcode.SEND_WITH_IMM}
_LOCAL_OPCODES = {WrOpcode.LOCAL_INV, WrOpcode.BIND_MW}
_WRITES = {WrOpcode.RDMA_WRITE, WrOpcode.RDMA_WRITE_WITH_IMM}
_ATOMICS = {WrOpcode.ATOMIC_CMP_AND_SWP, WrOpcode.ATOMIC_FETCH_AND_ADD}
_INVALIDATING = {WrOpcode.LOCAL_INV, WrOpcode.SEND_WITH_INV}
_INLINE_OPCODES = _UD_OPCODES | _WRITES | {WrOpcode.SEND_WITH_INV}
_WITH_SEGMENT = _ATOMICS | {WrOpcode.BIND_MW}
_OPCODES_OF_TYPE = {
    QpType.RC: set(WrOpcode),
    QpType.UC: _UD_OPCODES | _WRITES | _LOCAL_OPCODES,
    QpType.UD: _UD_OPCODES,
}
_FEATURES_OF_OPCODE = {
    WrOpcode.RDMA_WRITE: [Feature.RC_WRITE],
    WrOpcode.RDMA_WRITE_WITH_IMM: [Feature.RC_WRITE, Feature.IMMEDIATE],
    WrOpcode.SEND: [Feature.RC_SEND],
    WrOpcode.SEND_WITH_IMM: [Feature.RC_SEND, Feature.IMMEDIATE],
    WrOpcode.RDMA_READ: [Feature.RC_READ],
    WrOpcode.ATOMIC_CMP_AND_SWP: [Feature.ATOMICS],
    WrOpcode.ATOMIC_FETCH_AND_ADD: [Feature.ATOMICS],
    WrOpcode.LOCAL_INV: [Feature.WINDOWS],
    WrOpcode.BIND_MW: [Feature.WINDOWS],
    WrOpcode.SEND_WITH_INV: [Feature.RC_SEND, Feature.WINDOWS],
}
_FIELD_WIDTHS = {
    "send_flags": 4,
    "remote_addr": 64,
    "rkey": 32,
    "imm_data": 32,
    "invalidate_rkey": 32,
    "compare_add": 64,
    "swap": 64,
    "remote_qpn": 24,
    "remote_qkey": 32,
}
_SGE_WIDTHS = {"addr": 64, "length": 32, "lkey": 32}

# Arithmetic on an IntFlag is slow, so every combination is taken apart once.
_FLAG_ORDER = [SendFlags.FENCE, SendFlags.SIGNALED, SendFlags.SOLICITED, SendFlags.INLINE]
_FLAG_BITS = {
    flags: tuple(int(bool(flags & flag)) for flag in _FLAG_ORDER)
    for flags in range(1 << len(_FLAG_ORDER))
}


class SendEncoder:
    """Encodes the work requests of one type of QP on one device."""

    def __init__(self, context: Context, qp_type: QpType) -> None:
        self._context = context
        self._attr = context._device.attr
        self._qp_type = qp_type
        self._is_datagram = qp_type == QpType.UD
        self._opcodes = {
            opcode
            for opcode in _OPCODES_OF_TYPE[qp_type]
            if self._attr.features.issuperset(_FEATURES_OF_OPCODE[opcode])
        }

    def encode(self, wr: SendWR, qp_num: int, signal_all: bool) -> tuple[bytes, Receipt]:
        try:
            return self._encode(wr, qp_num, signal_all)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            # The records check every width as they pack. Only now is it worth finding the name.
            _check_send_fields(wr)
            raise VerbsError(f"work request {wr.wr_id}: {error}") from error

    def _encode(self, wr: SendWR, qp_num: int, signal_all: bool) -> tuple[bytes, Receipt]:
        opcode = wr.opcode
        if opcode not in self._opcodes:
            raise self._opcode_refusal(opcode)
        fence, signaled, solicited, is_inline = _FLAG_BITS[wr.send_flags]
        if is_inline or wr.inline_data is not None:
            data = self._inline_data(wr)
            is_inline, num_sge, inline_length, length = 1, 0, len(data), len(data)
        else:
            data, length = _pack_entries(wr.sg_list, self._attr.max_sge)
            num_sge, inline_length = len(wr.sg_list), 0
        header = SendHeader(
            opcode,
            fence,
            signaled or signal_all,
            solicited,
            is_inline,
            num_sge,
            inline_length,
            wr.invalidate_rkey if opcode in _INVALIDATING else wr.imm_data,
            wr.remote_addr,
            wr.remote_qkey if self._is_datagram else wr.rkey,
            wr.remote_qpn,
        ).pack()
        segment = _NO_SEGMENT
        if self._is_datagram or opcode in _WITH_SEGMENT:
            segment = self._segment(wr, qp_num)
        if opcode in _LOCAL_OPCODES:
            length = 0
        return (header + segment + data).ljust(SEND_WQE_SIZE, b"\0"), (wr.wr_id, length)

    def _segment(self, wr: SendWR, qp_num: int) -> bytes:
        if self._is_datagram:
            if wr.ah is None:
                raise VerbsError("a work request on a UD QP needs ah")
            return self._context._port.address_vector(wr.ah, qp_num, wr.remote_qpn)
        if wr.opcode == WrOpcode.ATOMIC_CMP_AND_SWP:
            return AtomicSegment(swap_add=wr.swap, compare=wr.compare_add).pack()
        if wr.opcode == WrOpcode.ATOMIC_FETCH_AND_ADD:
            return AtomicSegment(swap_add=wr.compare_add).pack()
        if wr.bind_info is None:
            raise VerbsError("opcode BIND_MW needs bind_info")
        region, address, length, access = wr.bind_info
        return BindSegment(
            address=address,
            length=length,
            region_key=region.lkey,
            window_key=wr.rkey,
            access=int(access),
        ).pack()

    def _inline_data(self, wr: SendWR) -> bytes:
        self._attr.require(Feature.INLINE, "inline data")
        if wr.opcode not in _INLINE_OPCODES:
            raise VerbsError(f"opcode {WrOpcode(wr.opcode).name} takes no inline data")
        if wr.inline_data is not None and wr.sg_list:
            raise VerbsError("inline_data and sg_list exclude each other")
        length = len(wr.inline_data or b"") + sum(entry.length for entry in wr.sg_list)
        if length > MAX_INLINE:
            raise VerbsError(f"inline data has at most {MAX_INLINE} bytes, not {length}")
        return bytes(wr.inline_data or b"".join(map(self._copy, wr.sg_list)))

    def _copy(self, entry: SGE) -> bytes:
        """Read an inline entry. The driver has no address space but that of its regions."""
        if not entry.length:
            return b""
        region = self._context._regions.get(entry.lkey >> TAG_BITS)
        if region is None:
            raise VerbsError(f"lkey {entry.lkey:#x} of inline data names no region")
        return region.read(entry.length, entry.addr - region.addr)

    def _opcode_refusal(self, opcode: int) -> VerbsError:
        if opcode not in set(WrOpcode):
            return VerbsError(f"opcode must be a WrOpcode, not {opcode!r}")
        opcode = WrOpcode(opcode)
        if opcode in _OPCODES_OF_TYPE[self._qp_type]:
            for feature in _FEATURES_OF_OPCODE[opcode]:
                self._attr.require(feature, f"opcode {opcode.name}")
        return VerbsError(f"opcode {opcode.name} does not exist on a {self._qp_type.name} QP")


def encode_receives(wrs: RecvWR | Sequence[RecvWR], max_sge: int) -> list[tuple[bytes, Receipt]]:
    work = []
    for wr in wrs if isinstance(wrs, Sequence) else [wrs]:
        if not isinstance(wr, RecvWR):
            raise VerbsError(f"a receive work request must be a RecvWR, not {wr!r}")
        try:
            entries, length = _pack_entries(wr.sg_list, max_sge)
        except (TypeError, ValueError) as error:
            _check_entries(wr.sg_list)
            raise VerbsError(f"work request {wr.wr_id}: {error}") from error
        work.append((entries.ljust(RECEIVE_WQE_SIZE, b"\0"), (wr.wr_id, length)))
    return work


def _pack_entries(sg_list: Sequence[SGE], max_sge: int) -> tuple[bytes, int]:
    packed = b""
    total = 0
    for address, length, lkey in sg_list:
        packed += GatherEntry(address, length, lkey).pack()
        total += length
    if len(packed) > max_sge * GATHER_ENTRY_SIZE:
        raise VerbsError(f"sg_list has at most {max_sge} entries, not {len(sg_list)}")
    return packed, total


def _check_send_fields(wr: SendWR) -> None:
    if not isinstance(wr, SendWR):
        raise VerbsError(f"a send work request must be a SendWR, not {wr!r}")
    for name, width in _FIELD_WIDTHS.items():
        check_bits(name, getattr(wr, name), width)
    _check_entries(wr.sg_list)


def _check_entries(sg_list: Sequence[SGE]) -> None:
    if not isinstance(sg_list, Sequence) or not all(isinstance(entry, SGE) for entry in sg_list):
        raise VerbsError(f"sg_list must be a list of SGE, not {sg_list!r}")
    for position, entry in enumerate(sg_list):
        for name, width in _SGE_WIDTHS.items():
            check_bits(f"sg_list[{position}].{name}", getattr(entry, name), width)
