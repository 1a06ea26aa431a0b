"""Debian's packages, downloaded and unpacked into a folder. Nothing is installed."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from goldwire_tb.interop.errors import MissingPackage

LOADER = "ld-linux-x86-64.so.2"

# Not the cloud kernel, which lacks Soft-RoCE, nor the real-time or an unsigned one.
_KERNEL = re.compile(r"linux-image-[\d.]+(-\d+|\+(deb|bpo)[\d+]+)?-amd64")
_HARD_DEPENDENCIES = [
    f"--no-{kind}"
    for kind in ("recommends", "suggests", "conflicts", "breaks", "replaces", "enhances")
]
_PACKAGE_OF = {
    "qemu-system-x86_64": "qemu-system-x86",
    "readelf": "binutils",
    "setpriv": "util-linux",
}
_LIBRARY_FOLDERS = ["usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu"]
_PROGRAM_FOLDERS = ["usr/bin", "bin", "usr/sbin", "sbin", "usr/lib/openvswitch-switch"]


def require(*programs: str) -> None:
    """Raise MissingPackage unless all of these are on PATH."""
    if missing := [program for program in programs if not shutil.which(program)]:
        packages = " ".join(_PACKAGE_OF.get(program, program) for program in missing)
        raise MissingPackage(f"{' and '.join(missing)} not found: apt-get install {packages}")


def newest_kernel() -> str:
    names = _apt("apt-cache", "pkgnames", "linux-image-").split()
    kernels = [name for name in names if _KERNEL.fullmatch(name)]
    if not kernels:
        raise MissingPackage(
            "apt knows no Debian kernel for amd64: use Debian on x86-64, and run apt-get update"
        )
    return max(kernels, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


def with_libraries(packages: Iterable[str]) -> list[str]:
    """Return the packages, and those that hold the shared libraries that they may need."""
    wanted = list(packages)
    lines = _apt("apt-cache", "depends", "--recurse", *_HARD_DEPENDENCIES, *wanted).splitlines()
    return sorted({*wanted, *(line for line in lines if re.match("z?lib", line))})


def unpack(packages: Iterable[str], tree: Path) -> None:
    archives = tree / "archives"
    archives.mkdir(parents=True)
    _apt("apt-get", "download", "-qq", *packages, folder=archives)
    for archive in archives.iterdir():
        _apt("dpkg-deb", "--extract", str(archive), str(tree))
    shutil.rmtree(archives)


def find_program(tree: Path, name: str) -> Path:
    return _find(tree, _PROGRAM_FOLDERS, name)


def libraries_of(tree: Path, binaries: Iterable[Path]) -> dict[str, Path]:
    """Return every library in the tree that these need, directly or not, by its needed name."""
    found: dict[str, Path] = {}
    unread = [str(binary) for binary in binaries]
    while unread:
        listing = subprocess.check_output(["readelf", "--dynamic", *unread], text=True)
        names = set(re.findall(r"\(NEEDED\).*\[(.+)\]", listing)) - set(found)
        found |= {name: _find(tree, _LIBRARY_FOLDERS, name) for name in names}
        unread = [str(found[name]) for name in names]
    return found


def _find(tree: Path, folders: list[str], name: str) -> Path:
    for path in (tree / folder / name for folder in folders):
        # An absolute link would lead out of the tree, to this machine's own file.
        if path.is_file() and path.resolve().is_relative_to(tree.resolve()):
            return path
    raise MissingPackage(f"none of the downloaded packages has {name}")


def _apt(*command: str, folder: Path | None = None) -> str:
    if not shutil.which(command[0]):
        raise MissingPackage(f"{command[0]} not found: the peers come from Debian's packages")
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        errors = [line for line in result.stderr.splitlines() if not line.startswith("W:")]
        raise MissingPackage(
            f"{' '.join(command[:2])} failed; try apt-get update. {' '.join(errors[-3:])}"
        )
    return result.stdout
