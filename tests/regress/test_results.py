"""The file that keeps a regression's results."""

import pytest

from goldwire.errors import InputError
from goldwire_tb.regress.results import Result, ResultFile, Run
from tools import CHECKOUT

VERSION_1 = (CHECKOUT / "tests/data/regress/results-v1.jsonl").read_bytes()


@pytest.fixture
def opened(tmp_path):
    def open_file(content):
        (tmp_path / "results.jsonl").write_bytes(content)
        return ResultFile(tmp_path / "results.jsonl")

    return open_file


def test_version_1_opens_whole(opened):
    passed, failed = opened(VERSION_1).results
    assert passed == Result(Run("hca_lost_frames", "small", 1), "0123456789abcdef", None, 120, 1.5)
    assert failed.run == ("hca_lost_frames", "fast", 2)
    assert failed.signature == "Mismatch: the timer of slot N is N ns overdue"


def test_a_line_that_a_kill_cut_off_is_the_only_loss(opened):
    file = opened(VERSION_1 + b'{"test": "hca_lo')
    file.add(Result(Run("new", "small", 3), "x"))
    assert [result.run.seed for result in ResultFile(file.path).results] == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"my notes", "not the results of a regression"),
        (b'{"goldwire_regression": 2}\n', "format 2 needs a later Goldwire"),
        (VERSION_1 + b"[]\n", "line 4: not a result"),
    ],
)
def test_an_unusable_file_is_named_and_left_alone(opened, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        opened(content)
    assert (tmp_path / "results.jsonl").read_bytes() == content


@pytest.mark.parametrize("value", ["7", "1,024", "0xff", "0x4d (77)", "192.0.2.1", "02:ab:ff:00"])
def test_a_signature_leaves_out_every_form_of_number(value):
    failure = f"Soak: Mismatch: ipv4.src: got {value}\n  cycle: 5"
    assert Result(Run("a", "b", 1), "", failure).signature == "Mismatch: ipv4.src: got N"
