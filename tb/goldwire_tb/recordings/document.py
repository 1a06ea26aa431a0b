"""Reads a JSON file so that whatever is wrong with it is reported with its place."""

import json
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import TypeVar

from goldwire.errors import InputError

Member = TypeVar("Member", bound=Enum)
Value = TypeVar("Value")


class Node:
    """A value of the document, with the way to it."""

    def __init__(self, path: Path, place: str, value: object) -> None:
        self._path = path
        self._place = place
        self._value = value

    @classmethod
    def read(cls, path: Path) -> "Node":
        try:
            return cls(path, "", json.loads(path.read_bytes()))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: is not JSON: {error}") from error

    def error(self, cause: str) -> InputError:
        return InputError(f"{self._path}: {self._place or 'the document'} {cause}")

    def __contains__(self, key: str) -> bool:
        return self._as(dict, "an object").get(key) is not None

    def __getitem__(self, key: str) -> "Node":
        if key not in self:
            raise self.error(f'lacks "{key}"')
        place = f"{self._place}.{key}" if self._place else key
        return Node(self._path, place, self._as(dict, "an object")[key])

    def members(self) -> dict[str, object]:
        return dict(self._as(dict, "an object"))

    def elements(self) -> list["Node"]:
        values = self._as(list, "a list")
        return [Node(self._path, f"{self._place}[{at}]", each) for at, each in enumerate(values)]

    def optional_elements(self, key: str) -> list["Node"]:
        return self[key].elements() if key in self else []

    def optional_number(self, key: str) -> int:
        return self[key].number() if key in self else 0

    def number(self, bits: int = 64) -> int:
        value = self._as(int, "a whole number")
        if value >> bits:
            raise self.error(f"must fit in {bits} unsigned bits, and is {value}")
        return value

    def truth(self) -> bool:
        return self._as(bool, "true or false")

    def text(self) -> str:
        return self._as(str, "a string")

    def parsed(self, parse: Callable[[str], Value], description: str) -> Value:
        try:
            return parse(self.text())
        except (KeyError, ValueError):
            raise self.error(f"must be {description}, and is {self._value!r}") from None

    def member(self, kind: type[Member]) -> Member:
        return self.parsed(kind.__members__.__getitem__, f"one of {', '.join(kind.__members__)}")

    def _as(self, kind: type[Value], description: str) -> Value:
        if type(self._value) is not kind:
            raise self.error(f"must be {description}, and is {self._value!r:.40}")
        return self._value
