"""Compiles Verilator's C++. Its library and headers, most of a small build, are compiled once."""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from goldwire_tb.launcher.cache import digest, exclusive_folder
from goldwire_tb.paths import cache_root
from goldwire_tb.toolchain import Verilator

_MAKEFILE = Path(__file__).with_name("simulator.mk")
# In Verilator's long functions the passes left out take a third of the time, and gain little.
_OPTIMIZED = (
    "-O1 -fno-tree-dse -fno-dse -fno-tree-pta -fno-tree-dominator-opts "
    "--param=sccvn-max-alias-queries-per-access=30"
)
_LIBRARY_OBJECTS = "verilated*.o"
_LIBRARY_HEADERS = ("verilated.h", "verilated_dpi.h", "verilated_vpi.h", "random")


def make_variables(*, optimize: bool) -> list[str]:
    return [f"OPT_FAST={_OPTIMIZED if optimize else '-O0'}", "OPT_GLOBAL=-O1"]


def compile_simulator(
    objects: Path, verilator: Verilator, variables: list[str], run: Callable[[Sequence[str]], None]
) -> Path:
    """Return the executable made of the C++ in `objects`, which is where `run` runs a command."""
    make = ["make", f"-j{len(os.sched_getaffinity(0))}", "-f", str(_MAKEFILE), *variables]
    if shutil.which("ccache"):
        make.append("OBJCACHE=ccache")
    with exclusive_folder(_library_folder(verilator, objects)) as library:
        make.append(f"LIBRARY_HEADER={_write_header(library, variables)}")
        _copy_objects(library, objects)
        run([*make, "library"])
        _copy_objects(objects, library)
    run(make)
    return objects / "Vtop"


def _library_folder(verilator: Verilator, objects: Path) -> Path:
    """Builds with the same switches share one."""
    lines = (objects / "Vtop_classes.mk").read_text().splitlines()
    switches = [line for line in lines if line.startswith(("VM_COV", "VM_TIMING", "VM_TRACE"))]
    return cache_root() / "sim" / f"runtime-{digest([verilator.identity, *switches])}"


def _write_header(library: Path, variables: list[str]) -> Path:
    header = library / f"library-{digest([*variables, *_LIBRARY_HEADERS])}.h"
    # The compiler reads the two copies if a design's flags rule out their precompiled forms.
    for path in (header, Path(f"{header}.fast"), Path(f"{header}.slow")):
        if not path.exists():
            partial = library / "partial"
            partial.write_text("".join(f"#include <{name}>\n" for name in _LIBRARY_HEADERS))
            partial.replace(path)
    return header


def _copy_objects(source: Path, target: Path) -> None:
    for compiled in source.glob(_LIBRARY_OBJECTS):
        if not (target / compiled.name).exists():
            shutil.copyfile(compiled, target / "partial").replace(target / compiled.name)
