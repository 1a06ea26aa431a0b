"""A regression's results in sum, with its failures in groups."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from goldwire.text import counted
from goldwire_tb.coverage import merge
from goldwire_tb.regress.results import Result, Run


class Summary:
    def __init__(self, runs: Sequence[Run], results: Mapping[Run, Result]) -> None:
        self.runs = runs
        self.results = {run: results[run] for run in runs if run in results}
        self.not_run = len(runs) - len(self.results)
        groups = defaultdict(list)
        for result in self.results.values():
            if result.failure is not None:
                groups[result.signature].append(result)
        #: The failures by signature, the commonest first.
        self.groups = dict(sorted(groups.items(), key=lambda group: -len(group[1])))
        self.failed = sum(map(len, groups.values()))
        self.hits = merge(result.hits for result in self.results.values())

    @property
    def totals(self) -> str:
        frames = sum(result.frames for result in self.results.values())
        parts = [f"{len(self.results) - self.failed:,} passed", f"{self.failed:,} failed"]
        if self.not_run:
            parts.append(f"{self.not_run:,} not run")
        return ", ".join([*parts, f"{counted(frames, 'frame')} compared"])

    def lines(self) -> Iterator[str]:
        for signature, failures in self.groups.items():
            yield f"{counted(len(failures), 'failure')}: {signature}"
            yield from (f"  {failure.run.command}" for failure in failures)
            yield ""
        yield self.totals
