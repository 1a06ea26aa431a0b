"""Every planned coverage point. Those of the HCA have a module of their own."""

from goldwire.flow import DropReason, TunnelType
from goldwire.regs.virtio import FrameOutcome, VnicFault
from goldwire.switch.counters import Count, Drop
from goldwire.virtio.lockstep import Kind
from goldwire_tb.coverage.cross import Cross
from goldwire_tb.coverage.hca_plan import HCA_CROSSES

PLAIN = "plain"

_TUNNELS = [kind.value for kind in TunnelType]
_ACTIONS = [
    *("Output", "Drop", "Upcall", "Queue", "Rss", "Jump", "Count", "Age", "Mark", "SetMeta"),
    *("SetField", "DecTtl", "PushVlan", "PopVlan", "Sample", "Meter", "Decap"),
    *(f"Encap {tunnel}" for tunnel in _TUNNELS),
]
_TELEMETRY_DROPS = [Drop.MALFORMED_TELEMETRY, Drop.PROBE_UPCALL, Drop.NO_COLLECTOR]
_TELEMETRY = [Count.SAMPLES, Count.SAMPLES_SKIPPED, Count.REPORTS, *_TELEMETRY_DROPS]


def _why_no_action(action: str, tunnel: str) -> str | None:
    if (action, tunnel) == ("Decap", PLAIN):
        return "a frame without a tunnel is dropped instead, as not_tunnel"
    return None


def _why_no_drop(reason: str) -> str | None:
    if reason == "upcall_overflow":
        return "the model has no upcall queue, so shedding is off under the scoreboard"
    return None


ACTION_BY_TUNNEL = Cross(
    "flow.action_by_tunnel", {"action": _ACTIONS, "tunnel": [PLAIN, *_TUNNELS]}, _why_no_action
)
FLOW_DROPS = Cross("flow.drops", {"reason": [each.value for each in DropReason]}, _why_no_drop)
SWITCH_EVENTS = Cross(
    "switch.events",
    {"event": [each.value for each in (*Count, *Drop) if each not in _TELEMETRY]},
    _why_no_drop,
)
TELEMETRY_EVENTS = Cross("telemetry.events", {"event": [each.value for each in _TELEMETRY]})
VIRTIO_STEPS = Cross("virtio.steps", {"step": [each.name for each in Kind]})
VIRTIO_OUTCOMES = Cross("virtio.outcomes", {"outcome": [each.name for each in FrameOutcome]})
VIRTIO_FAULTS = Cross("virtio.faults", {"fault": [each.name for each in VnicFault if each]})

CROSSES = [
    *HCA_CROSSES,
    ACTION_BY_TUNNEL,
    FLOW_DROPS,
    SWITCH_EVENTS,
    TELEMETRY_EVENTS,
    VIRTIO_STEPS,
    VIRTIO_OUTCOMES,
    VIRTIO_FAULTS,
]


def planned() -> dict[str, list[str]]:
    """The bins that must be hit, by the name of their point."""
    return {cross.name: cross.bins for cross in CROSSES}
