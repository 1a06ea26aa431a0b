"""A host with a model HCA at the far end of a simulated board's cable."""

import time
from collections.abc import Callable

from scapy.layers.l2 import ARP, Ether

from goldwire.driver import HostMemory
from goldwire.hca import Hca
from goldwire.verbs import Context
from goldwire.verbs.clock import Service
from goldwire_tb.board.simulated import SimulatedBoard

PEER_ADDRESS = "192.0.2.1"
PEER_MAC = "02:00:00:00:00:01"

_ARP_REQUEST, _ARP_REPLY = 1, 2
_POLL_S = 0.05


class ModelPeer:
    """It is the clock of its own `context`. The cable loses nothing, so its timers stand still.

    A wait's limit counts in real time. `frames` has all that passed, in both directions.
    """

    now_ns = 0

    def __init__(self, board: SimulatedBoard) -> None:
        self.services: list[Service] = []
        self.frames: list[bytes] = []
        self._board = board
        self._model = Hca(HostMemory())
        self.context = Context(self._model, self._model.memory, mac=PEER_MAC, clock=self)
        self.context.add_gid(PEER_ADDRESS)

    def run_until(self, condition: Callable[[], object], timeout_ns: int) -> bool:
        deadline = time.monotonic() + timeout_ns / 1e9
        while True:
            for service in list(self.services):
                service()
            if self._exchange_frames():
                continue
            if condition():
                return True
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_S)

    def _exchange_frames(self) -> bool:
        before = len(self.frames)
        for frame in self._model.run():
            self._send(frame)
        for sent in self._board.take():
            assert sent.is_well_formed, f"the board sent a broken frame: {sent.data.hex()}"
            self.frames.append(sent.data)
            self._model.receive(sent.data)
            self._answer_arp(Ether(sent.data))
        return len(self.frames) > before

    def _answer_arp(self, frame: Ether) -> None:
        if ARP in frame and frame[ARP].op == _ARP_REQUEST and frame[ARP].pdst == PEER_ADDRESS:
            asker = {"hwdst": frame[ARP].hwsrc, "pdst": frame[ARP].psrc}
            reply = ARP(op=_ARP_REPLY, hwsrc=PEER_MAC, psrc=PEER_ADDRESS, **asker)
            self._send(bytes(Ether(dst=frame.src, src=PEER_MAC) / reply))

    def _send(self, frame: bytes) -> None:
        self.frames.append(frame)
        self._board.send(frame)
