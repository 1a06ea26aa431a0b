"""Random frames and control commands, most of them sound."""

from random import Random

from goldwire.virtio.spec import Command, le16
from goldwire.wire.network import transport_checksum

#: Few, so that filters and frames often meet.
UNICAST = [bytes([2, 0, 0, 0, 0, last]) for last in range(1, 5)]
GROUPS = [bytes.fromhex(mac) for mac in ("01005e000001", "333300000001", "ffffffffffff")]
VLAN_IDS = [0, 7, 2050, 4095]

_TCP_UDP_AND_OTHER = (6, 17, 17, 1)


def random_frame(random: Random, mtu: int) -> bytes:
    """Around the limits of length now and then, and often TCP or UDP with a right checksum."""
    spans = [(60, 200), (14, min(mtu, 1500)), (1, 20), (mtu + 13, mtu + 19)]
    length = random.randint(*random.choices(spans, weights=[10, 8, 1, 1])[0])
    head = random.choice([*UNICAST, UNICAST[0], *GROUPS]) + random.randbytes(6)
    if random.random() < 0.3:
        tag = random.choice(VLAN_IDS) | random.getrandbits(4) << 12
        head += random.choice([b"\x81\x00", b"\x81\x00", b"\x88\xa8"]) + tag.to_bytes(2)
    frame = bytearray(head + _packet(random, length - len(head) - random.choice([0, 0, 0, 5])))
    frame += random.randbytes(max(length - len(frame), 0))
    if random.random() < 0.2:
        frame[random.randrange(min(len(frame), 64))] ^= 1 << random.randrange(8)
    return bytes(frame[:length])


def _packet(random: Random, length: int) -> bytes:
    """An EtherType and what follows it, of about `length` bytes."""
    is_ipv6 = random.random() < 0.4
    source, destination = (random.randbytes(16 if is_ipv6 else 4) for _ in range(2))
    protocol = random.choice(_TCP_UDP_AND_OTHER)
    segment = bytes(2) + random.randbytes(max(length - (44 if is_ipv6 else 24), 4))
    # The sum does not care which word holds the checksum.
    segment = transport_checksum(source, destination, protocol, segment).to_bytes(2) + segment[2:]
    if is_ipv6:
        header = b"\x86\xdd\x60\0\0\0" + len(segment).to_bytes(2) + bytes([protocol, 64])
    else:
        header = b"\x08\x00\x45\0" + (20 + len(segment)).to_bytes(2) + b"id\x40\0"
        header += bytes([64, protocol, 0, 0])
    return header + source + destination + segment


def random_command(random: Random, pairs: int) -> tuple[int, bytes]:
    command = random.choice(list(Command))
    match command:
        case Command.PROMISCUOUS | Command.ALL_MULTICAST:
            data = bytes([random.choice([0, 1, 0x80])])
        case Command.MAC_TABLES:
            data = _table(random, UNICAST) + _table(random, GROUPS)
        case Command.MAC_ADDRESS:
            data = random.choice(UNICAST)
        case Command.VLAN_ADD | Command.VLAN_DELETE:
            data = le16(random.choice([*VLAN_IDS, 4096]))
        case Command.QUEUE_PAIRS:
            data = le16(random.choice([pairs, pairs, random.randint(0, pairs + 1)]))
        case _:
            data = b""
    if random.random() < 0.15:
        spoilt = [(command, data[:-1]), (command, data + b"\0"), (command ^ 1 << 9, data)]
        return random.choice(spoilt)
    return command, data


def _table(random: Random, pool: list[bytes]) -> bytes:
    count = random.choice([0, 1, 2, 8, 9, 16, 17])
    macs = (random.choice([*pool[1:2], random.randbytes(6)]) for _ in range(count))
    return count.to_bytes(4, "little") + b"".join(macs)
