import runpy
import sys
from pathlib import Path

from goldwire.capture import read_frames

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return capsys.readouterr().out


def test_rdma_write(monkeypatch, capsys):
    assert run("rdma_write.py", monkeypatch, capsys) == "SUCCESS b'hello'\n"


def test_lossy_link(monkeypatch, capsys, tmp_path):
    output = run("lossy_link.py", monkeypatch, capsys, tmp_path / "lossy.pcap")
    assert output.startswith("in order: True, intact: True\n")
    assert "packet_seq_err" in output
    assert len(read_frames(tmp_path / "lossy.pcap")) > 80


def test_connection_manager(monkeypatch, capsys):
    assert run("connection_manager.py", monkeypatch, capsys).splitlines() == [
        "server: CONNECT_REQUEST from 192.0.2.1",
        "client: ESTABLISHED",
        "server: ESTABLISHED",
        "the counter went from 40 to 42",
        "server: DISCONNECTED",
        "client: DISCONNECTED",
    ]
