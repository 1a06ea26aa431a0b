"""A bench leaves the hits of what it did, and only when it is asked to."""

from dataclasses import replace

import pytest

from goldwire_tb.benches.bench import select
from goldwire_tb.benches.registry import BENCHES
from goldwire_tb.coverage import PLUSARG, read_hits, wrongly_excluded
from goldwire_tb.launcher.instrumentation import Instrumentation

pytestmark = pytest.mark.rtl


def hits_of(*plusargs):
    ((bench, config),) = select(BENCHES, "hca_lost_frames", "small")
    changed = replace(bench, name=f"sampled{len(plusargs)}", plusargs=plusargs)
    return read_hits(changed.run(config, seed=1).folder)


def test_the_recovery_of_lost_frames_shows_in_the_hits():
    hits = hits_of(PLUSARG)
    assert {"RTS / TIMEOUT", "RTR / modify to RTS"} <= set(hits["hca.state_by_event"])
    assert {"ACK / none", "NAK_SEQUENCE / none"} <= set(hits["hca.response_by_fault"])
    assert wrongly_excluded(hits) == []


def test_nothing_is_sampled_unasked(monkeypatch):
    unasked = replace(Instrumentation.current(), plusargs=())  # `make coverage` asks every run
    for name, value in unasked.environment().items():
        monkeypatch.setenv(name, value)
    assert hits_of() == {}
