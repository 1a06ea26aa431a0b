"""Which headers make the responder drop a packet, and which it must overlook."""

from collections.abc import Callable
from ipaddress import ip_address

from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.packet import Packet

from goldwire.wire import Service
from goldwire_tb.conformance.case import Cases, Variant
from goldwire_tb.conformance.declaration import Capability
from goldwire_tb.conformance.needs import CONNECTED, IPV4, IPV6, SERVES_DATA, capable
from goldwire_tb.conformance.scripted_requester import ScriptedRequester
from goldwire_tb.conformance.trial import Trial
from goldwire_tb.layers import BTH

cases = Cases(CONNECTED, SERVES_DATA)

Change = Callable[[Packet], object]

_FULL_MEMBER = 0x8000
_PARTITION = 0x1234
_PARTITIONS = capable(Capability.PARTITIONS)
_DSCP_26_WITH_CE = 26 << 2 | 3


def _flip(layer: type[Packet], field: str, bits: int) -> Change:
    return lambda packet: packet[layer].setfieldval(field, packet[layer].getfieldval(field) ^ bits)


def _set(layer: type[Packet], **fields: int | None) -> Change:
    return lambda packet: [packet[layer].setfieldval(*field) for field in fields.items()]


def _other_address(field: str) -> Change:
    def change(packet: Packet) -> None:
        header = packet[IP if IP in packet else IPv6]
        address = ip_address(header.getfieldval(field))
        header.setfieldval(field, str(type(address)(int(address) ^ 0x40)))

    return change


async def _drops(peer: ScriptedRequester, spoil: Callable[[Packet], bytes]) -> None:
    """The spoilt packet has no effect, so another message can use its PSN and its receive."""
    genuine = await peer.message()
    await peer.core.send(spoil(genuine.packets[0].copy()), is_void=True)
    await peer.expect_silence()
    await peer.qp.require_no_completion()
    await peer.memory.check()
    await peer.deliver(genuine)


async def _drops_changed(peer: ScriptedRequester, change: Change) -> None:
    def spoil(packet: Packet) -> bytes:
        change(packet)
        return bytes(packet)

    await _drops(peer, spoil)


async def _accepts_changed(peer: ScriptedRequester, change: Change) -> None:
    message = await peer.message()
    change(message.packets[0])
    await peer.deliver(message)


@cases.add(each=[Variant("icrc", -1), Variant("payload", -20)])
async def responder_drops_corrupt(trial: Trial, byte: int) -> None:
    """A packet whose ICRC does not match is dropped silently, and changes nothing."""

    def spoil(packet: Packet) -> bytes:
        frame = bytearray(bytes(packet))
        frame[byte] ^= 0x10
        return bytes(frame)

    await _drops(await trial.as_responder(), spoil)


@cases.add()
async def responder_drops_truncated_frame(trial: Trial) -> None:
    """A frame that ends before its IP length is dropped silently."""
    await _drops(await trial.as_responder(), lambda packet: bytes(packet)[:-8])


@cases.add(
    each=[
        Variant("header_version", _set(BTH, version=1)),
        Variant("udp_port", _flip(UDP, "dport", 1)),
        Variant("destination", _other_address("dst")),
        Variant("source", _other_address("src")),
        Variant("qp_number", _flip(BTH, "dqpn", 1 << 23)),
        Variant("service", _flip(BTH, "opcode", Service.UC)),
        Variant("pkey", _flip(BTH, "pkey", 1)),
    ]
)
async def responder_drops_wrong(trial: Trial, change: Change) -> None:
    """A packet that is not for this connection is dropped silently, and changes nothing."""
    await _drops_changed(await trial.as_responder(), change)


@cases.add(_PARTITIONS)
async def responder_accepts_limited_member(trial: Trial) -> None:
    """A full member of a partition hears a limited one."""
    peer = await trial.as_responder(pkey=_FULL_MEMBER | _PARTITION)
    await _accepts_changed(peer, _set(BTH, pkey=_PARTITION))


@cases.add(_PARTITIONS)
async def responder_limited_members_do_not_meet(trial: Trial) -> None:
    """A limited member of a partition hears only full ones."""
    peer = await trial.as_responder(pkey=_PARTITION)
    peer.qp.partner_pkey |= _FULL_MEMBER
    await _drops_changed(peer, _set(BTH, pkey=_PARTITION))


@cases.add(
    each=[
        Variant("migreq", _set(BTH, migreq=1)),
        Variant("reserved_bits", _set(BTH, resv6=0x10, resv7=0x7F)),
        Variant("congestion_bits", _set(BTH, fecn=1, becn=1)),
        Variant("udp_checksum", _set(UDP, chksum=None)),
        Variant("udp_source_port", _set(UDP, sport=0x11)),
        Variant("ipv4_id", _set(IP, id=0xBEEF), (IPV4,)),
    ]
)
async def responder_accepts_any(trial: Trial, change: Change) -> None:
    """A field that is reserved, or that senders fill as they like, does not stop a packet."""
    await _accepts_changed(await trial.as_responder(), change)


@cases.add(IPV4)
async def responder_icrc_masks_ipv4(trial: Trial) -> None:
    """The ICRC leaves out the TOS, the TTL and the IPv4 checksum."""
    await _accepts_changed(await trial.as_responder(), _set(IP, tos=_DSCP_26_WITH_CE, ttl=3))


@cases.add(IPV6)
async def responder_icrc_masks_ipv6(trial: Trial) -> None:
    """The ICRC leaves out the traffic class, the flow label and the hop limit."""
    peer = await trial.as_responder(**trial.addresses(trial.declaration.ipv6))
    await _accepts_changed(peer, _set(IPv6, tc=_DSCP_26_WITH_CE, fl=0x5A5A5, hlim=3))


@cases.add()
async def responder_ignores_ethernet_padding(trial: Trial) -> None:
    """The IP length locates the ICRC, whatever follows it in the frame."""
    peer = await trial.as_responder()
    message = await peer.message(length=4)
    await peer.offer(*message.packets, trailer=b"\xa5\x5a")
    if peer.qp.is_reliable:
        await peer.expect_response(message)
    await peer.expect_effects(message)
