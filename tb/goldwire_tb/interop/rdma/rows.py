"""Every program, in both roles, on each network and link, against the model and the RTL."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import product
from random import Random
from typing import NamedTuple

from goldwire.capture import PcapWriter
from goldwire.fabric import Fault, Link
from goldwire.verbs import QpType
from goldwire_tb.interop.captures import judge_capture
from goldwire_tb.interop.debian import require
from goldwire_tb.interop.errors import expect
from goldwire_tb.interop.rdma import wiring
from goldwire_tb.interop.rdma.linux import IPV4, IPV6, VXLAN, soft_roce
from goldwire_tb.interop.rdma.meeting import Meeting
from goldwire_tb.interop.rdma.perftest import PERFTESTS, play_perftest
from goldwire_tb.interop.rdma.pingpong import play_pingpong
from goldwire_tb.interop.rdma.rping import play_rping
from goldwire_tb.interop.rdma.turns import TakingTurns
from goldwire_tb.interop.row import Row, Setting

_LOSS = 0.02
_NETWORKS = {"ipv4": IPV4, "ipv6": IPV6, "vxlan": VXLAN}
#: Each returns the number of bytes that it compared.
_PLAYERS: dict[str, Callable[[Meeting], int]] = {
    "rping": play_rping,
    "ibv_rc_pingpong": partial(play_pingpong, QpType.RC),
    "ibv_uc_pingpong": partial(play_pingpong, QpType.UC),
    "ibv_ud_pingpong": partial(play_pingpong, QpType.UD),
    **{program: partial(play_perftest, program) for program in PERFTESTS},
}
_UNRELIABLE = ("ibv_uc_pingpong", "ibv_ud_pingpong")


class _Case(NamedTuple):
    device: str
    program: str
    #: Ours.
    role: str
    network: str
    link: str

    @property
    def is_wanted(self) -> bool:
        if self.network == "vxlan":
            # rping alone has connection management, SEND, READ and WRITE.
            return self.program == "rping" and self.link == "clean"
        return self.link == "clean" or self.program not in _UNRELIABLE


def _run(case: _Case, setting: Setting) -> str:
    require("tshark")
    linux, network = setting.peers.get(soft_roce), _NETWORKS[case.network]
    capture = setting.folder / "wire.pcap"
    with ExitStack() as stack:
        bridge = stack.enter_context(TakingTurns())
        port = bridge.connect_qemu(linux.socket)
        host, link = wiring.join(stack, bridge, port, network, rtl=case.device == "rtl")
        # So that Linux has to ask for our address, and the port to answer.
        linux.guest.run("ip neigh flush dev eth0")
        meeting = Meeting(
            host=host,
            guest=linux.guest,
            network=network,
            gid_index=linux.gid_index(network),
            we_are_client=case.role == "client",
            is_lossy=case.link == "lossy",
            is_rtl=case.device == "rtl",
            random=Random(f"{setting.seed}/{'-'.join(case)}"),
        )
        stack.enter_context(closing(meeting))
        stack.callback(_keep_output, meeting, setting)
        bridge.watch(linux.guest, linux.guest.poll)
        # In real time, which is what Linux's timers count.
        writer = stack.enter_context(PcapWriter(capture))
        link.tap(lambda _time, _sender, frame: writer.write(frame, time.time_ns()))
        losses = _lose(link, meeting) if meeting.is_lossy else None
        # Not for UC and UD, because QEMU may discard a frame when it stops.
        if meeting.is_rtl and case.program not in _UNRELIABLE:
            bridge.qemu = linux.monitor
        compared = _PLAYERS[case.program](meeting)
    note = f"{judge_capture(capture):5} packets, {compared:7,} bytes compared"
    if losses is None:
        return note
    expect(losses.hits, "the link lost nothing, so this row shows nothing: try another seed")
    return f"{note}, {losses.hits} lost"


def _lose(link: Link, meeting: Meeting) -> Fault:
    random = Random(meeting.random.random())
    return link.drop(where=lambda _: meeting.may_lose and random.random() < _LOSS, times=None)


def _keep_output(meeting: Meeting, setting: Setting) -> None:
    if program := meeting.program:
        text = f"$ {program.command}\n{program.text}exit status: {program.status}\n"
        (setting.folder / "linux.log").write_text(text)


_AXES = (["model", "rtl"], _PLAYERS, ["client", "server"], _NETWORKS, ["clean", "lossy"])
_CASES = [_Case(*words) for words in product(*_AXES)]
ROWS = [Row("-".join(case), partial(_run, case)) for case in _CASES if case.is_wanted]
