"""Hands out a regression's runs, keeps their results and writes the reports."""

import shutil
import signal
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from goldwire.errors import InputError
from goldwire_tb.benches.bench import select
from goldwire_tb.regress.junit import junit
from goldwire_tb.regress.page import page
from goldwire_tb.regress.results import Result, ResultFile, Run
from goldwire_tb.regress.summary import Summary
from goldwire_tb.regress.worker import (
    Answer,
    Order,
    build_design,
    carry_out,
    load_benches,
    source_digest,
)

#: Runs, each with a value that is equal for those that share a build.
Plan = dict[Run, object]


def plan_runs(benches: str, tests: Sequence[str], config: str | None, seeds: list[int]) -> Plan:
    """Seed by seed, so that a regression that is cut short has still tried every test."""
    jobs = [job for test in tests or [""] for job in select(load_benches(benches), test, config)]
    return {
        Run(job.bench.name, job.config, seed): (job.bench.design, job.config)
        for seed in seeds
        for job in jobs
    }


class Regression:
    def __init__(self, plan: Plan, folder: Path, *, again: bool) -> None:
        self._plan = plan
        self._folder = folder
        self._sources = source_digest()
        self._lock = FileLock(folder / ".lock")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            self._file = ResultFile(folder / "results.jsonl")
        except Timeout:
            raise InputError(f"{folder}: another regression is using it") from None
        except OSError as error:
            raise InputError(f"{folder}: cannot hold the results: {error.strerror}") from error
        kept = () if again else self._file.results
        self._results = {result.run: result for result in kept if result.sources == self._sources}

    def carry_out(self, pool: Executor, benches: str, timeout_s: int | None) -> Summary:
        """Run what has no result yet. An interrupt ends that, and the reports are still written."""
        waiting = [run for run in self._plan if run not in self._results]
        done = len(self._plan) - len(waiting)
        console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        if done:
            console.print(f"{done:,} of {len(self._plan):,} runs have a result in {self._folder}")
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        bar = Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty())
        answers = self._answers(pool, Order(benches, self._sources, timeout_s), waiting, console)
        with suppress(KeyboardInterrupt), _terminate_as_interrupt(), bar:
            task = bar.add_task("Runs", total=len(self._plan), completed=done)
            for number, (answer, is_final) in enumerate(answers, done + 1):
                self._keep(answer, is_final=is_final)
                verdict = "passed" if answer.result.failure is None else "FAILED"
                console.print(f"[{number}/{len(self._plan)}] {verdict} {answer.result.run}")
                bar.advance(task)
        return self._report()

    def _answers(
        self, pool: Executor, order: Order, runs: list[Run], console: Console
    ) -> Iterator[tuple[Answer, bool]]:
        """Yield each run's answer, and whether it is the design's doing and not the worker's."""
        finished: SimpleQueue[tuple[list[Run], bool, Future[Answer]]] = SimpleQueue()

        def submit(concerned: list[Run], *, is_build: bool) -> None:
            future = pool.submit(build_design if is_build else carry_out, order, concerned[0])
            future.add_done_callback(lambda done: finished.put((concerned, is_build, done)))

        by_design = defaultdict(list)
        for run in runs:
            by_design[self._plan[run]].append(run)
        for sharing in by_design.values():
            console.print(f"building for {sharing[0].test} ({sharing[0].config}), unless cached")
            submit(sharing, is_build=True)

        unanswered, builds, built = len(runs), len(by_design), set()
        while unanswered:
            concerned, is_build, future = finished.get()
            answer, is_final = _answer_of(future, order, concerned[0])
            if is_build and answer.result.failure is None:
                built.update(concerned)
            else:
                unanswered -= len(concerned)
                for run in concerned:
                    yield answer._replace(result=replace(answer.result, run=run)), is_final
            builds -= is_build
            if is_build and not builds:
                for run in filter(built.__contains__, runs):
                    submit([run], is_build=False)

    def _keep(self, answer: Answer, *, is_final: bool) -> None:
        evidence = self._folder / "failures" / str(answer.result.run)
        shutil.rmtree(evidence, ignore_errors=True)
        for name, content in answer.files.items():
            evidence.mkdir(parents=True, exist_ok=True)
            (evidence / name).write_bytes(content)
        self._results[answer.result.run] = answer.result
        if is_final:
            self._file.add(answer.result)

    def _report(self) -> Summary:
        summary = Summary(list(self._plan), self._results)
        report = self._folder / "report.html"
        (self._folder / "junit.xml").write_text(junit(summary), encoding="utf-8")
        report.write_text(page(summary, self._folder / "failures"), encoding="utf-8")
        print(*summary.lines(), f"report: {report}", sep="\n")
        if summary.not_run:
            print("Interrupted. The same command goes on from here, without --again.")
        return summary


def _answer_of(future: Future[Answer], order: Order, run: Run) -> tuple[Answer, bool]:
    try:
        return future.result(), True
    except Exception as error:  # whatever a worker meets, the other runs go on
        failure = f"the worker failed: {type(error).__name__}: {error}"
        return Answer(Result(run, order.sources, failure), {}), False


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """A batch system ends a job with SIGTERM."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
