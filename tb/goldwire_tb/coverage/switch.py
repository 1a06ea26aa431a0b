"""Samples the switch and its telemetry from their counters."""

from goldwire.switch.pipelined import PipelinedSwitch
from goldwire_tb.coverage.collector import Collector, sample_present
from goldwire_tb.coverage.plan import SWITCH_EVENTS, TELEMETRY_EVENTS


class SwitchCoverage(Collector):
    def sample(self, model: PipelinedSwitch) -> None:
        """Call it once the RTL's counters have been found equal to the model's."""
        counts = model.counters() | model.drops()
        events = (name for name, count in counts.items() if count)
        sample_present([SWITCH_EVENTS, TELEMETRY_EVENTS], events)
