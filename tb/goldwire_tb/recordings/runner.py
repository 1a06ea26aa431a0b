"""Runs a recording in each way that it allows."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from goldwire.driver import HostMemory
from goldwire.errors import GoldwireError
from goldwire.fabric import Device
from goldwire.hca import Hca
from goldwire_tb.recordings.allowances import Allowance
from goldwire_tb.recordings.alone import run_alone
from goldwire_tb.recordings.loader import load
from goldwire_tb.recordings.recording import SIDES, Kind, Mismatch, Recording, peer_of
from goldwire_tb.recordings.side import DeviceFactory
from goldwire_tb.recordings.whole import run_whole


@dataclass
class Result:
    """What became of one recording. Each failure begins with the run that it is from."""

    name: str
    frames: int = 0
    runs: list[str] = field(default_factory=list)
    allowances: set[Allowance] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)


def model_device() -> AbstractContextManager[Device]:
    return nullcontext(Hca(HostMemory()))


def check_recording(path: Path, make_device: DeviceFactory = model_device) -> Result:
    """Run the recording whose JSON file this is. A broken file raises InputError."""
    result = Result(path.stem)
    try:
        recording = load(path)
    except Mismatch as error:
        result.failures.append(f"the recording: {error}")
        return result
    result.frames = len(recording.frames)
    runs: dict[str, Callable[..., None]] = {}
    if len(recording.parties) == len(SIDES):
        runs["whole"] = partial(run_whole, recording)
    for name in recording.parties:
        runs[f"{name} as {_role(recording, name)}"] = partial(run_alone, recording, name)
    for title, run in runs.items():
        result.runs.append(title)
        try:
            run(make_device, result.allowances)
        except GoldwireError as error:
            result.failures.append(f"{title}: {error}")
    return result


def _role(recording: Recording, name: str) -> str:
    requests = bool(recording.sent_by(name, Kind.REQUEST))
    responds = bool(recording.sent_by(peer_of(name), Kind.REQUEST))
    if requests != responds:
        return "requester" if requests else "responder"
    return "both" if requests else "connection manager"
