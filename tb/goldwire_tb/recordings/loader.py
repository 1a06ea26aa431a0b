"""Reads a recording's JSON file and its capture."""

from pathlib import Path

from goldwire.capture import CaptureReader
from goldwire.errors import InputError
from goldwire.wire import Decoded, Malformed, decode
from goldwire_tb.recordings.document import Node
from goldwire_tb.recordings.pingpong import load_pingpong
from goldwire_tb.recordings.program import Program
from goldwire_tb.recordings.recording import SIDES, Action, Frame, Mismatch, Recording
from goldwire_tb.recordings.rping import load_rping
from goldwire_tb.recordings.scenario import load_scenario, mac_of, side_of

_COPIES = {Action.DROP: 0, Action.DUPLICATE: 2}


def find_recordings(folder: Path) -> list[Path]:
    """Return the JSON file of each recording in a folder, even if only its capture is there."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    halves = [path for path in folder.iterdir() if path.suffix in (".json", ".pcap")]
    if not halves:
        raise InputError(f"{folder}: holds no recording (a NAME.json with its NAME.pcap)")
    return sorted({path.with_suffix(".json") for path in halves})


def load(path: Path) -> Recording:
    """Raise InputError for a broken file, and Mismatch for one that contradicts itself."""
    document = Node.read(path)
    frames = _load_frames(document, path.with_suffix(".pcap"))
    endpoints = document["endpoints"]
    if "command" not in endpoints["A"]:
        return load_scenario(document, frames)
    client, server = (Program(side, endpoints[side]) for side in SIDES)
    if client.name == "rping":
        return load_rping(client, server, frames)
    if client.name.endswith("_pingpong"):
        return load_pingpong(client, server, frames)
    raise endpoints["A"]["command"].error("must run rping or one of ibv_{rc,uc,ud}_pingpong")


def _load_frames(document: Node, capture: Path) -> tuple[Frame, ...]:
    reader = CaptureReader(capture)
    captured = [record.data for record in reader]
    if reader.cut_off:
        raise InputError(f"{capture}: is cut off after frame {len(captured)}")
    if not captured:
        raise InputError(f"{capture}: holds no frames")
    entries = document["frames"].elements()
    if len(entries) != len(captured):
        raise Mismatch(f"the capture has {len(captured)} frames, and its JSON {len(entries)}")
    faults = {fault["frame"].number(): fault for fault in document["faults"].elements()}
    if strays := faults.keys() - range(1, len(entries) + 1):
        raise Mismatch(f"a fault names frame {min(strays)}, which does not exist")
    return tuple(
        _load_frame(number, entry, data, faults.get(number), document["endpoints"])
        for number, (entry, data) in enumerate(zip(entries, captured, strict=True), 1)
    )


def _load_frame(
    number: int, entry: Node, data: bytes, fault: Node | None, endpoints: Node
) -> Frame:
    sender = side_of(entry["from"])
    action = Action.DELIVER
    if fault:
        action = fault["action"].parsed(Action, f"one of {[each.value for each in Action]}")
    if entry["frame"].number() != number:
        raise Mismatch(f"frame {number} is listed as frame {entry['frame'].number()}")
    if entry["delivered"].number() != _COPIES.get(action, 1):
        raise Mismatch(f"frame {number}: `delivered` contradicts the link's action, {action.value}")
    decoded = _decode(number, entry, data)
    if decoded and decoded.route.src_mac.hex(":") != mac_of(endpoints[sender]):
        raise Mismatch(f"frame {number} is listed as {sender}'s, and has another source MAC")
    if fault and decoded:
        stated = (side_of(fault["from"]), fault["opcode"].number(), fault["psn"].number())
        if stated != (sender, decoded.packet.opcode, decoded.packet.psn):
            raise Mismatch(f"frame {number} has another sender, opcode or PSN than its fault says")
    return Frame(number, sender, data, decoded, action)


def _decode(number: int, entry: Node, data: bytes) -> Decoded | None:
    try:
        return decode(data)
    except Malformed as error:
        if "note" in entry and entry["note"].text():  # a script says that it broke this frame
            return None
        raise Mismatch(f"frame {number}: {error}") from error
