"""Merges what the runs left into figures, and writes the files that show the holes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from coverage import Coverage

from goldwire_tb.coverage import CROSSES, merge, missed, read_hits, wrongly_excluded
from tools.coverage.figures import Figure
from tools.coverage.jobs import ROOT
from tools.coverage.lines import Lines, judge_lines
from tools.coverage.points import DATA_FILE, Point, read_points
from tools.coverage.probes import ADDED_VARIABLE
from tools.coverage.store import SETTINGS_FILE
from tools.coverage.waivers import Waived, Waiver, apply_waivers

_BINS_PERCENT, _LINES_PERCENT, _BRANCHES_PERCENT = 100, 95, 95


class Measurement:
    """Each `add_` method appends to `figures` and `errors`, and leaves files in the folder."""

    def __init__(self, folder: Path) -> None:
        self.figures: list[Figure] = []
        self.errors: list[str] = []
        self._folder = folder

    def add_functional(self, simulations: Sequence[Path]) -> None:
        hits = merge(map(read_hits, simulations))
        holes = missed(hits)
        for cross in CROSSES:
            flags = (name not in holes[cross.name] for name in cross.bins)
            self.figures.append(Figure.of(cross.name, flags, _BINS_PERCENT))
        self.errors += [f"an excluded bin was hit: {each}" for each in wrongly_excluded(hits)]
        report = {
            cross.name: {
                "missed": holes[cross.name],
                "hits": hits.get(cross.name, {}),
                "excluded": cross.excluded,
            }
            for cross in CROSSES
        }
        (self._folder / "functional.json").write_text(json.dumps(report, indent=2))

    def add_rtl(
        self, simulations: Sequence[Path], sources: Mapping[str, Path], waivers: Sequence[Waiver]
    ) -> None:
        points = read_points((folder / DATA_FILE for folder in simulations), sources)
        lines = judge_lines(sorted(set(sources.values())), points)
        waived = apply_waivers(waivers, lines)
        has_run = {(path, line): ran for path in lines for line, ran in lines[path].items()}
        unwaived = (ran for place, ran in has_run.items() if place not in waived.reasons)
        toggles = {
            point: count
            for point, count in points.items()
            if point.is_toggle and not point.what.startswith(ADDED_VARIABLE)
        }
        self.figures += [
            Figure.of("RTL lines", has_run.values()),
            Figure.of("RTL lines, less those waived", unwaived, _LINES_PERCENT),
            Figure.of("RTL toggles", toggles.values()),
        ]
        self.errors += [
            f"a waiver matches no missed line of {waiver.file.name}: {waiver.text}"
            for waiver in waived.stale
        ]
        (self._folder / "lines.txt").write_text("".join(_missed_lines(lines, waived)))
        (self._folder / "toggles.txt").write_text("".join(_still_signals(toggles)))

    def add_model(self, data_files: Sequence[Path]) -> None:
        merged = Coverage(
            data_file=self._folder / "model.coverage", data_suffix=False, config_file=SETTINGS_FILE
        )
        merged.combine([str(path) for path in data_files], keep=True)
        # Naming every file keeps in the total those that no run imported.
        files = sorted(str(path) for path in (ROOT / "models").rglob("*.py"))
        report = self._folder / "model.json"
        merged.json_report(files, outfile=str(report))
        with (self._folder / "model.txt").open("w") as text:
            merged.report(files, file=text, show_missing=True, skip_covered=True)
        totals = json.loads(report.read_text())["totals"]
        branches = totals["covered_branches"], totals["num_branches"]
        self.figures += [
            Figure("Model statements", totals["covered_lines"], totals["num_statements"]),
            Figure("Model branches", *branches, _BRANCHES_PERCENT),
        ]


def _missed_lines(lines: Lines, waived: Waived) -> Iterator[str]:
    for path, has_run in lines.items():
        source = path.read_text().splitlines()
        for line in sorted(line for line, ran in has_run.items() if not ran):
            reason = waived.reasons.get((path, line))
            note = f"  [waived: {reason}]" if reason else ""
            yield f"{path.relative_to(ROOT)}:{line}: {source[line - 1].strip()}{note}\n"


def _still_signals(toggles: Mapping[Point, int]) -> Iterator[str]:
    still = sorted(point for point, count in toggles.items() if not count)
    return (f"{point.file.relative_to(ROOT)}:{point.line}: {point.what}\n" for point in still)
