"""The example, the runner's answers to faulty programs, and that the drivers are freestanding."""

import subprocess

import pytest
from click.testing import CliRunner

from goldwire.driver import HostMemory
from goldwire.errors import InputError
from goldwire.firmware import FirmwareError, build, run
from goldwire.firmware.__main__ import main
from goldwire.hca import Hca
from tools import CHECKOUT

FIRMWARE = CHECKOUT / "firmware"
EXAMPLE_OUTPUT = """\
wrote 3000 bytes and read them back
an interrupt announced "hello"
a wrong key failed both QPs
HCA 0 recovered, with 0 flushed
HCA 1 recovered, with 1 flushed
wrote 100 bytes and read them back
"""
FAULTY = """
#include "goldwire/board.h"
#include <stdlib.h>

int main(int argc, char **argv)
{
    const struct gw_platform *hca = gw_board_hca(0);
    uint8_t byte;

    switch (argv[argc - 1][0]) {
    case 'a': abort();
    case 'm': hca->dma_read(hca->context, UINT64_MAX, &byte, 1); break;
    case 'r': hca->read32(hca->context, 2); break;
    case 'h': gw_board_dma_alloc(1, 1); break;
    case 'p': for (;;) hca->read32(hca->context, 0);
    case 's': for (;;) continue;
    }
    return !gw_board_hca(1) && !gw_board_pipeline() && !gw_board_dma_alloc(0, UINT64_MAX) ? 7 : 0;
}
"""


@pytest.mark.parametrize("options", [[], pytest.param(["--rtl"], marks=pytest.mark.rtl)], ids=str)
def test_the_example_runs_unchanged(options, tmp_path, capfd):
    capture = tmp_path / "cable.pcap"
    arguments = [str(FIRMWARE / "examples" / "rdma.c"), "--pcap", str(capture), *options]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert capfd.readouterr().out == EXAMPLE_OUTPUT
    assert capture.stat().st_size > 2 * 3000


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faulty")
    (folder / "faulty.c").write_text(FAULTY)
    return build([folder / "faulty.c"], folder / "faulty")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("abort", "died of a signal: Abort"),
        ("memory", "outside the memory of HCA 0"),
        ("register", "offset 0x2 is not a multiple of 4"),
        ("hca", "none of the board's 1 HCAs"),
    ],
)
def test_a_fault_of_the_program_is_named(faulty, fault, message):
    with pytest.raises(FirmwareError, match=message):
        run(faulty, hcas=[Hca(HostMemory())], arguments=[fault])


@pytest.mark.parametrize("loop", ["poll", "spin"])
def test_an_endless_program_is_stopped(faulty, loop):
    with pytest.raises(FirmwareError, match="has not ended"):
        run(faulty, hcas=[Hca(HostMemory())], arguments=[loop], timeout_s=0.1)


def test_absent_devices_are_null_and_the_status_is_returned(faulty):
    assert run(faulty, hcas=[Hca(HostMemory())], arguments=["-"]) == 7


def test_what_cannot_be_built_is_refused(tmp_path, monkeypatch):
    source = tmp_path / "warns.c"
    result = CliRunner().invoke(main, [str(source)])
    assert (result.exit_code, result.output) == (2, f"goldwire: {source}: no such file\n")
    source.write_text("int main(void) { int unused; return 0; }\n")
    with pytest.raises(InputError, match=r"warns\.c:1.*unused"):
        build([source], tmp_path / "out", flags=["-fsyntax-only"])
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="cannot run the C compiler"):
        build([source], tmp_path / "out")


def test_the_drivers_need_no_library_and_keep_no_state(tmp_path):
    """A freestanding compiler may itself call these four to copy or clear a structure."""
    own_headers = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow"]
    flags += ["-Os", "-ffreestanding", "-fno-stack-protector", "-fno-pie", "-nostdlib", "-nostdinc"]
    flags += [f"-isystem{own_headers}", f"-I{FIRMWARE / 'include'}"]
    subprocess.run(["cc", *flags, "-c", *FIRMWARE.glob("src/*.c")], cwd=tmp_path, check=True)
    listing = subprocess.check_output(["nm", "-AP", *tmp_path.glob("*.o")], text=True)
    symbols = [line.split()[1:3] for line in listing.splitlines()]
    exported = {name for name, kind in symbols if kind in "TR"}
    needed = {name for name, kind in symbols if kind == "U"} - exported
    assert needed <= {"memcpy", "memmove", "memset", "memcmp"}
    assert exported and all(name.startswith("gw_") for name in exported)
    assert not [name for name, kind in symbols if kind in "bBdDC"]
