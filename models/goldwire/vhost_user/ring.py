"""What the front end has said about one virtqueue."""

import os
from contextlib import suppress
from dataclasses import dataclass, field

from goldwire.vhost_user.messages import Request


@dataclass
class Ring:
    size: int = 0
    #: Of the descriptors, the available ring and the used ring, as the guest knows them.
    addresses: tuple[int, int, int] = (0, 0, 0)
    position: int = 0
    enabled: bool = False
    #: The used index when the guest was last called.
    announced: bytes = bytes(2)
    #: The event files, by the request that brought each.
    events: dict[Request, int] = field(default_factory=dict)

    @property
    def kick(self) -> int | None:
        """A ring is started while it has this file."""
        return self.events.get(Request.SET_VRING_KICK)

    @property
    def is_live(self) -> bool:
        return self.kick is not None and self.enabled

    def set_event(self, request: Request, descriptor: int | None) -> None:
        if request in self.events:
            os.close(self.events.pop(request))
        if descriptor is not None:
            self.events[request] = os.dup(descriptor)

    def raise_event(self, request: Request) -> None:
        if request in self.events:
            with suppress(OSError):  # it is raised already, or nobody listens
                os.eventfd_write(self.events[request], 1)

    def close(self) -> None:
        for request in list(self.events):
            self.set_event(request, None)
