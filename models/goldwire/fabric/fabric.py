"""Hosts, switches and links that share one virtual time."""

import os
from collections.abc import Mapping
from functools import partial
from ipaddress import ip_address
from math import inf
from typing import NamedTuple, Self, TypeVar

from goldwire.driver import HostMemory
from goldwire.fabric.endpoint import Device, Endpoint
from goldwire.fabric.faults import Chances
from goldwire.fabric.link import Link
from goldwire.fabric.nodes import PausableMac
from goldwire.fabric.scheduler import Attachment, Scheduler
from goldwire.fabric.topology import Collector, Socket, Topology
from goldwire.hca import Hca
from goldwire.switch import Domain
from goldwire.switch.config import check_integer, check_type
from goldwire.switch.controls import AnySwitch
from goldwire.switch.port import DEFAULT_RATE_GBPS
from goldwire.verbs import Context, Feature, GidType
from goldwire.verbs.address import Gid, Mac, Neighbours, mac_bytes
from goldwire.verbs.clock import whole_ns

_MAC_PREFIX = b"\x02\x00"  # locally administered
_COLLECTOR_MAC = bytes.fromhex("020200000001")
_DEFAULT_DOMAIN = Domain()

SomeSwitch = TypeVar("SomeSwitch", bound=AnySwitch)


class Host(Context):
    """A verbs context on a fabric. All hosts of a fabric know each other's MAC addresses."""

    def __init__(self, device: Device, mac: Mac, clock: Scheduler) -> None:
        super().__init__(device, device.memory, mac=mac, clock=clock)
        self.device = device


End = Host | Endpoint | AnySwitch | tuple[AnySwitch, int]


class _Plug(NamedTuple):
    """One end of a link that is being made."""

    #: What taps and faults call it.
    sender: object
    attachment: Attachment
    socket: Socket | None


