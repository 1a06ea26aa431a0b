"""Hosts and links that share one virtual time."""

import os
from typing import Self

from goldwire.driver import HostMemory
from goldwire.fabric.endpoint import Device, Endpoint
from goldwire.fabric.faults import Chances
from goldwire.fabric.link import Link
from goldwire.fabric.scheduler import Attachment, Scheduler
from goldwire.hca import Hca
from goldwire.verbs import Context, Feature, GidType
from goldwire.verbs.address import Gid, Mac, Neighbours
from goldwire.verbs.clock import whole_ns

_MAC_PREFIX = b"\x02\x00"  # locally administered


class Host(Context):
    """A verbs context on a fabric. All hosts of a fabric know each other's MAC addresses."""

    def __init__(self, device: Device, mac: Mac, clock: Scheduler) -> None:
        super().__init__(device, device.memory, mac=mac, clock=clock)
        self.device = device


class Fabric(Scheduler):
    """Time passes only in `run` and `run_until`, and in the waits of its hosts.

    As a context manager it closes its links, and so their captures.
    """

    def __init__(self) -> None:
        super().__init__()
        self._attachments: dict[int, Attachment] = {}
        self._neighbours = Neighbours()
        self._host_count = 0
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
            mac = _MAC_PREFIX + (self._host_count + 1).to_bytes(4, "big")
        host = Host(device, mac, self)
        host._port.neighbours = self._neighbours
        if address is not None:
            host.add_gid(address, gid_type=gid_type, vlan=vlan)
        self._host_count += 1
        self._attach(device)
        return host

    def link(
        self,
        first: Host | Endpoint,
        second: Host | Endpoint,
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
        """Join two ends, or loop one back to itself. Without a rate, sending takes no time."""
        delay_ns = whole_ns("delay_ns", delay_ns, least=1)
        jitter_ns = whole_ns("jitter_ns", jitter_ns)
        if rate_gbps is not None and not rate_gbps > 0:
            raise ValueError(f"rate_gbps must be positive, not {rate_gbps}")
        chances = Chances(
            loss=loss, duplication=duplication, reordering=reordering, corruption=corruption
        )
        for end in (first, second):
            self._check_available(_endpoint_of(end))
        ends = [(end, self._attach(_endpoint_of(end))) for end in (first, second)]
        if any(attachment.transmitter for _, attachment in ends):
            raise ValueError("an end already has a link: close that one first")
        link = Link(
            self,
            list(ends),
            delay_ns=delay_ns,
            jitter_ns=jitter_ns,
            rate_gbps=rate_gbps,
            chances=chances,
            seed=seed,
            pcap=pcap,
            native=_is_native(first) or _is_native(second),
        )
        self._links.append(link)
        return link

    def close(self) -> None:
        for link in self._links:
            link.close()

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


def _endpoint_of(end: Host | Endpoint) -> Endpoint:
    return end.device if isinstance(end, Host) else end


def _is_native(end: Host | Endpoint) -> bool:
    return isinstance(end, Host) and Feature.INFINIBAND in end.query_device().features
