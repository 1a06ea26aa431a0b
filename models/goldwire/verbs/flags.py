"""The verbs constants that are sets of bits, or that only the host knows."""

from enum import IntEnum, IntFlag

from goldwire.regs import hca as abi


class Access(IntFlag):
    """`ibv_access_flags`."""

    NONE = 0
    LOCAL_WRITE = abi.Access.LOCAL_WRITE
    REMOTE_WRITE = abi.Access.REMOTE_WRITE
    REMOTE_READ = abi.Access.REMOTE_READ
    REMOTE_ATOMIC = abi.Access.REMOTE_ATOMIC
    MW_BIND = abi.Access.MW_BIND


class SendFlags(IntFlag):
    """`ibv_send_flags`."""

    NONE = 0
    FENCE = 1
    SIGNALED = 2
    SOLICITED = 4
    INLINE = 8


class WcFlags(IntFlag):
    """`ibv_wc_flags`."""

    NONE = 0
    GRH = 1
    WITH_IMM = 2
    WITH_INV = 8


class PortState(IntEnum):
    """`ibv_port_state`."""

    DOWN = 1
    INIT = 2
    ARMED = 3
    ACTIVE = 4


class MigState(IntEnum):
    """`ibv_mig_state`."""

    MIGRATED = 0
    REARM = 1
    ARMED = 2


REMOTE_ACCESS = Access.REMOTE_WRITE | Access.REMOTE_READ | Access.REMOTE_ATOMIC
ALL_ACCESS = REMOTE_ACCESS | Access.LOCAL_WRITE | Access.MW_BIND
