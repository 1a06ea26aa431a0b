"""Prints a command's report."""

import os
import sys
from collections.abc import Iterable

from goldwire.errors import InputError


def print_lines(lines: Iterable[str]) -> None:
    """Print the report. A reader that stops early, as `head` does, leaves the status as it is."""
    try:
        for line in lines:
            print(line)
        print(end="", flush=True)
    except OSError as error:
        # Python would try to write what is still buffered once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"standard output: {error.strerror}") from error
