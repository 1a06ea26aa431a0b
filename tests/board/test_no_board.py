"""`goldwire board` with no board, or something else, at the far end."""

import os
import select
import tty

import pytest

from goldwire.board.framing import END, frame, unframe
from goldwire.regs.board import IDENTITY, SerialHeader
from tests.board.command import PATIENCE_S, finish, run, start


@pytest.fixture
def terminal():
    near, far = os.openpty()
    tty.setraw(far)
    with os.fdopen(near, "r+b", buffering=0) as line:
        yield line, os.ttyname(far)
    os.close(far)


def next_request(line):
    framed = b""
    while not (framed.strip(END) and framed.endswith(END)):
        assert select.select([line], [], [], PATIENCE_S)[0]
        framed += line.read(1)
    return SerialHeader.unpack(unframe(framed.strip(END)))


def greet(line):
    line.write(frame(IDENTITY.reset.to_bytes(4, "little") + bytes([next_request(line).tag, 0])))


def test_no_port_named():
    assert "--port or $GOLDWIRE_PORT" in run("info", status=2)


def test_a_missing_port(tmp_path):
    assert "ttyUSB9: no such serial port" in run("info", port=tmp_path / "ttyUSB9", status=2)


def test_a_file_that_is_no_port(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "not usable as a serial port" in run("info", port=tmp_path / "notes", status=2)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_silent_board(terminal):
    complaint = run("info", "--port", terminal[1], "--timeout", 0.1, status=2)
    assert "no answer in 0.1 s at 1,000,000 baud. Is the bitstream loaded" in complaint


def test_another_design_that_never_stops_talking(terminal):
    line, port = terminal
    process = start("info", "--port", port, "--timeout", 3)
    next_request(line)
    os.set_blocking(line.fileno(), False)
    while process.poll() is None:
        line.write(b"BIOS> \xc0")
        select.select([], [], [], 0.01)
    assert "no answer of a Goldwire board" in finish(process, 2)


def test_a_board_that_falls_silent(terminal):
    process = start("info", "--port", terminal[1], "--timeout", 3)
    greet(terminal[0])
    assert "the board has stopped answering" in finish(process, 2)


def test_a_damaged_reply(terminal):
    line, port = terminal
    process = start("info", port=port)
    greet(line)
    line.write(frame(b"data" + bytes([next_request(line).tag, 0])).replace(b"data", b"date"))
    assert "damaged or lost on the serial line" in finish(process, 2)


def test_a_board_that_is_unplugged(terminal):
    line, port = terminal
    process = start("info", port=port)
    greet(line)
    next_request(line)
    line.close()
    assert "is it unplugged?" in finish(process, 2)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["connect"], "either HOST or --listen"),
        (["generate", "192.0.2"], "Expected 4 octets"),
        (["generate", "192.0.2.1", "--rate", "nan"], "not a number"),
        (["mdio", "0", "0x10000"], "16 bits"),
    ],
)
def test_bad_arguments(arguments, complaint):
    assert complaint in run(*arguments, status=2)
