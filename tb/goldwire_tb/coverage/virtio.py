"""Samples the virtio back end from the tally that its scoreboard keeps."""

from collections.abc import Mapping

from pyuvm import uvm_component

from goldwire_tb.coverage.collector import Collector, sample_present
from goldwire_tb.coverage.plan import VIRTIO_FAULTS, VIRTIO_OUTCOMES, VIRTIO_STEPS


class VirtioCoverage(Collector):
    def __init__(self, name: str, parent: uvm_component, seen: Mapping[str, int]) -> None:
        super().__init__(name, parent)
        self._seen = seen

    def extract_phase(self) -> None:
        names = (name for name, count in self._seen.items() if count)
        sample_present([VIRTIO_STEPS, VIRTIO_OUTCOMES, VIRTIO_FAULTS], names)
