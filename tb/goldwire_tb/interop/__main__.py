"""`make interop`: runs the rows, and says how each went."""

import shutil
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from goldwire.errors import GoldwireError
from goldwire_tb.interop.errors import MissingPackage
from goldwire_tb.interop.registry import ROWS
from goldwire_tb.interop.row import Peers, Row, Setting
from goldwire_tb.paths import cache_root

_FAILED, _CANNOT_RUN = 1, 2


def select_rows(rows: Sequence[Row], words: str) -> list[Row]:
    """Return the rows whose name has every one of the words, each as a part between hyphens."""
    parts = words.replace(",", " ").split()
    return [row for row in rows if all(f"-{part}-" in f"-{row.name}-" for part in parts)]


def run_rows(rows: Sequence[Row], results: Path, seed: int) -> int:
    """Return the exit status. A row that fails does not keep the others from running."""
    failed = 0
    width = max(len(row.name) for row in rows)
    with closing(Peers(results / "peers")) as peers:
        for row in rows:
            folder = results / row.name
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            started = time.monotonic()
            try:
                verdict, note = "passed", row.run(Setting(folder, seed, peers))
            except MissingPackage as error:
                print(f"interop: {error}", file=sys.stderr)
                return _CANNOT_RUN
            except Exception as error:
                failed += 1
                peers.close()
                verdict, note = "FAILED", _explain(error, row, folder, results, seed)
            seconds = time.monotonic() - started
            print(f"{verdict}  {row.name:{width}} {seconds:4.0f} s  {note}", flush=True)
    print(f"\n{len(rows) - failed} passed, {failed} failed; captures and logs are in {results}")
    return _FAILED if failed else 0


def _explain(error: Exception, row: Row, folder: Path, results: Path, seed: int) -> str:
    (folder / "failure.log").write_text(traceback.format_exc())
    if (results / "peers").exists():
        (results / "peers").rename(folder / "peers")
    reason = str(error) if isinstance(error, GoldwireError) else repr(error)
    lines = [*reason.splitlines(), f"repeat: make interop TEST={row.name} SEED={seed}"]
    return "\n        ".join([*lines, f"files:  {folder}"])


@click.command()
@click.option("--test", default="", help="Only the rows whose name has all of these words.")
@click.option("--seed", default=1, show_default=True, help="Decides data, losses and rules.")
@click.option("--list", "only_list", is_flag=True, help="Name the rows, and run none.")
def main(test: str, seed: int, only_list: bool) -> None:
    """Run the model and the RTL against Linux in QEMU, and against Open vSwitch."""
    rows = select_rows(ROWS, test)
    if not rows:
        words = sorted({word for row in ROWS for word in row.name.split("-")})
        raise click.UsageError(f"no row matches {test!r}; names are made of {', '.join(words)}")
    if only_list:
        print("\n".join(row.name for row in rows))
        return
    # As an exception, so that guests are stopped and temporary folders removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(run_rows(rows, cache_root() / "interop", seed))


if __name__ == "__main__":
    main()
