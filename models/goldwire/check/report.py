"""The two reports on a capture. Neither holds all findings in memory."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import merge
from typing import IO

from goldwire.check.checker import Checker
from goldwire.check.findings import Finding, Severity
from goldwire.text import counted

_FRAMES_LISTED = 6
#: Beyond this many groups, the findings of a rule are folded whatever they are about.
_MAX_GROUPS = 2000
#: So many findings are sorted in memory before they go to the spool.
_SORTED_RUN = 20_000


@dataclass(slots=True)
class _Group:
    first: Finding
    frames: list[int]
    count: int = 0


class TextReport:
    """A line per connection, then the findings, with those of one rule and subject folded."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], _Group] = {}
        self._counts: Counter[Severity] = Counter()

    def add(self, finding: Finding) -> None:
        self._counts[finding.severity] += 1
        key = finding.rule, finding.subject
        if key not in self._groups and len(self._groups) >= _MAX_GROUPS:
            key = finding.rule, ""
        group = self._groups.get(key) or self._groups.setdefault(key, _Group(finding, []))
        group.count += 1
        if len(group.frames) < _FRAMES_LISTED or finding.frame < group.frames[-1]:
            group.frames = sorted([*group.frames, finding.frame])[:_FRAMES_LISTED]
            if finding.frame < group.first.frame:
                group.first = finding

    def lines(self, name: str, checker: Checker) -> Iterator[str]:
        frames = counted(checker.frames, "frame")
        if checker.rdma_packets:
            yield f"{name}: {frames}, {counted(checker.rdma_packets, 'RDMA packet')}"
        else:
            yield f"{name}: no RDMA traffic in {frames} (no RoCEv2, RoCEv1 or InfiniBand packet)"
        if connections := checker.connection_lines():
            yield "\nConnections"
            yield from (f"  {line}" for line in connections)
        for severity in Severity:
            groups = [one for one in self._groups.values() if one.first.severity is severity]
            if groups:
                yield f"\n{severity.capitalize()}s"
            for group in sorted(groups, key=lambda one: one.first.frame):
                yield from _group_lines(group)
        if checker.rdma_packets:
            yield "\n" + ", ".join(counted(self._counts[kind], kind) for kind in Severity)


def _group_lines(group: _Group) -> Iterator[str]:
    first = group.first
    yield f"  frame {first.frame}  {first.rule}  {first.subject}".rstrip()
    yield f"      {first.message}"
    if group.count > 1:
        frames = ", ".join(str(frame) for frame in group.frames[1:])
        more = ", ..." if group.count > len(group.frames) else ""
        yield f"      {counted(group.count - 1, 'more frame')}: {frames}{more}"


class JsonReport:
    """Every finding, in frame order. They wait in a file, so an error prints no half report."""

    def __init__(self, spool: IO[str]) -> None:
        self._spool = spool
        self._spooled_through = 0
        self._recent: list[Finding] = []

    def add(self, finding: Finding) -> None:
        self._recent.append(finding)
        if len(self._recent) % _SORTED_RUN == 0:
            self._spool_recent()

    def lines(self, name: str, checker: Checker) -> Iterator[str]:
        yield f'{{"frames": {checker.frames}, "rdma_packets": {checker.rdma_packets}, "findings": ['
        self._spool.seek(0)
        spooled = (line.rstrip("\n") for line in self._spool)
        recent = map(_json_line, sorted(self._recent, key=_frame))
        entries = merge(spooled, recent, key=_frame_of_line)
        if previous := next(entries, None):
            for entry in entries:
                yield f"  {previous},"
                previous = entry
            yield f"  {previous}"
        yield "]}"

    def _spool_recent(self) -> None:
        """Move the findings to the spool, except those too late to go there in order."""
        self._recent.sort(key=_frame)
        late = bisect_left(self._recent, self._spooled_through, key=_frame)
        # The latest ones stay too, since findings that were held back may yet come before them.
        end = max(late, len(self._recent) - _SORTED_RUN)
        if end > late:
            self._spool.writelines(_json_line(finding) + "\n" for finding in self._recent[late:end])
            self._spooled_through = self._recent[end - 1].frame
            del self._recent[late:end]


def _frame(finding: Finding) -> int:
    return finding.frame


def _json_line(finding: Finding) -> str:
    about = f"{finding.subject}: " if finding.subject else ""
    return json.dumps(
        {
            "frame": finding.frame,
            "rule": finding.rule,
            "severity": finding.severity,
            "message": about + finding.message,
        }
    )


def _frame_of_line(line: str) -> int:
    return int(line.removeprefix('{"frame": ').partition(",")[0])
