"""How `make bitstream` judges nextpnr's report, and that the boards hold what the manual says."""

import json
import re

import pytest

from goldwire.errors import InputError
from goldwire_tb.board.sources import PINS_FILE, board_folder, board_names
from goldwire_tb.launcher.design import configuration
from tools.boards import BoardDesign
from tools.designs import elaborate, ports
from tools.synth import bitstream


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Builds with stand-ins for the programs, whose real run takes minutes."""

    def with_report(clocks, luts=100):
        report = {
            "utilization": {"TRELLIS_COMB": {"used": luts, "available": 1000}},
            "fmax": {net: {"achieved": got, "constraint": wanted} for net, got, wanted in clocks},
        }

        def run_program(package, program, arguments, folder):
            (folder / (arguments[-1] if program == "ecppack" else "report.json")).write_text(
                json.dumps(report)
            )

        monkeypatch.setattr(bitstream, "synthesize", lambda *_: None)
        monkeypatch.setattr(bitstream, "spread", lambda *_: None)
        monkeypatch.setattr(bitstream, "run_program", run_program)
        outcome = bitstream.build_bitstream(BoardDesign.of("ecpix5", "bare"), 1, tmp_path)
        return "\n".join(outcome.lines()), list(tmp_path.glob("*.bit"))

    return with_report


@pytest.mark.parametrize(
    ("clocks", "luts", "verdict"),
    [
        (
            [("core", 60, 50), ("mac", 124.9, 125)],
            100,
            "mac: 124.90 MHz, constraint 125.00: MISSED",
        ),
        ([("core", 60, 50), ("stray", 300, 12)], 100, "NO CONSTRAINT of 50 MHz or more"),
        ([("core", 60, 50)], 1001, "1,001 of 1,000 DOES NOT FIT"),
        ([], 100, "No bitstream"),
    ],
)
def test_a_failed_build_leaves_no_bitstream_not_even_an_older_one(build, clocks, luts, verdict):
    text, files = build([("$glbnet$core", 50, 50)])
    assert "core: 50.00 MHz, constraint 50.00: met" in text
    assert [path.name for path in files] == ["ecpix5-bare.bit"]
    text, files = build(clocks, luts)
    assert verdict in text
    assert files == []


def test_the_part_comes_from_the_pins_file(tmp_path):
    pins = tmp_path / PINS_FILE
    pins.write_text("# Part: LFE5U-45F-6BG381C\n")
    assert bitstream.device_flags(pins) == ["--45k", "--speed", "6", "--package", "CABGA381"]
    pins.write_text("# Part: XC7A35T\n")
    with pytest.raises(InputError, match="no line names an ECP5"):
        bitstream.device_flags(pins)


@pytest.mark.parametrize("board", board_names())
def test_a_board_is_a_top_and_a_site_for_each_of_its_pins(board):
    folder = board_folder(board)
    assert {path.name for path in folder.iterdir()} == {f"gw_{board}.sv", PINS_FILE}
    sites = dict(re.findall(r'LOCATE COMP "(.+)" SITE "(.+)";', (folder / PINS_FILE).read_text()))
    assert set(sites) == {
        port.name if port.width == 1 else f"{port.name}[{bit}]"
        for port in ports(BoardDesign.of(board, "bare"))
        for bit in range(port.width)
    }
    assert len(set(sites.values())) == len(sites)


@pytest.mark.parametrize("core", ["hca", "flow", "nic"])
def test_a_boards_core_is_the_small_configuration(core):
    _driver, compilation = elaborate(BoardDesign.of("ecpix5", core))
    instance = compilation.getRoot().lookupName(f"gw_ecpix5.u_board.u_core.u_{core}")
    found = {parameter.name: int(parameter.value.value) for parameter in instance.body.parameters}
    assert configuration(f"gw_{core}", "small").items() <= found.items()
