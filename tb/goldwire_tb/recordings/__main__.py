"""`make recordings`: runs every recording in a folder, and says how each went."""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import click

from goldwire.errors import GoldwireError, InputError
from goldwire_tb.recordings import (
    Allowance,
    DeviceFactory,
    Result,
    check_recording,
    find_recordings,
    model_device,
)

_FAILED, _UNUSABLE_INPUT = 1, 2


def _report(result: Result) -> None:
    verdict = "FAILED" if result.failures else "passed"
    print(f"{verdict}  {result.name}: {', '.join(result.runs) or 'not run'}", flush=True)
    for failure in result.failures:
        print(f"        {failure}", flush=True)


def _summarise(results: list[Result], unreadable: int) -> None:
    uses = Counter(allowance for result in results for allowance in result.allowances)
    if uses:
        print("\nAllowances, with the number of recordings that needed each. Soft-RoCE...")
    for allowance in (allowance for allowance in Allowance if allowance in uses):
        print(f"{uses[allowance]:4}  {allowance.name}: {allowance.value}")
    failed = sum(bool(result.failures) for result in results)
    runs = sum(len(result.runs) for result in results)
    frames = sum(result.frames for result in results)
    print(
        f"\n{len(results) - failed} passed, {failed} failed, {unreadable} unreadable"
        f" ({runs} runs over {frames} frames)"
    )


def run_folder(folder: Path, make_device: DeviceFactory) -> int:
    """Return the exit status. One broken file does not keep the others from running."""
    results, unreadable = [], 0
    for path in find_recordings(folder):
        try:
            results.append(check_recording(path, make_device))
        except InputError as error:
            print(f"recordings: {error}", file=sys.stderr)
            unreadable += 1
        else:
            _report(results[-1])
    _summarise(results, unreadable)
    if unreadable:
        return _UNUSABLE_INPUT
    return _FAILED if any(result.failures for result in results) else 0


def _rtl_device(config: str) -> DeviceFactory:
    # Here, because the model alone needs no simulator and no cocotb.
    from goldwire_tb.envs.hca import hca_design
    from goldwire_tb.launcher import build
    from goldwire_tb.rtl_device import RtlDevice

    print(f"building the HCA ({config}), unless it is cached", file=sys.stderr)
    build(hca_design(config))
    return partial(RtlDevice, config=config)


@click.command()
@click.argument("folder", type=click.Path(readable=False, path_type=Path))
@click.option("--rtl", is_flag=True, help="Use the RTL, with the scoreboard on.")
@click.option("--config", default="small", show_default=True, help="The RTL's configuration.")
def main(folder: Path, rtl: bool, config: str) -> None:
    """Rebuild each Soft-RoCE recording, and compare frames, completions and memory.

    FOLDER holds a NAME.json and a NAME.pcap for each.
    """
    try:
        sys.exit(run_folder(folder, _rtl_device(config) if rtl else model_device))
    except GoldwireError as error:
        print(f"recordings: {error}", file=sys.stderr)
        sys.exit(_UNUSABLE_INPUT)


if __name__ == "__main__":
    main()
