"""Reads the hits that runs leave, merges them, and holds them to the plan."""

from ast import literal_eval
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from xml.etree import ElementTree

from goldwire_tb.coverage.cross import bin_name
from goldwire_tb.coverage.plan import CROSSES

PLUSARG = "+functional_coverage"
#: In cocotb-coverage's own format.
HITS_FILE = "functional_coverage.xml"
CROSS_NODE = "cross"

#: Counts by point and bin, without zeros. JSON keeps it as it is.
Hits = dict[str, dict[str, int]]


def read_hits(folder: Path) -> Hits:
    """The hits of the run that had this folder. A run that sampled nothing has none."""
    path = folder / HITS_FILE
    if not path.exists():
        return {}
    hits: Hits = {}
    for node in ElementTree.parse(path).iter(CROSS_NODE):
        point = node.attrib["abs_name"].removeprefix("top.").removesuffix(f".{CROSS_NODE}")
        hits[point] = {
            bin_name(literal_eval(each.attrib["bin"])): int(each.attrib["hits"])
            for each in node
            if each.attrib["hits"] != "0"
        }
    return hits


def merge(runs: Iterable[Mapping[str, Mapping[str, int]]]) -> Hits:
    totals: dict[str, Counter[str]] = {}
    for run in runs:
        for point, counts in run.items():
            totals.setdefault(point, Counter()).update(counts)
    return {point: dict(counts) for point, counts in totals.items()}


def missed(hits: Hits) -> dict[str, list[str]]:
    """The planned bins that were not hit, for every point."""
    return {
        cross.name: [name for name in cross.bins if name not in hits.get(cross.name, {})]
        for cross in CROSSES
    }


def wrongly_excluded(hits: Hits) -> list[str]:
    """The bins that were hit, although the plan calls them impossible."""
    return [
        f"{cross.name}: {name} ({reason})"
        for cross in CROSSES
        for name, reason in cross.excluded.items()
        if name in hits.get(cross.name, {})
    ]
