"""`make formal`: runs the proofs of formal/proofs.toml with SymbiYosys.

A proof counts only if its assertions hold for ever, all its covers are reached, and a fault
planted in the RTL breaks it. The last two show that it is not vacuous.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import click
from rich.console import Console
from rich.table import Table

from goldwire.errors import GoldwireError, InputError
from goldwire_tb.installer import CONDA_FORGE, ToolchainError, install
from goldwire_tb.launcher import source_list
from goldwire_tb.paths import cache_root, rtl_root
from tools.synth.yosys import read_command

FORMAL = rtl_root().parent / "formal"

_TIMEOUT_S = 900
_ENGINES = {"pdr": "abc pdr", "induction": "smtbmc yices"}
_PROGRAMS = {"yosys": "yosys", "abc": "yosys-abc", "smtbmc": "yosys-smtbmc"}
_PROGRAMS |= {"witness": "yosys-witness"}
_STATUS = re.compile(r"DONE \((\w+),")
_COMPLAINT = re.compile(r"(failed assertion .*|unreached cover .*|ERROR: .*|error: .*)")


@dataclass(frozen=True)
class Proof:
    name: str
    top: str
    fault: Sequence[str]
    parameters: Mapping[str, int | str] = field(default_factory=dict)
    method: str = "pdr"
    depth: int = 20

    def planted(self) -> tuple[Path, str]:
        """Return the file that has the fault, and its text with the fault in it."""
        file, right, wrong = self.fault
        text = (rtl_root() / file).read_text()
        if text.count(right) != 1:
            raise InputError(f"the fault of {self.name}: {file} must hold {right!r} once")
        return rtl_root() / file, text.replace(right, wrong)


class Run(NamedTuple):
    status: str  # SymbiYosys's: PASS, FAIL, UNKNOWN, TIMEOUT or ERROR
    log: Path

    def complaints(self) -> list[str]:
        return list(dict.fromkeys(_COMPLAINT.findall(self.log.read_text())))


class Verdict(NamedTuple):
    proof: Proof
    proved: Run
    covered: Run
    refuted: Run
    seconds: float

    def wrong_runs(self) -> list[Run]:
        wanted = ((self.proved, "PASS"), (self.covered, "PASS"), (self.refuted, "FAIL"))
        return [run for run, status in wanted if run.status != status]


def read_proofs() -> list[Proof]:
    tables = tomllib.loads((FORMAL / "proofs.toml").read_text())
    return [Proof(name, **table) for name, table in tables.items()]


def sources() -> list[Path]:
    return [*source_list("nic/nic.f"), *sorted(FORMAL.glob("*.sv"))]


class SymbiYosys:
    def __init__(self) -> None:
        yosys, self._prefix = install("yosys"), install("sby").prefix
        if yosys.source != CONDA_FORGE:
            raise ToolchainError(
                "the proofs need ABC, which only conda-forge's Yosys has: put micromamba, mamba "
                f"or conda on PATH, and delete {yosys.prefix}"
            )
        self._options = [f"--{role}={yosys.prefix}/bin/{name}" for role, name in _PROGRAMS.items()]

    def run(self, proof: Proof, mode: str, files: Sequence[Path], job: Path) -> Run:
        job.write_text(_job_text(proof, mode, files, job.with_suffix("") / "src"))
        programs = self._prefix / "bin"
        search_path = [str(programs), str(Path(sys.executable).parent), os.environ["PATH"]]
        environment = {"PYTHONPATH": str(self._prefix), "PATH": os.pathsep.join(search_path)}
        log = job.with_suffix(".log")
        with log.open("w") as output:
            subprocess.run(
                [sys.executable, programs / "yowasp-sby", *self._options, job.name],
                cwd=job.parent,
                env=os.environ | environment,
                stdout=output,
                stderr=output,
            )
        status = _STATUS.search(log.read_text())
        return Run(status[1] if status else "ERROR", log)


def _job_text(proof: Proof, mode: str, files: Sequence[Path], folder: Path) -> str:
    overrides = [f"-G{name}={json.dumps(value)}" for name, value in proof.parameters.items()]
    # As in simulation, a RAM then spoils a read that collides with a write.
    read = read_command(proof.top, files, ["--no-synthesis-define", *overrides], folder)
    engine = _ENGINES[proof.method if mode == "prove" else "induction"]
    options = [f"mode {mode}", f"depth {proof.depth}", f"timeout {_TIMEOUT_S}"]
    script = [read.replace("--ignore-assertions ", ""), f"prep -top {proof.top}"]
    return "\n".join(["[options]", *options, "[engines]", engine, "[script]", *script, ""])


def judge(proof: Proof, sby: SymbiYosys) -> Verdict:
    started = time.monotonic()
    folder = cache_root() / "formal" / proof.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    original, faulty_text = proof.planted()
    faulty = folder / original.name
    faulty.write_text(faulty_text)
    with_fault = [faulty if source == original else source for source in sources()]
    return Verdict(
        proof,
        proved=sby.run(proof, "prove", sources(), folder / "prove.sby"),
        covered=sby.run(proof, "cover", sources(), folder / "cover.sby"),
        refuted=sby.run(proof, "prove", with_fault, folder / "fault.sby"),
        seconds=time.monotonic() - started,
    )


def _table(verdicts: Sequence[Verdict]) -> Table:
    table = Table("Proof", "Method", "Assertions", "Covers", "Planted fault", "Time", box=None)
    for verdict in verdicts:
        words = {verdict.proved: "proved", verdict.covered: "reached", verdict.refuted: "refuted"}
        words |= {run: f"[red]NOT {words[run]}" for run in verdict.wrong_runs()}
        proof = verdict.proof
        table.add_row(proof.name, proof.method, *words.values(), f"{verdict.seconds:.0f} s")
    return table


@click.command()
@click.option("--test", default="", help="Run the proofs whose name contains this.")
def main(test: str) -> None:
    proofs = [proof for proof in read_proofs() if test in proof.name]
    if not proofs:
        names = ", ".join(proof.name for proof in read_proofs())
        raise InputError(f"no proof's name contains {test!r}: there are {names}")
    sby = SymbiYosys()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda proof: judge(proof, sby), proofs))
    failed = [verdict for verdict in verdicts if verdict.wrong_runs()]
    for verdict in failed:
        for run in verdict.wrong_runs():
            print(
                f"{verdict.proof.name}: {run.status}; see {run.log}", *run.complaints(), sep="\n  "
            )
    Console(width=100).print(_table(verdicts))
    print(f"{len(verdicts) - len(failed)} passed, {len(failed)} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    try:
        main()
    except GoldwireError as error:
        print(f"formal: {error}", file=sys.stderr)
        sys.exit(2)
