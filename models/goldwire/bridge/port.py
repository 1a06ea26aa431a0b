"""The end of a link that leads out of the process."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from goldwire.bridge import discovery
from goldwire.bridge.cables import BridgeError, Cable
from goldwire.bridge.discovery import Station
from goldwire.driver.hca.errors import VerbsError, WaitTimeout
from goldwire.fabric import RawPort
from goldwire.verbs.address import Gid, Mac, gid_address, gid_bytes, mac_bytes
from goldwire.verbs.clock import whole_ns
from goldwire.verbs.cq import DEFAULT_TIMEOUT_NS

if TYPE_CHECKING:
    from goldwire.bridge.bridge import Bridge

_ASK_EVERY_NS = 250_000_000


class BridgePort:
    """An endpoint, from `Bridge.connect_qemu` or `Bridge.open_tap`.

    It speaks ARP and neighbour discovery for the bridge's hosts, so those frames cross no link.
    """

    def __init__(self, bridge: Bridge, cable: Cable) -> None:
        self.on_wake: Callable[[], None] | None = None
        self._bridge = bridge
        self._cable: Cable | None = cable
        self._arrived = RawPort()
        self._others: list[Station] = []
        self._heard: dict[bytes, bytes] = {}
        bridge.watch(cable, self._read)

    def answer_for(self, address: Gid, mac: Mac) -> None:
        """Answer for an untagged address that no host has, such as a tunnel's end."""
        self._others.insert(0, Station(_packed(address), mac_bytes(mac, "mac"), None))

    def resolve(self, address: Gid, *, timeout_ns: int = DEFAULT_TIMEOUT_NS) -> bytes:
        """Ask for a peer's MAC address, enter it in the hosts' `neighbours`, and return it."""
        wanted = _packed(address)
        end_ns = self._bridge.now_ns + whole_ns("timeout_ns", timeout_ns)
        askers = {own.vlan: own for own in self._stations() if len(own.address) == len(wanted)}
        if not askers:
            name = gid_address(gid_bytes(address, "address"))
            raise VerbsError(f"no host has an IPv{name.version} address from which to ask")
        if self._cable is None:
            raise BridgeError("the port is closed")
        self._heard.pop(wanted, None)
        while (left_ns := end_ns - self._bridge.now_ns) > 0:
            for own in askers.values():
                self.receive(discovery.question(own, wanted))
            if self._bridge.run_until(lambda: wanted in self._heard, min(left_ns, _ASK_EVERY_NS)):
                return self._heard[wanted]
        raise WaitTimeout(f"nobody answered for {address!r} within {timeout_ns} ns")

    def close(self) -> None:
        """Let go of the socket or device. Frames sent to the port afterwards are lost."""
        cable, self._cable = self._cable, None
        if cable:
            self._bridge.watch(cable, None)
            cable.close()

    def receive(self, frame: bytes) -> None:
        if self._cable:
            self._cable.write(frame)

    def run(self, max_frames: int | None = None) -> list[bytes]:
        return self._arrived.run(max_frames)

    def advance_to(self, now_ns: int, /) -> None:
        """The other end keeps its own time."""

    def next_deadline_ns(self) -> int | None:
        return None

    def _read(self) -> None:
        for frame in self._cable.read() if self._cable else ():
            if message := discovery.parse(frame):
                self._hear(message)
            elif self.on_wake:
                self._arrived.send(frame)
                self.on_wake()

    def _hear(self, message: discovery.Message) -> None:
        sender, stations = message.sender, self._stations()
        is_ours = any(own.address == sender.address for own in stations)
        if any(sender.address) and not is_ours:
            self._heard[sender.address] = sender.mac
            self._bridge._neighbours[sender.address] = sender.mac
        for own in stations:
            if own.address == message.wanted and own.vlan == sender.vlan:
                self.receive(discovery.answer(own, sender))
                return

    def _stations(self) -> list[Station]:
        return self._others + [
            Station(_packed(entry.gid), host.mac, entry.vlan or None)
            for host in self._bridge._hosts
            for entry in host._port.gids.values()
        ]


def _packed(address: Gid) -> bytes:
    return gid_address(gid_bytes(address, "address")).packed
