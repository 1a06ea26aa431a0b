"""A switch on a fabric: its ports as endpoints, and the MAC of a host that it may pause."""

from collections import deque
from collections.abc import Callable
from functools import partial

from goldwire.fabric.endpoint import Endpoint
from goldwire.fabric.scheduler import Attachment, Scheduler
from goldwire.switch import Role
from goldwire.switch.config import PRIORITIES
from goldwire.switch.controls import AnySwitch
from goldwire.switch.pause import is_mac_control, pause_ns, unpack_pause


class Node:
    """Keeps a switch's time. It uses only calls that the manual describes, as RTL can offer."""

    def __init__(self, scheduler: Scheduler, switch: AnySwitch) -> None:
        self.switch = switch
        #: What each linked port leads to: a node, a host or an endpoint.
        self.peers: dict[int, object] = {}
        self._scheduler = scheduler
        self._ports: dict[int, _SwitchPort] = {}
        self._alarm_ns: int | None = None
        switch.advance_to(scheduler.now_ns)
        switch.on_wake = self._wake_port
        for port in range(switch.pipeline.settings.ports):
            switch.set_link(port, up=False)

    def free_ports(self) -> list[int]:
        ports = range(self.switch.pipeline.settings.ports)
        return [port for port in ports if port not in self.peers]

    def leads_to(self, target: object) -> bool:
        return any(peer is target for peer in self.peers.values())

    def attachment_for(self, port: int) -> Attachment:
        """Return a port's end for a new link. What the last one still carries does not arrive."""
        return Attachment(self._scheduler, _SwitchPort(self.switch, port, self._set_alarm))

    def plug(self, port: int, attachment: Attachment, peer: object, rate_gbps: float) -> None:
        endpoint = attachment.endpoint
        assert isinstance(endpoint, _SwitchPort)
        endpoint.is_plugged = True
        self._ports[port] = endpoint
        self.peers[port] = peer
        self.switch.set_link(port, up=True, rate_gbps=rate_gbps)

    def unplug(self, port: int) -> None:
        self._ports.pop(port).is_plugged = False
        self.switch.set_link(port, up=False)
        # The next cable may lead to a host, which must not get probes.
        if isinstance(self.peers.pop(port), Node) and self.switch.role(port) is Role.TRANSIT:
            self.switch.set_role(None, port=port)

    def _wake_port(self, port: int) -> None:
        endpoint = self._ports.get(port)
        if endpoint and endpoint.on_wake:
            endpoint.on_wake()
        self._set_alarm()

    def _set_alarm(self) -> None:
        time_ns = self.switch.next_deadline_ns()
        if time_ns is not None and (self._alarm_ns is None or time_ns < self._alarm_ns):
            self._alarm_ns = time_ns
            self._scheduler._schedule(max(time_ns, self._scheduler.now_ns), self._ring, time_ns)

    def _ring(self, time_ns: int) -> None:
        if time_ns == self._alarm_ns:
            self.switch.advance_to(self._scheduler.now_ns)
            self._alarm_ns = None
            self._set_alarm()


class _SwitchPort:
    def __init__(self, switch: AnySwitch, port: int, set_alarm: Callable[[], None]) -> None:
        self.on_wake: Callable[[], None] | None = None
        self.is_plugged = False
        self._switch = switch
        self._port = port
        self._set_alarm = set_alarm

    def receive(self, frame: bytes) -> None:
        if self.is_plugged:
            self._switch.receive(self._port, frame)
            self._set_alarm()

    def run(self, max_frames: int | None = None) -> list[bytes]:
        frame = self._switch.transmit(self._port) if self.is_plugged else None
        if frame is None:
            return []
        self._set_alarm()
        return [frame]

    def advance_to(self, now_ns: int, /) -> None:
        self._switch.advance_to(now_ns)

    def next_deadline_ns(self) -> int | None:
        return None


class PausableMac:
    """Stands between a host's device and a switch port, whose idea of priority it shares.

    A device has one stream of frames, so a paused one holds up those behind it.
    """

    def __init__(self, device: Endpoint, switch: AnySwitch, port: int, rate_gbps: float) -> None:
        self.on_wake: Callable[[], None] | None = None
        self._device = device
        self._priority_of = partial(switch.priority_of, port)
        self._rate_gbps = rate_gbps
        self._now_ns = 0
        self._paused_until_ns = [0] * PRIORITIES
        self._waiting: deque[bytes] = deque()

    def receive(self, frame: bytes) -> None:
        if not is_mac_control(frame):
            self._device.receive(frame)
            return
        for priority, quanta in (unpack_pause(frame) or {}).items():
            self._paused_until_ns[priority] = self._now_ns + pause_ns(quanta, self._rate_gbps)

    def run(self, max_frames: int | None = None) -> list[bytes]:
        # A device that may not send still has timers to run and completions to write.
        self._waiting += self._device.run(0 if self._waiting else 1)
        if self._waiting and self._may_leave_ns() <= self._now_ns:
            return [self._waiting.popleft()]
        return []

    def advance_to(self, now_ns: int, /) -> None:
        self._now_ns = now_ns
        self._device.advance_to(now_ns)

    def next_deadline_ns(self) -> int | None:
        deadline_ns = self._device.next_deadline_ns()
        if not self._waiting:
            return deadline_ns
        return min(self._may_leave_ns(), deadline_ns or self._may_leave_ns())

    def _may_leave_ns(self) -> int:
        return self._paused_until_ns[self._priority_of(self._waiting[0])]
