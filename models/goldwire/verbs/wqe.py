"""Turns work requests into the WQEs that the device reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

from goldwire.driver.hca.errors import VerbsError, check_bits, check_bytes, check_range
from goldwire.driver.hca.rings import Wqe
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
from goldwire.verbs.flags import ALL_ACCESS, SendFlags
from goldwire.verbs.keys import MR, TAG_BITS
from goldwire.verbs.work import SGE, BindInfo, RecvWR, SendWR

if TYPE_CHECKING:
    from goldwire.verbs.context import Context

Request = TypeVar("Request", SendWR, RecvWR)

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
    """Encodes the work requests of one QP."""

    def __init__(self, context: Context, qp_type: QpType, qp_num: int, *, signal_all: bool) -> None:
        self._context = context
        self._device = context._device
        self._max_sge = self._device.attr.max_sge
        self._qp_type = qp_type
        self._qp_num = qp_num
        self._signal_all = signal_all
        self._is_datagram = qp_type == QpType.UD
        self._opcodes = _usable_opcodes(qp_type, self._device.attr.features)

    def encode(self, wr: SendWR) -> Wqe:
        try:
            return self._encode(wr)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            # The records check every width as they pack. Only now is it worth finding the name.
            _check_send_fields(wr)
            raise VerbsError(f"work request {wr.wr_id}: {error}") from error

    def _encode(self, wr: SendWR) -> Wqe:
        opcode = wr.opcode
        if opcode not in self._opcodes:
            raise self._opcode_refusal(opcode)
        fence, signaled, solicited, is_inline = _FLAG_BITS[wr.send_flags]
        if is_inline or wr.inline_data is not None:
            data = self._inline_data(wr)
            is_inline, num_sge, inline_length, length = 1, 0, len(data), len(data)
        else:
            data, length = _pack_entries(wr.sg_list, self._max_sge)
            num_sge, inline_length = len(wr.sg_list), 0
        header = SendHeader(
            opcode,
            fence,
            signaled or self._signal_all,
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
            segment = self._segment(wr)
        if opcode in _LOCAL_OPCODES:
            length = 0
        return (header + segment + data).ljust(SEND_WQE_SIZE, b"\0"), (wr.wr_id, length)

    def _segment(self, wr: SendWR) -> bytes:
        if self._is_datagram:
            if wr.ah is None:
                raise VerbsError("a work request on a UD QP needs ah")
            return self._context._port.address_vector(wr.ah, self._qp_num, wr.remote_qpn)
        if wr.opcode == WrOpcode.ATOMIC_CMP_AND_SWP:
            return AtomicSegment(swap_add=wr.swap, compare=wr.compare_add).pack()
        if wr.opcode == WrOpcode.ATOMIC_FETCH_AND_ADD:
            return AtomicSegment(swap_add=wr.compare_add).pack()
        if not isinstance(wr.bind_info, BindInfo):
            raise VerbsError(f"opcode BIND_MW needs bind_info, a BindInfo, not {wr.bind_info!r}")
        region, address, length, access = wr.bind_info
        if not isinstance(region, MR) or region.pd.context is not self._context:
            raise VerbsError(f"bind_info.mr must be this device's MR, not {region!r}")
        check_bits("bind_info.addr", address, 64)
        check_bits("bind_info.length", length, 64)
        check_range("bind_info.access", access, 0, ALL_ACCESS)
        return BindSegment(
            address=address,
            length=length,
            region_key=region.lkey,
            window_key=wr.rkey,
            access=int(access),
        ).pack()

    def _inline_data(self, wr: SendWR) -> bytes:
        self._device.require(Feature.INLINE, "inline data")
        if wr.opcode not in _INLINE_OPCODES:
            raise VerbsError(f"opcode {WrOpcode(wr.opcode).name} takes no inline data")
        if wr.inline_data is not None and wr.sg_list:
            raise VerbsError("inline_data and sg_list exclude each other")
        given = b"" if wr.inline_data is None else check_bytes("inline_data", wr.inline_data)
        length = len(given) + sum(entry.length for entry in wr.sg_list)
        if length > MAX_INLINE:
            raise VerbsError(f"inline data has at most {MAX_INLINE} bytes, not {length}")
        return given or b"".join(map(self._copy, wr.sg_list))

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
            for feature in _needed_features(opcode, self._qp_type):
                self._device.require(feature, f"opcode {opcode.name}")
        return VerbsError(f"opcode {opcode.name} does not exist on a {self._qp_type.name} QP")


@cache
def _usable_opcodes(qp_type: QpType, features: frozenset[Feature]) -> set[WrOpcode]:
    opcodes = _OPCODES_OF_TYPE[qp_type]
    return {each for each in opcodes if features.issuperset(_needed_features(each, qp_type))}


def _needed_features(opcode: WrOpcode, qp_type: QpType) -> list[Feature]:
    """A device may have datagrams, for QP1, without SEND on connections."""
    implied = Feature.RC_SEND if qp_type == QpType.UD else None
    return [feature for feature in _FEATURES_OF_OPCODE[opcode] if feature != implied]


def encode_each(wrs: Request | Sequence[Request], encode: Callable[[Request], Wqe]) -> list[Wqe]:
    """Encode one work request or a list. A refusal says which of the list is at fault."""
    if not isinstance(wrs, Sequence):
        return [encode(wrs)]
    wqes = []
    for position, wr in enumerate(wrs):
        try:
            wqes.append(encode(wr))
        except VerbsError as error:
            raise VerbsError(f"wrs[{position}]: {error}") from error
    return wqes


def encode_receives(wrs: RecvWR | Sequence[RecvWR], max_sge: int) -> list[Wqe]:
    return encode_each(wrs, partial(_encode_receive, max_sge))


def _encode_receive(max_sge: int, wr: RecvWR) -> Wqe:
    if not isinstance(wr, RecvWR):
        raise VerbsError(f"a receive work request must be a RecvWR, not {wr!r}")
    try:
        entries, length = _pack_entries(wr.sg_list, max_sge)
    except (TypeError, ValueError) as error:
        _check_entries(wr.sg_list)
        raise VerbsError(f"work request {wr.wr_id}: {error}") from error
    return entries.ljust(RECEIVE_WQE_SIZE, b"\0"), (wr.wr_id, length)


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
    if not isinstance(wr.opcode, int):
        raise VerbsError(f"opcode must be a WrOpcode, not {wr.opcode!r}")
    for name, width in _FIELD_WIDTHS.items():
        check_bits(name, getattr(wr, name), width)
    _check_entries(wr.sg_list)


def _check_entries(sg_list: Sequence[SGE]) -> None:
    if not isinstance(sg_list, Sequence) or not all(isinstance(entry, SGE) for entry in sg_list):
        raise VerbsError(f"sg_list must be a list of SGE, not {sg_list!r}")
    for position, entry in enumerate(sg_list):
        for name, width in _SGE_WIDTHS.items():
            check_bits(f"sg_list[{position}].{name}", getattr(entry, name), width)
