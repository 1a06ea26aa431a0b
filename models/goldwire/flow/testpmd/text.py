"""Turns a rules file, as people type, paste and save it, into commands made of words."""

import codecs
import difflib
import ipaddress
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from goldwire.errors import InputError
from goldwire.flow.items import parse_mac

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_INVISIBLE = re.compile(r"[\ufeff\u200b\x1a]|\x1b\[[0-9;?]*[A-Za-z]")  # and a terminal's colours
_PROMPT = re.compile(r"^\s*(testpmd>\s*)+")
_TESTPMD_REPLY = re.compile(r"\s*Flow rule (#\d+ (created|destroyed)|validated)\s*$")
_COMMENT = re.compile(r"#.*|(^|\s)//.*")
_NUMBER = re.compile(r"0x[0-9a-f]+|[0-9]+", re.IGNORECASE)
_LONGEST_QUOTED = 60


class Word(NamedTuple):
    text: str
    line: int


def read_rules(path: str | os.PathLike[str]) -> str:
    try:
        text = _decode(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}: line {line}: a NUL byte: rules must be a text file")
    return text


def _decode(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32. Other encodings can differ only in comments."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    if len(data) > 1 and data[:2].count(0) == 1:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", errors="replace")
    return data.decode("utf-8", errors="replace")


def split_commands(text: str, first_words: Collection[str]) -> Iterator[list[Word]]:
    """Yield each command's words. A backslash, or a rule's missing end, continues a line."""
    command: list[Word] = []
    after_backslash = False
    for number, raw in enumerate(re.split("\r\n|\r|\n", _INVISIBLE.sub("", text)), start=1):
        if _TESTPMD_REPLY.match(raw):
            continue
        line = _COMMENT.sub("", _PROMPT.sub("", raw)).rstrip()
        words = [Word(word, number) for word in line.removesuffix("\\").split()]
        if not words:
            continue
        wraps = _is_unfinished_rule(command) and words[0].text not in first_words
        if command and not after_backslash and not wraps:
            yield command
            command = []
        command += words
        after_backslash = line.endswith("\\")
    if command:
        yield command


def _is_unfinished_rule(command: list[Word]) -> bool:
    texts = [word.text for word in command]
    is_finished = "actions" in texts and texts[-2:] in (["/", "end"], ["actions", "end"])
    return texts[:2] in (["flow", "create"], ["flow", "validate"]) and not is_finished


class Words:
    """A cursor over one command. Its errors name the file, the line and the word."""

    def __init__(self, words: list[Word], source: str, warn: Callable[[str], None]) -> None:
        self._words = words
        self._source = source
        self._warn = warn
        self._next = 0

    @property
    def first(self) -> Word:
        return self._words[0]

    @property
    def last(self) -> Word:
        """The word taken most recently."""
        return self._words[max(self._next - 1, 0)]

    def __str__(self) -> str:
        return " ".join(word.text for word in self._words)

    def _place(self, word: Word) -> str:
        return f"{self._source}: line {word.line}: at {word.text[:_LONGEST_QUOTED]!r}"

    def error(self, cause: str, word: Word | None = None) -> InputError:
        return InputError(f"{self._place(word or self.last)}: {cause}")

    def warn(self, message: str, word: Word | None = None) -> None:
        self._warn(f"{self._place(word or self.last)}: {message}")

    def peek(self) -> str | None:
        return self._words[self._next].text if self._next < len(self._words) else None

    def take(self, what: str) -> str:
        if self.peek() is None:
            raise self.error(f"the command ends here, but {what} must follow")
        self._next += 1
        return self.last.text

    def skip(self, word: str) -> bool:
        """Take the next word if it is this one."""
        is_next = self.peek() == word
        self._next += is_next
        return is_next

    def skip_rest(self) -> None:
        self._next = len(self._words)

    def choose(
        self, choices: Collection[str], what: str = "", *, lacking: Mapping[str, str] | None = None
    ) -> str:
        """Take one of these words. `lacking` has advice for others that testpmd would take."""
        listed = ", ".join(f"'{choice}'" for choice in choices)
        word = self.take(what or (listed if len(choices) == 1 else f"one of {listed}"))
        if word in choices:
            return word
        if lacking and word in lacking:
            raise self.error(f"not supported: {lacking[word]}")
        if "/" in word and word != "/":
            raise self.error("a slash needs a space on each side")
        if close := difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.75):
            raise self.error(f"expected {what or listed}; did you mean '{close[0]}'?")
        raise self.error(f"expected {what}: {listed}" if what else f"expected {listed}")

    def finish(self) -> None:
        if self.peek() is not None:
            self.take("")
            raise self.error("the command was complete before this word")

    def number(self, bits: int = 32) -> int:
        word = self.take("a number")
        if not _NUMBER.fullmatch(word) or len(word) > _LONGEST_QUOTED:
            raise self.error("expected a number, decimal or with 0x")
        is_octal = word.isdigit() and word.startswith("0")
        value = self._octal(word) if is_octal else int(word, 0)
        if value >> bits:
            raise self.error(f"the number does not fit in {bits} bits")
        return value

    def _octal(self, word: str) -> int:
        if set(word) & {"8", "9"}:
            raise self.error("a leading zero makes a number octal, as in testpmd: remove it")
        if int(word, 8) != int(word):
            self.warn(f"a leading zero makes a number octal, as in testpmd: this is {int(word, 8)}")
        return int(word, 8)

    def value(self, notation: str, bits: int) -> int:
        """Take a number, or a "mac", "ipv4" or "ipv6" address."""
        if notation == "number" or (notation == "ipv4" and _is_hex(self.peek())):
            return self.number(bits)
        what = {"mac": "a MAC address", "ipv4": "an IPv4 address", "ipv6": "an IPv6 address"}
        word = self.take(what[notation])
        try:
            if notation == "mac":
                return parse_mac(word)
            return int(
                (ipaddress.IPv4Address if notation == "ipv4" else ipaddress.IPv6Address)(word)
            )
        except ValueError:
            hint = "; write a network as 'dst spec 10.0.0.0 dst prefix 8'" if "/" in word else ""
            raise self.error(f"expected {what[notation]}{hint}") from None

    def hex_bytes(self) -> bytes:
        try:
            return bytes.fromhex(self.take("bytes in hex").lower().removeprefix("0x"))
        except ValueError:
            raise self.error("expected bytes in hex, two digits each") from None

    def arguments(
        self, formats: Mapping[str, tuple[str, int]], optional: Collection[str] = ()
    ) -> dict[str, int]:
        """Take NAME VALUE pairs in any order. `formats` gives each one's notation and width."""
        values: dict[str, int] = {}
        while True:
            missing = [name for name in formats if name not in values and name not in optional]
            if not missing and self.peek() not in formats:
                return values
            name = self.choose(formats if self.peek() in formats else missing)
            values[name] = self.value(*formats[name])


def _is_hex(word: str | None) -> bool:
    return word is not None and word.lower().startswith("0x")
