"""A switch's settings as the entries of its tables."""

from goldwire.regs.switch import DscpRow, LinkSettings, QueueSettings, RoleSettings, TelemetryRole
from goldwire.switch import Classifier, QueueConfig
from goldwire.switch.controls import Duty
from goldwire.switch.marking import fixed_point_pmax

DSCP_ROWS = 8

_DSCPS_PER_ROW = 8
_PRIORITY_BITS = 3
_MOST_BYTES = (1 << 24) - 1
_LEAST_GBPS, _MOST_GBPS = 0.04, 2000
_BYTE_TIME_UNITS_PER_NS = 1 << 32
_BYTE_RATE_NS = 1 << 16


def queue_record(config: QueueConfig) -> bytes:
    # No buffer is larger than a size field, so a limit beyond that is as good as none.
    record = QueueSettings(limit_bytes=min(config.limit_bytes, _MOST_BYTES))
    if ecn := config.ecn:
        if ecn.kmax_bytes > _MOST_BYTES:
            raise ValueError(f"the RTL takes a kmax_bytes up to {_MOST_BYTES}: {ecn.kmax_bytes}")
        record = record._replace(
            ecn=1, kmin_bytes=ecn.kmin_bytes, kmax_bytes=ecn.kmax_bytes, pmax=fixed_point_pmax(ecn)
        )
    if pfc := config.pfc:
        record = record._replace(
            pfc=1,
            xoff_bytes=pfc.xoff_bytes,
            xon_bytes=pfc.xon_bytes,
            ceiling_bytes=lossless_bytes(config),
            pause_quanta=pfc.pause_quanta,
            watchdog_ns=pfc.watchdog_ns or 0,
            restore_ns=pfc.restore_ns,
        )
    return record.pack()


def lossless_bytes(config: QueueConfig) -> int:
    """Return the most that one port and priority may have in the switch without a limit's say."""
    return config.pfc.xoff_bytes + config.pfc.headroom_bytes if config.pfc else 0


def link_record(rate_gbps: float, classifier: Classifier, stalls_sender: bool) -> bytes:
    if not _LEAST_GBPS <= rate_gbps <= _MOST_GBPS:
        limits = f"from {_LEAST_GBPS} to {_MOST_GBPS}"
        raise ValueError(f"the RTL takes a rate_gbps {limits}, not {rate_gbps}")
    return LinkSettings(
        byte_time=int(8 * _BYTE_TIME_UNITS_PER_NS / rate_gbps),
        byte_rate=round(rate_gbps * _BYTE_RATE_NS / 8),
        trusts_pcp=classifier.trust == "pcp",
        stalls_sender=stalls_sender,
    ).pack()


def dscp_record(classifier: Classifier, row: int) -> bytes:
    priorities = classifier.dscp_priorities[row * _DSCPS_PER_ROW :][:_DSCPS_PER_ROW]
    packed = sum(priority << _PRIORITY_BITS * place for place, priority in enumerate(priorities))
    return DscpRow(priorities=packed).pack()


def role_record(duty: Duty | None, mark: int = 0) -> bytes:
    if duty is None:
        return RoleSettings(ratio=1).pack()
    role = TelemetryRole[duty.role.name]
    return RoleSettings(mark=mark, ratio=duty.ratio, role=role, is_inline=duty.inline).pack()
