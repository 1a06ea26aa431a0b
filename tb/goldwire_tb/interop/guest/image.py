"""Builds the guest's kernel and initramfs, once for each choice of contents."""

import hashlib
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from goldwire_tb.interop import debian
from goldwire_tb.interop.errors import MissingPackage
from goldwire_tb.launcher.cache import exclusive_folder
from goldwire_tb.paths import cache_root

_HERE = Path(__file__).parent
_PROGRAMS = {
    "iproute2": ["ip", "rdma"],
    "ethtool": ["ethtool"],
    "ibverbs-utils": [f"ibv_{service}_pingpong" for service in ("rc", "uc", "ud")],
    "rdmacm-utils": ["rping"],
    "perftest": [f"ib_{verb}_bw" for verb in ("write", "read", "send", "atomic")],
}
# Soft-RoCE asks for its CRC by name, so that module is not among its dependencies.
_MODULES = ["virtio_pci", "virtio_console", "virtio_net", "crc32_generic", "rdma_rxe", "rdma_ucm"]
_MODULES += ["vxlan"]
_LIBRARIES = "usr/lib/x86_64-linux-gnu"


class Image(NamedTuple):
    kernel: Path
    initramfs: Path


def build_image(*, modules: Sequence[str] = ()) -> Image:
    """Return an image that loads these kernel modules too. A cached one needs no network."""
    sources = [(_HERE / name).read_bytes() for name in ("init.sh", "agent.c")]
    key = hashlib.sha256(repr([sources, _PROGRAMS, _MODULES, *modules]).encode()).hexdigest()
    with exclusive_folder(cache_root() / "guests" / key[:16]) as folder:
        image = Image(folder / "vmlinuz", folder / "initramfs.cpio")
        if not image.initramfs.exists():
            debian.require("gcc", "readelf")
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                _build(image, [*_MODULES, *modules], Path(scratch))
    return image


def _build(image: Image, modules: list[str], scratch: Path) -> None:
    tree, root = scratch / "packages", scratch / "root"
    kernel = debian.newest_kernel()
    print(f"building a guest from {kernel}", file=sys.stderr)
    packages = debian.with_libraries([*_PROGRAMS, "ibverbs-providers", "busybox-static"])
    debian.unpack([kernel, *packages], tree)
    for folder in ("proc", "sys", "dev", "tmp", "modules", "usr/bin"):
        (root / folder).mkdir(parents=True)
    _add_programs(tree, root)
    _add_modules(tree, root, modules)
    shutil.copy(next(tree.glob("boot/vmlinuz-*")), image.kernel)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    pack = [str(root / "bin/busybox"), "cpio", "-o", "-H", "newc", "-F", str(scratch / "archive")]
    subprocess.run(pack, cwd=root, input=names.encode(), check=True, capture_output=True)
    (scratch / "archive").rename(image.initramfs)


def _add_programs(tree: Path, root: Path) -> None:
    agent = root / "usr/bin/agent"
    subprocess.run(["gcc", "-O", "-Wall", "-o", str(agent), str(_HERE / "agent.c")], check=True)
    provider = next((tree / _LIBRARIES / "libibverbs").glob("librxe-rdmav*.so"))
    names = [name for names in _PROGRAMS.values() for name in names]
    programs = {f"usr/bin/{name}": debian.find_program(tree, name) for name in names}
    programs[f"{_LIBRARIES}/libibverbs/{provider.name}"] = provider
    libraries = debian.libraries_of(tree, [agent, *programs.values()])
    # The C library loads this one by itself when a thread is cancelled, as rping's are.
    libraries["libgcc_s.so.1"] = next(tree.rglob("libgcc_s.so.1"))
    files = {
        **programs,
        **{f"{_LIBRARIES}/{name}": path for name, path in libraries.items()},
        f"lib64/{debian.LOADER}": libraries[debian.LOADER],
        "etc/libibverbs.d/rxe.driver": tree / "etc/libibverbs.d/rxe.driver",
        "bin/busybox": debian.find_program(tree, "busybox"),
        "init": _HERE / "init.sh",
    }
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, root / name)
        (root / name).chmod(0o755)


def _add_modules(tree: Path, root: Path, wanted: list[str]) -> None:
    """Number the files so that each comes after those that it depends on."""
    paths = {_module_name(path.name): path for path in tree.rglob("*.ko*")}
    built_in = next(tree.rglob("modules.builtin")).read_text().split()
    present = {_module_name(Path(line).name) for line in built_in}

    def add(name: str) -> None:
        if name in present:
            return
        if name not in paths:
            raise MissingPackage(f"Debian's kernel has no module {name}")
        code = paths[name].read_bytes()
        if paths[name].suffix == ".xz":
            code = lzma.decompress(code)
        for names in re.findall(rb"\0depends=([\w,-]+)\0", code):
            for dependency in names.decode().split(","):
                add(_module_name(dependency))
        present.add(name)
        (root / "modules" / f"{len(present):04}-{name}.ko").write_bytes(code)

    for name in wanted:
        add(_module_name(name))


def _module_name(file_name: str) -> str:
    return file_name.split(".")[0].replace("-", "_")
