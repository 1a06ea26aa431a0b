"""Runs the cocotb tests of one module on a design, and judges the run."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cocotb_tools.config
import find_libpython

from goldwire.errors import InputError
from goldwire_tb.launcher.build import build
from goldwire_tb.launcher.cache import exclusive_folder
from goldwire_tb.launcher.context import RunContext
from goldwire_tb.launcher.design import Design
from goldwire_tb.launcher.instrumentation import Instrumentation
from goldwire_tb.launcher.results import (
    WAVES_FILE,
    Outcome,
    SimulationFailed,
    SimulationResult,
    SimulatorKilled,
    first_error,
    read_outcomes,
)
from goldwire_tb.paths import cache_root

DEFAULT_SEED = 1
_RESULTS_FILE = "results.xml"
_VERILATOR_SEEDS = 2**31 - 1
_SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def simulate(
    design: Design,
    module: str,
    *,
    tests: str | None = None,
    name: str | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    plusargs: Sequence[str] = (),
    waves: bool | None = None,
    random_start: bool = False,
    sim_limit_us: float | None = 20_000,
    wall_limit_s: float | None = 900,
    repeat_command: str | None = None,
) -> SimulationResult:
    """Run the cocotb tests in `module`, and raise SimulationFailed unless some ran and all passed.

    Args:
        tests: A regular expression that picks tests by name.
        name: Names the run's folder, which is emptied first. By default the pytest test's name.
        seed: By default the environment's SEED, or 1.
        settings: JSON values, which tests find in `RunContext.current().settings`.
        waves: Leave an FST file. By default, whether the environment has WAVES=1.
        random_start: Start every register and RAM from random values.
        sim_limit_us: The simulated time allowed to each test that sets no timeout of its own.
        wall_limit_s: The real time allowed to the whole run. For both, None means no limit.
        repeat_command: What a failure report tells the user to run.
    """
    seed = seed_from_environment() if seed is None else seed
    waves = os.environ.get("WAVES") == "1" if waves is None else waves
    instrumentation = Instrumentation.current()
    command = [str(build(design, waves=waves)), *plusargs, *instrumentation.plusargs]
    if random_start:
        command += ["+verilator+rand+reset+2", f"+verilator+seed+{seed % _VERILATOR_SEEDS + 1}"]
    name = re.sub(r"[^\w.-]+", "_", name or _pytest_test().rpartition("/")[2] or module)

    with exclusive_folder(instrumentation.runs_folder() / name) as folder:
        shutil.rmtree(folder)
        folder.mkdir()
        repeat_command = repeat_command or default_repeat_command(seed)
        context = RunContext(
            module, seed, repeat_command, folder, sim_limit_us, dict(settings or {})
        )
        log = folder / "sim.log"
        fst = folder / WAVES_FILE if waves else None
        if fst:
            command += ["--trace", "--trace-file", str(fst)]
        started = time.monotonic()
        status = _execute(command, _environment(design, context, tests), log, wall_limit_s)
        outcomes = _judge(status, folder / _RESULTS_FILE, log)
        seconds = time.monotonic() - started
        return SimulationResult(outcomes, context.frames_compared(), seconds, folder, log, fst)


def seed_from_environment() -> int:
    text = os.environ.get("SEED") or str(DEFAULT_SEED)
    if not text.isdecimal():
        raise InputError(f"SEED={text}: a seed is a whole number, 0 or more")
    return int(text)


def _pytest_test() -> str:
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]


def default_repeat_command(seed: int) -> str:
    pytest = [sys.executable, "-m", "pytest", _pytest_test()]
    return f"SEED={seed} {shlex.join(pytest if _pytest_test() else sys.orig_argv)}"


def _environment(design: Design, context: RunContext, tests: str | None) -> dict[str, str]:
    libpython = os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython()
    if libpython is None:
        raise InputError(
            f"{sys.executable} has no shared libpython, which cocotb needs: "
            "install your system's libpython3 package"
        )
    return {
        **os.environ,
        **_bytecode_cache(),
        **context.export(),
        "GPI_USERS": f"{libpython};{cocotb_tools.config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
        "PYTHONHASHSEED": "0",  # a seed repeats a run only if sets iterate in one order
        "PYTHONUNBUFFERED": "1",  # so that the log of a killed run is whole
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": design.top,
        "COCOTB_TEST_MODULES": "goldwire_tb.launcher._entry",
        "COCOTB_TEST_FILTER": tests or "",
        "COCOTB_RANDOM_SEED": str(context.seed),
        "COCOTB_RESULTS_FILE": str(context.folder / _RESULTS_FILE),
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # cocotb wants pytest only for its assertions
        # By default cocotb has pytest rewrite every module imported, scapy's among them.
        "COCOTB_REWRITE_ASSERTION_FILES": context.module.rpartition(".")[2] + ".py",
    }


def _bytecode_cache() -> dict[str, str]:
    """Where no bytecode may lie beside the sources, each run would compile them all again."""
    if not os.environ.get("PYTHONDONTWRITEBYTECODE"):
        return {}
    return {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(cache_root() / "bytecode")}


def _execute(
    command: list[str], environment: dict[str, str], log: Path, limit_s: float | None
) -> int:
    with log.open("w") as output:
        try:
            return subprocess.run(
                command,
                cwd=log.parent,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=limit_s,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            reason = f"the simulation hung: it was still running after {limit_s} s"
            raise SimulationFailed(reason, log) from None


def _judge(status: int, results_file: Path, log: Path) -> tuple[Outcome, ...]:
    outcomes = read_outcomes(results_file) if results_file.exists() else ()
    failures = [f"{test.name}: {test.failure}" for test in outcomes if test.failure]
    if status != 0:
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        reason = f"the simulator crashed ({ending}): {first_error(log)}"
        kind = SimulatorKilled if -status in _SIGNALS_FROM_OUTSIDE else SimulationFailed
        raise kind(reason, log, outcomes)
    if failures:
        raise SimulationFailed("\n".join(failures), log, outcomes)
    if not outcomes:
        cause = "none was selected" if results_file.exists() else first_error(log)
        raise SimulationFailed(f"the simulation ran no test: {cause}", log)
    return outcomes
