"""Sends the same frames through both, and compares what comes out."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random

from goldwire.capture import write_pcap
from goldwire.flow import Channel, Console, Emitted, Pipeline
from goldwire_tb.flow.ovs import output_difference
from goldwire_tb.flow.replay import replay
from goldwire_tb.interop.captures import judge_capture
from goldwire_tb.interop.debian import require
from goldwire_tb.interop.errors import RowFailed, expect
from goldwire_tb.interop.ovs.daemon import open_vswitch
from goldwire_tb.interop.ovs.frames import FrameWriter, number_of
from goldwire_tb.interop.ovs.network import UPLINK
from goldwire_tb.interop.ovs.rules import RuleWriter
from goldwire_tb.interop.row import Row, Setting

Frames = Sequence[tuple[int, bytes]]

_RULES, _FRAMES = 40, 400


def through_model(rules: str, frames: Frames) -> Frames:
    pipeline = Pipeline()
    Console(pipeline).run(rules)
    return _from_ports([copy for one in frames for copy in pipeline.process(*one).emitted])


def _through_rtl(rules: str, frames: Frames) -> Frames:
    emitted: list[Emitted] = []
    timed = [(0, port, frame) for port, frame in frames]
    replay(rules, "random rules", timed, lambda copy, _: emitted.append(copy), note=lambda _: None)
    return _from_ports(emitted)


def _from_ports(emitted: list[Emitted]) -> Frames:
    """Open vSwitch drops the misses that we upcall."""
    return [(copy.port, copy.data) for copy in emitted if copy.channel is Channel.PORT]


def compare(frames: Frames, ours: Frames, theirs: Frames) -> None:
    """Fail at the first frame whose copies differ."""
    copies: defaultdict[int, tuple[list[tuple[int, bytes]], ...]] = defaultdict(lambda: ([], []))
    for side, outputs in enumerate((ours, theirs)):
        for port, frame in outputs:
            expect(number_of(frame) < len(frames), f"port {port} sent a stray: {frame.hex()}")
            copies[number_of(frame)][side].append((port, frame))
    for number, (sent, expected) in sorted(copies.items()):
        if difference := output_difference(sent, expected, UPLINK):
            raise RowFailed(f"frame {number + 1}, into port {frames[number][0]}: {difference}")


def _run(through_ours: Callable[[str, Frames], Frames], rounds: int, setting: Setting) -> str:
    require("tshark")
    switch, folder = setting.peers.get(open_vswitch), setting.folder
    everything: list[tuple[int, bytes]] = []
    for at in range(rounds):
        random = Random(f"{setting.seed}/{at}")
        # Open vSwitch turns an inner CE into an outer ECT(0) as RFC 3168 did, and we copy it.
        congested = at % 3 == 2
        rules = RuleWriter(random, encapsulates=not congested).write(_RULES)
        frames = FrameWriter(random, congested=congested).write(_FRAMES)
        (folder / "last.rules").write_text(rules.testpmd)
        (folder / "last.openflow").write_text(rules.openflow)
        _save(folder / "last-in.pcap", frames)
        switch.set_flows(folder / "last.openflow")
        theirs, ours = switch.process(frames), through_ours(rules.testpmd, frames)
        _save(folder / "last-ovs.pcap", theirs)
        everything += ours
        _save(folder / "wire.pcap", everything)
        compare(frames, ours, theirs)
    expect(len(everything) > rounds * _FRAMES // 2, f"only {len(everything)} frames came out")
    judge_capture(folder / "wire.pcap")
    return f"{rounds} sets of rules, {rounds * _FRAMES:,} frames in, {len(everything):,} compared"


def _save(path: Path, frames: Frames) -> None:
    write_pcap(path, [(1000 * at, frame) for at, (_, frame) in enumerate(frames)])


ROWS = [
    Row("model-ovs", partial(_run, through_model, 15)),
    Row("rtl-ovs", partial(_run, _through_rtl, 6)),
]
