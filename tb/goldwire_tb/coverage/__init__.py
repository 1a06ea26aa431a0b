"""Functional coverage: the plan, and the hits of runs. It needs no simulator to import.

A run that has `PLUSARG` samples what its scoreboards checked, and leaves the hits in its folder.
"""

from goldwire_tb.coverage.cross import Cross
from goldwire_tb.coverage.hits import PLUSARG, Hits, merge, missed, read_hits, wrongly_excluded
from goldwire_tb.coverage.plan import CROSSES, planned

__all__ = [
    "CROSSES",
    "PLUSARG",
    "Cross",
    "Hits",
    "merge",
    "missed",
    "planned",
    "read_hits",
    "wrongly_excluded",
]
