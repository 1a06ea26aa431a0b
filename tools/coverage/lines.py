"""Decides which lines of the RTL count, and which of them ran."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from tools.coverage.points import Point
from tools.coverage.syntax import competing_returns, statement_lines

#: Whether each line that counts has run, by file and line.
Lines = dict[Path, dict[int, bool]]

_BRANCHES = ("if", "elsif", "else", "case")


def judge_lines(files: Iterable[Path], points: Mapping[Point, int]) -> Lines:
    by_file: defaultdict[Path, dict[Point, int]] = defaultdict(dict)
    for point, count in points.items():
        if not point.is_toggle:
            by_file[point.file][point] = count
    return {path: _judge_file(path, by_file[path]) for path in files}


def _judge_file(path: Path, points: Mapping[Point, int]) -> dict[int, bool]:
    """A line has run if all its points have. A statement that no run compiled has not."""
    ran = {point for point, count in points.items() if count}
    for span in competing_returns(path):
        # Of the branch that a `return` ends and the probe inside it, only the probe is counted.
        ways = {point for point in points if point.what in _BRANCHES and span.line in point.lines}
        if ways & ran:
            ran |= ways
    lines: dict[int, bool] = {}
    for point in points:
        for line in point.lines or [point.line]:
            lines[line] = lines.get(line, True) and point in ran
    return dict.fromkeys(statement_lines(path), False) | lines
