"""Recordings that a test can edit and write out again."""

import json
from dataclasses import replace
from pathlib import Path

from goldwire.capture import read_frames, write_pcap
from goldwire.wire import decode, encode
from goldwire_tb.recordings import check_recording, model_device

RECORDINGS = Path(__file__).parents[1] / "data" / "rxe"
NAMES = sorted(path.stem for path in RECORDINGS.glob("*.json"))


class Copy:
    def __init__(self, document, frames):
        self.document = document
        self.frames = frames

    @classmethod
    def of(cls, name):
        path = RECORDINGS / f"{name}.json"
        return cls(json.loads(path.read_text()), read_frames(path.with_suffix(".pcap")))

    def endpoint(self, side):
        return self.document["endpoints"][side]

    def packet(self, number):
        return decode(self.frames[number - 1]).packet

    def change(self, number, *, fix_icrc=True, **fields):
        old = self.frames[number - 1]
        route, packet, _ = decode(old)
        new = encode(route, replace(packet, **fields))
        self.frames[number - 1] = new if fix_icrc else new[:-4] + old[-4:]

    def write(self, folder, name="another"):
        write_pcap(folder / f"{name}.pcap", enumerate(self.frames))
        path = folder / f"{name}.json"
        path.write_text(json.dumps(self.document))
        return path

    def check(self, folder, make_device=model_device):
        return check_recording(self.write(folder), make_device)