class Fabric(Scheduler):
    """Time passes only in `run` and `run_until`, and in the waits of its hosts.

    As a context manager it closes its links, and so their captures.
    """

    def __init__(self) -> None:
        super().__init__()
        self._attachments: dict[int, Attachment] = {}
        self._neighbours = Neighbours()
        self._hosts: list[Host] = []
        self._topology = Topology(self)
        self._macs: dict[bytes, object] = {}
        self._collector: Collector | None = None
        self._links: list[Link] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_host(
        self,
        address: Gid | None = None,
        *,
        mac: Mac | None = None,
        vlan: int | None = None,
        gid_type: GidType | None = None,
        device: Device | None = None,
    ) -> Host:
        """Open a device, by default a new model, with `address` as its first GID."""
        if device is None:
            device = Hca(HostMemory())
        if id(device) in self._attachments:
            raise ValueError("device is already on this fabric")
        self._check_available(device)
        if mac is None:
            mac = _MAC_PREFIX + (len(self._hosts) + 1).to_bytes(4, "big")
        host = Host(device, mac, self)
        host._port.neighbours = self._neighbours
        if address is not None:
            host.add_gid(address, gid_type=gid_type, vlan=vlan)
        self._hosts.append(host)
        self._attach(device)
        return host

    def add_switch(self, switch: SomeSwitch) -> SomeSwitch:
        """Put a switch on the fabric's time, and return it. Its ports are down until linked."""
        self._topology.add(switch)
        return switch

    def link(
        self,
        first: End,
        second: End,
        *,
        delay_ns: int = 1000,
        jitter_ns: int = 0,
        rate_gbps: float | None = None,
        loss: float = 0,
        duplication: float = 0,
        reordering: float = 0,
        corruption: float = 0,
        seed: int = 0,
        pcap: str | os.PathLike[str] | None = None,
    ) -> Link:
        """Join two ends, or loop one back to itself. Without a rate, sending takes no time.

        A switch stands for its lowest free port, and a link to one has 100 Gb/s by default.
        """
        delay_ns = whole_ns("delay_ns", delay_ns, least=1)
        jitter_ns = whole_ns("jitter_ns", jitter_ns)
        if rate_gbps is not None and not rate_gbps > 0:
            raise ValueError(f"rate_gbps must be positive, not {rate_gbps}")
        chances = Chances(
            loss=loss, duplication=duplication, reordering=reordering, corruption=corruption
        )
        native = _is_native(first) or _is_native(second)
        near = self._plug_for(first)
        is_loopback = isinstance(first, tuple) and first == second
        far = near if is_loopback else self._plug_for(second, besides=near.socket)
        if near.attachment.transmitter or far.attachment.transmitter:
            raise ValueError("an end already has a link: close that one first")
        if near.socket or far.socket:
            if native:
                raise ValueError("a switch is for Ethernet, and this host's port is InfiniBand")
            if rate_gbps == inf:
                raise ValueError("rate_gbps of a link to a switch must be finite")
            rate_gbps = rate_gbps or DEFAULT_RATE_GBPS
        link = Link(
            self,
            [(plug.sender, plug.attachment) for plug in (near, far)],
            delay_ns=delay_ns,
            jitter_ns=jitter_ns,
            rate_gbps=rate_gbps,
            chances=chances,
            seed=seed,
            pcap=pcap,
            native=native,
        )
        if rate_gbps:
            _connect_switch(link, near, far, rate_gbps)
            if not is_loopback:
                _connect_switch(link, far, near, rate_gbps)
        self._links.append(link)
        return link

    def route(self, *, macs: Mapping[Mac, Host | Endpoint | AnySwitch] | None = None) -> None:
        """Give each switch the shortest paths to every host, and to these further addresses.

        Call it again when links have changed. The addresses of earlier calls are kept.
        """
        added = {
            mac_bytes(mac, "a key of macs"): self._target(to) for mac, to in (macs or {}).items()
        }
        self._route(self._macs | added, self._collector)

    def monitor(
        self,
        collector: Host | Endpoint,
        address: str,
        *,
        domain: Domain = _DEFAULT_DOMAIN,
        dscp: int = 0,
    ) -> None:
        """Make the switches one telemetry domain that reports to this end, and `route`."""
        check_type("domain", domain, Domain)
        check_integer("dscp", dscp, most=63)
        if not self._topology.is_linked(collector):
            raise ValueError("the collector has no link to a switch")
        mac = collector.mac if isinstance(collector, Host) else _COLLECTOR_MAC
        self._route(self._macs, Collector(collector, mac, str(ip_address(address)), dscp, domain))

    def close(self) -> None:
        for link in self._links:
            link.close()

    def _route(self, macs: dict[bytes, object], collector: Collector | None) -> None:
        self._topology.route({host.mac: host for host in self._hosts} | macs, collector)
        self._macs, self._collector = macs, collector

    def _target(self, end: Host | Endpoint | AnySwitch) -> object:
        if isinstance(end, AnySwitch):
            return self._topology.node_of(end)
        if not self._topology.is_linked(end):
            raise ValueError(f"{end!r} has no link to a switch")
        return end

    def _plug_for(self, end: End, *, besides: Socket | None = None) -> _Plug:
        if isinstance(end, AnySwitch | tuple):
            socket = self._topology.socket(end, besides=besides)
            return _Plug(socket.node.switch, socket.node.attachment_for(socket.port), socket)
        endpoint = end.device if isinstance(end, Host) else end
        self._check_available(endpoint)
        return _Plug(end, self._attach(endpoint), None)

    def _check_available(self, endpoint: Endpoint) -> None:
        if not hasattr(endpoint, "next_deadline_ns"):
            raise TypeError(f"{endpoint!r} is neither a Host nor an Endpoint")
        attachment = getattr(getattr(endpoint, "on_wake", None), "__self__", None)
        if isinstance(attachment, Attachment) and id(endpoint) not in self._attachments:
            raise ValueError("this host or endpoint belongs to another fabric, with its own time")

    def _attach(self, endpoint: Endpoint) -> Attachment:
        if id(endpoint) not in self._attachments:
            self._attachments[id(endpoint)] = Attachment(self, endpoint)
        return self._attachments[id(endpoint)]


def _connect_switch(link: Link, near: _Plug, far: _Plug, rate_gbps: float) -> None:
    """If the near end is a switch's port, bring it up, and let it pause a host at the far end."""
    if near.socket is None:
        return
    node, port = near.socket
    node.plug(port, near.attachment, far.socket.node if far.socket else far.sender, rate_gbps)
    link._on_close.append(partial(node.unplug, port))
    if isinstance(far.sender, Host):
        device = far.sender.device
        far.attachment.endpoint = PausableMac(device, node.switch, port, rate_gbps)
        link._on_close.append(partial(setattr, far.attachment, "endpoint", device))


def _is_native(end: End) -> bool:
    return isinstance(end, Host) and Feature.INFINIBAND in end.query_device().features
