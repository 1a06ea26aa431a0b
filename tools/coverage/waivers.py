"""Lines of the RTL that no simulation can run, each with its reason."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from goldwire.errors import InputError
from tools.coverage.lines import Lines

WAIVERS_FILE = Path(__file__).with_name("waivers.toml")

_KEYS = {"file", "lines", "reason"}


class Waiver(NamedTuple):
    """It names lines by their text, so that an edit elsewhere in the file cannot move it."""

    file: Path
    text: str
    reason: str


class Waived(NamedTuple):
    #: The reason for each line, by file and line.
    reasons: dict[tuple[Path, int], str]
    #: The waivers that match no line that was missed.
    stale: list[Waiver]


def load_waivers(path: Path, rtl: Path) -> list[Waiver]:
    try:
        entries = tomllib.loads(path.read_text()).get("waiver", [])
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    waivers = []
    for number, entry in enumerate(entries, start=1):
        if set(entry) != _KEYS or not isinstance(entry["lines"], list):
            raise InputError(f"{path}, waiver {number}: it takes a file, a list of lines, a reason")
        texts = [entry["file"], entry["reason"], *entry["lines"]]
        if not (entry["lines"] and all(isinstance(text, str) and text.strip() for text in texts)):
            raise InputError(f"{path}, waiver {number}: its file, lines and reason must have text")
        file = rtl / entry["file"]
        if not file.is_file():
            raise InputError(f"{path}, waiver {number}: there is no {file}")
        waivers += [Waiver(file, text, entry["reason"]) for text in entry["lines"]]
    return waivers


def matching_lines(waiver: Waiver) -> list[int]:
    """The lines that have the waiver's words, and no others."""
    source = enumerate(waiver.file.read_text().splitlines(), start=1)
    return [number for number, line in source if line.split() == waiver.text.split()]


def apply_waivers(waivers: Iterable[Waiver], lines: Lines) -> Waived:
    waived = Waived({}, [])
    for waiver in waivers:
        has_run = lines.get(waiver.file, {})
        missed = [line for line in matching_lines(waiver) if has_run.get(line) is False]
        waived.reasons.update({(waiver.file, line): waiver.reason for line in missed})
        if not missed:
            waived.stale.append(waiver)
    return waived
