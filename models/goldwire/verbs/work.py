"""Work requests and their completions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from goldwire.regs.hca import WcOpcode, WcStatus, WrOpcode
from goldwire.verbs.address import AHAttr
from goldwire.verbs.flags import SendFlags, WcFlags

if TYPE_CHECKING:
    from goldwire.verbs.keys import MR


class SGE(NamedTuple):
    """`ibv_sge`. The device checks it, not the driver."""

    addr: int
    length: int
    lkey: int


class BindInfo(NamedTuple):
    """`ibv_mw_bind_info`: the range and rights that a window gets."""

    mr: MR
    addr: int
    length: int
    access: int


@dataclass(slots=True, kw_only=True)
class SendWR:
    """`ibv_send_wr`, flattened. Fields that the opcode does not use are ignored.

    `imm_data` is a number, sent big-endian. For BIND_MW, `rkey` is the window's new key.
    """

    opcode: WrOpcode = WrOpcode.SEND
    wr_id: int = 0
    sg_list: Sequence[SGE] = ()
    send_flags: int = SendFlags.SIGNALED
    inline_data: bytes | None = None
    remote_addr: int = 0
    rkey: int = 0
    imm_data: int = 0
    invalidate_rkey: int = 0
    compare_add: int = 0
    swap: int = 0
    ah: AHAttr | None = None
    remote_qpn: int = 0
    remote_qkey: int = 0
    bind_info: BindInfo | None = None


@dataclass(slots=True, kw_only=True)
class RecvWR:
    """`ibv_recv_wr`."""

    wr_id: int = 0
    sg_list: Sequence[SGE] = ()


@dataclass(slots=True)
class WC:
    """`ibv_wc`. In error only `wr_id`, `status` and `qp_num` mean anything, and `opcode` is None.

    The fields from `src_qp` on describe a UD receive. Only InfiniBand has a `slid`.
    """

    wr_id: int
    status: WcStatus
    qp_num: int
    opcode: WcOpcode | None = None
    byte_len: int = 0
    wc_flags: WcFlags = WcFlags.NONE
    imm_data: int | None = None
    invalidated_rkey: int | None = None
    src_qp: int = 0
    pkey_index: int = 0
    sl: int = 0
    gid_index: int = 0
    smac: bytes | None = None
    slid: int = 0
