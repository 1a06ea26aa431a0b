"""Builds a design once for each content of its sources, for all processes that ask."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import cocotb
import cocotb_tools.config

from goldwire.errors import InputError
from goldwire_tb.launcher.cache import digest, exclusive_folder
from goldwire_tb.launcher.compiler import compile_simulator, make_variables
from goldwire_tb.launcher.design import Design
from goldwire_tb.launcher.instrumentation import Instrumentation
from goldwire_tb.launcher.results import SimulationFailed, first_error
from goldwire_tb.paths import cache_root
from goldwire_tb.toolchain import Verilator, find_verilator

_HEADER_SUFFIXES = (".svh", ".vh", ".h")
_CONTROL_FILE = "public.vlt"
# An older executable may be about to start in another process, or be wanted after an undo.
_EXECUTABLES_KEPT = 3


def build(design: Design, *, waves: bool = False) -> Path:
    """Return the simulator executable of `design`, and compile it first if it is not cached."""
    design = Instrumentation.current().apply(design)
    flags = _cocotb_flags()
    if waves:
        flags += ["--trace-fst", "--trace-structs", *find_verilator().fst_flags()]
    return build_program(design, flags, public=["*"])


def build_program(design: Design, more_flags: Sequence[str] = (), *, public: Sequence[str]) -> Path:
    """The same for any `main`. VPI can reach those signals of the top that `public` matches."""
    verilator = find_verilator()
    flags = [*_verilator_flags(design), *more_flags]
    control = "".join(f'public_flat_rw -module "{design.top}" -var "{name}"\n' for name in public)
    variables = make_variables(optimize=design.optimize)
    recipe = [verilator.identity, cocotb.__version__, control, *flags, *variables]
    with exclusive_folder(cache_root() / "sim" / f"{design.top}-{digest(recipe)}") as folder:
        # Nothing else is public, which leaves Verilator free to optimise it.
        (folder / _CONTROL_FILE).write_text(f"`verilator_config\n{control}")
        while not (executable := folder / _executable_name(design)).exists():
            _compile(design, verilator, flags, executable)
        executable.touch()
        _remove_old_executables(folder)
    return executable


def _source_folders(design: Design) -> list[Path]:
    return sorted({source.resolve().parent for source in design.sources})


def _executable_name(design: Design) -> str:
    """A name that changes with the content of any source, or of any header beside one."""
    for source in design.sources:
        if not source.is_file():
            raise InputError(f"{source}: no such source file for {design.top}")
    neighbours = (path for folder in _source_folders(design) for path in sorted(folder.iterdir()))
    headers = [path for path in neighbours if path.suffix in _HEADER_SUFFIXES]
    files = [*design.sources, *headers]
    return "sim-" + digest(hashlib.sha256(path.read_bytes()).hexdigest() for path in files)


def _cocotb_flags() -> list[str]:
    libraries = cocotb_tools.config.libs_dir
    return [
        # -rdynamic lets Python reach the batched agents' C++ through ctypes.
        *("-LDFLAGS", f"-rdynamic -Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"),
        str(cocotb_tools.config.share_dir / "lib" / "verilator" / "verilator.cpp"),
    ]


def _verilator_flags(design: Design) -> list[str]:
    return [
        *("--cc", "--exe", "--vpi", "--prefix", "Vtop", "--top-module", design.top),
        *("--assert", "--timescale", "1ns/1ps", "--output-groups", "4"),
        "-Wno-fatal",  # warnings are the business of `make lint`
        *design.verilator_flags,
        *(f"-G{name}={_literal(value)}" for name, value in design.parameters.items()),
        *(f"-I{folder}" for folder in _source_folders(design)),
        *(str(source.resolve()) for source in design.sources),
    ]


def _literal(value: int | str) -> str:
    return f"1'b{value:d}" if isinstance(value, bool) else str(value)


def _compile(design: Design, verilator: Verilator, flags: list[str], executable: Path) -> None:
    """Leave `executable`, unless a source changed meanwhile so that its name would be wrong."""
    objects = executable.parent / "objects"
    shutil.rmtree(objects, ignore_errors=True)
    objects.mkdir()
    log = executable.parent / "build.log"
    log.write_text("")
    environment = {**os.environ, "MAKEFLAGS": "", **verilator.environment}

    def run(command: Sequence[str]) -> None:
        with log.open("a") as output:
            done = subprocess.run(
                command, cwd=objects, env=environment, stdout=output, stderr=output, check=False
            )
        if done.returncode != 0:
            raise SimulationFailed(f"{design.top} does not build: {first_error(log)}", log)

    run([str(verilator.executable), "-Mdir", ".", f"../{_CONTROL_FILE}", *flags])
    simulator = compile_simulator(objects, verilator, make_variables(optimize=design.optimize), run)
    if _executable_name(design) == executable.name:
        simulator.replace(executable)
    shutil.rmtree(objects)


def _remove_old_executables(folder: Path) -> None:
    by_age = sorted(folder.glob("sim-*"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
    for executable in by_age[_EXECUTABLES_KEPT:]:
        executable.unlink()
