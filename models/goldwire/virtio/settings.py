"""All that a guest can set or see in a vNIC, apart from its queues. A reset makes a new one."""

from dataclasses import dataclass, field

from goldwire.virtio.frames import CUSTOMER_TAG
from goldwire.virtio.limits import FILTER_ADDRESSES
from goldwire.virtio.spec import MAC_BYTES, Feature

_BROADCAST = b"\xff" * MAC_BYTES
_VLAN_ID_MASK = 0xFFF
_GENERATION_MASK = 0xFF


@dataclass
class Settings:
    """Up to `filter`, the fields are those of a `saved_device`."""

    mac: bytes
    generation: int = 0
    device_status: int = 0
    interrupt_status: int = 0
    announce: int = 0
    promiscuous: int = 1
    all_multicast: int = 0
    unicast_overflow: int = 0
    multicast_overflow: int = 0
    fault: int = 0
    active_pairs: int = 1
    addresses: int = 0
    device_features_select: int = 0
    driver_features_select: int = 0
    queue_select: int = 0
    features: int = 0
    filter: list[bytes] = field(default_factory=lambda: [bytes(MAC_BYTES)] * FILTER_ADDRESSES)
    vlans: int = 0  # one bit for each

    def note_new_config(self) -> None:
        self.generation = (self.generation + 1) & _GENERATION_MASK

    def wants(self, frame: bytes) -> bool:
        """Whether a frame passes the VLAN and address filters."""
        if self.promiscuous:
            return True
        if self.features & Feature.CTRL_VLAN and frame[12:14] == CUSTOMER_TAG:
            tag = frame[14:16]
            if len(tag) < 2 or not self.vlans >> (int.from_bytes(tag) & _VLAN_ID_MASK) & 1:
                return False
        destination = frame[:MAC_BYTES]
        if destination in (_BROADCAST, self.mac, *self.filter[: self.addresses]):
            return True
        if destination[0] & 1:
            return bool(self.all_multicast or self.multicast_overflow)
        return bool(self.unicast_overflow)
