"""Progress on standard error while a long capture is read."""

import sys
from collections.abc import Iterator
from itertools import islice

from goldwire.capture import CaptureReader, Record

_FRAMES_PER_UPDATE = 20_000


def with_progress(reader: CaptureReader) -> Iterator[Record]:
    """Iterate over a capture. On a terminal, a bar appears once it proves to be long."""
    return _with_bar(reader) if sys.stderr.isatty() else iter(reader)


def _with_bar(reader: CaptureReader) -> Iterator[Record]:
    records = iter(reader)
    yield from islice(records, _FRAMES_PER_UPDATE)

    # Imported late: most captures have ended by now, and this takes longer than they do.
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(reader.name), total=None if reader.fraction_read is None else 1)
        for record in records:
            if record.number % _FRAMES_PER_UPDATE == 0:
                description = f"{escape(reader.name)}: {record.number:,} frames"
                bar.update(task, completed=reader.fraction_read, description=description)
            yield record
