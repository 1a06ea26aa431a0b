"""The commands of the control queue."""

from goldwire.virtio.limits import FILTER_ADDRESSES
from goldwire.virtio.settings import Settings
from goldwire.virtio.spec import MAC_BYTES, VLAN_IDS, Command, Feature

_COUNT_BYTES = 4

#: The feature that each command needs, and the length of its data if that is fixed.
_FORMS: dict[int, tuple[Feature, int | None]] = {
    Command.PROMISCUOUS: (Feature.CTRL_RX, 1),
    Command.ALL_MULTICAST: (Feature.CTRL_RX, 1),
    Command.MAC_TABLES: (Feature.CTRL_RX, None),
    Command.MAC_ADDRESS: (Feature.CTRL_MAC_ADDR, MAC_BYTES),
    Command.VLAN_ADD: (Feature.CTRL_VLAN, 2),
    Command.VLAN_DELETE: (Feature.CTRL_VLAN, 2),
    Command.ANNOUNCE_ACK: (Feature.GUEST_ANNOUNCE, 0),
    Command.QUEUE_PAIRS: (Feature.MQ, 2),
}


def execute(settings: Settings, request: bytes, max_pairs: int) -> bool:
    """Carry a command out, or return False and change nothing."""
    command, data = int.from_bytes(request[:2]), request[2:]
    if len(request) < 2 or command not in _FORMS:
        return False
    feature, length = _FORMS[command]
    if not settings.features & feature or length not in (None, len(data)):
        return False
    number = int.from_bytes(data, "little")
    match command:
        case Command.PROMISCUOUS:
            settings.promiscuous = number != 0
        case Command.ALL_MULTICAST:
            settings.all_multicast = number != 0
        case Command.MAC_TABLES:
            return _set_filter(settings, data)
        case Command.MAC_ADDRESS:
            settings.mac = data
            settings.note_new_config()
        case Command.VLAN_ADD if number < VLAN_IDS:
            settings.vlans |= 1 << number
        case Command.VLAN_DELETE if number < VLAN_IDS:
            settings.vlans &= ~(1 << number)
        case Command.ANNOUNCE_ACK:
            settings.announce = False
            settings.note_new_config()
        case Command.QUEUE_PAIRS if 1 <= number <= max_pairs:
            settings.active_pairs = number
        case _:
            return False
    return True


def _set_filter(settings: Settings, data: bytes) -> bool:
    tables = []
    for _ in ("unicast", "multicast"):
        end = _COUNT_BYTES + MAC_BYTES * int.from_bytes(data[:_COUNT_BYTES], "little")
        if end > len(data):
            return False
        tables.append([data[at : at + MAC_BYTES] for at in range(_COUNT_BYTES, end, MAC_BYTES)])
        data = data[end:]
    if data:
        return False
    unicast, multicast = tables
    # A list that does not fit lets its whole kind pass, which the rules allow.
    settings.unicast_overflow = len(unicast) > FILTER_ADDRESSES
    kept = [] if settings.unicast_overflow else unicast
    settings.multicast_overflow = len(kept) + len(multicast) > FILTER_ADDRESSES
    if not settings.multicast_overflow:
        kept += multicast
    settings.addresses = len(kept)
    settings.filter[: len(kept)] = kept
    return True
