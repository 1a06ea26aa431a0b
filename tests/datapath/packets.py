"""Random packets built with scapy, and the descriptors that stand for them in `gw_roce_pkg`."""

from dataclasses import dataclass
from enum import IntEnum
from ipaddress import ip_address

from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.packet import Raw

from goldwire import wire
from goldwire_tb.layers import HEADERS_BY_OPCODE, IETH, ImmDt, transport

SEND_ONLY, WRITE_MIDDLE, WRITE_ONLY, ACKNOWLEDGE = 0x04, 0x07, 0x0A, 0x11
CNP, CNP_RESERVED_BYTES = 0x81, 16
IPV4_GID_PREFIX = 0xFFFF << 32

# The fields of packet_t, most significant first.
PACKET_FIELDS = {
    "dst_mac": 48,
    "src_mac": 48,
    "has_vlan": 1,
    "vlan_tci": 16,
    "framing": 2,
    "src_gid": 128,
    "dst_gid": 128,
    "traffic_class": 8,
    "flow_label": 20,
    "hop_limit": 8,
    "udp_src_port": 16,
    "opcode": 8,
    "solicited": 1,
    "mig_req": 1,
    "pkey": 16,
    "fecn": 1,
    "becn": 1,
    "dest_qp": 24,
    "ack_req": 1,
    "psn": 24,
    "extension": 224,
    "immediate": 32,
    "payload_length": 13,
}
PACKET_BITS = sum(PACKET_FIELDS.values())


class Framing(IntEnum):
    IPV4 = 0
    IPV6 = 1
    GRH = 2


class Verdict(IntEnum):
    GOOD = 0
    MALFORMED = 1
    NOT_RDMA = 2
    BAD_ICRC = 3


@dataclass
class Packet:
    """Fields that the packet does not carry hold junk, which must make no difference."""

    fields: dict[str, int]
    payload: bytes

    @classmethod
    def random(cls, rng, length, **chosen):
        fields = {name: rng.getrandbits(bits) for name, bits in PACKET_FIELDS.items()}
        fields |= {"framing": rng.choice(list(Framing)), "payload_length": length, **chosen}
        return cls(fields, rng.randbytes(length))

    @property
    def descriptor(self):
        value = 0
        for name, bits in PACKET_FIELDS.items():
            value = value << bits | self.fields[name]
        return value

    @property
    def network_offset(self):
        return 18 if self.fields["has_vlan"] else 14

    @property
    def network_size(self):
        return 20 if self.fields["framing"] == Framing.IPV4 else 40

    def frame(self, *, network=None, udp=None, bth=None):
        """The frame, with these scapy fields overridden. Its ICRC is right for what it holds."""
        link, header = self._link(), self._network()
        ports = UDP(sport=self.fields["udp_src_port"], dport=wire.ROCE_V2_PORT, chksum=0)
        rest = self._transport()
        for layer, overrides in ((header, network), (ports, udp), (rest, bth)):
            for name, value in (overrides or {}).items():
                setattr(layer, name, value)
        if self.fields["framing"] != Framing.GRH:
            return bytes(link / header / ports / rest)
        # Scapy computes no ICRC for RoCEv1.
        link.lastlayer().type = wire.EtherType.ROCE_V1
        rest.icrc = 0
        covered = bytes(header / Raw(bytes(rest)))[: -wire.ICRC_SIZE]
        return bytes(link) + covered + wire.icrc(wire.Framing.ROCE_V1, covered)

    def sent_frame(self):
        """A CNP's reserved bytes arrive as payload, but leave from the descriptor's extension."""
        if self.fields["opcode"] != CNP:
            return self.frame()
        reserved = self.fields["extension"].to_bytes(28)[:CNP_RESERVED_BYTES]
        return Packet(self.fields, reserved + self.payload).frame()

    def assert_parsed_as(self, descriptor):
        for name, bits in reversed(PACKET_FIELDS.items()):
            actual, descriptor = descriptor & ((1 << bits) - 1), descriptor >> bits
            expected, junk_bits = self._as_received(name)
            assert actual >> junk_bits == expected >> junk_bits, f"{name} of {self.fields}"

    def _as_received(self, name):
        """A field's value, and how many of its low bits mean nothing."""
        value, framing = self.fields[name], self.fields["framing"]
        match name:
            case "src_gid" | "dst_gid" if framing == Framing.IPV4:
                return IPV4_GID_PREFIX | value & 0xFFFF_FFFF, 0
            case "flow_label" if framing == Framing.IPV4:
                return 0, 0
            case "vlan_tci" if not self.fields["has_vlan"]:
                return 0, 0
            case "udp_src_port" if framing == Framing.GRH:
                return value, PACKET_FIELDS[name]
            case "immediate" if not self._has_immediate():
                return value, PACKET_FIELDS[name]
            case "extension":
                return value, PACKET_FIELDS[name] - 8 * self._extension_size()
        return value, 0

    def _headers(self):
        return HEADERS_BY_OPCODE.get(self.fields["opcode"], ())

    def _has_immediate(self):
        return ImmDt in self._headers() or IETH in self._headers()

    def _extension_size(self):
        return sum(len(header()) for header in self._headers() if header not in (ImmDt, IETH))

    def _link(self):
        dst, src = (self.fields[name].to_bytes(6).hex(":") for name in ("dst_mac", "src_mac"))
        if not self.fields["has_vlan"]:
            return Ether(dst=dst, src=src)
        tci = self.fields["vlan_tci"]
        return Ether(dst=dst, src=src) / Dot1Q(prio=tci >> 13, dei=tci >> 12 & 1, vlan=tci & 0xFFF)

    def _network(self):
        fields = self.fields
        size = 4 if fields["framing"] == Framing.IPV4 else 16
        src, dst = (
            str(ip_address(fields[f"{end}_gid"].to_bytes(16)[-size:])) for end in ("src", "dst")
        )
        traffic_class, hops = fields["traffic_class"], fields["hop_limit"]
        if fields["framing"] == Framing.IPV4:
            return IP(src=src, dst=dst, tos=traffic_class, ttl=hops, id=0, flags="DF")
        header = IPv6(src=src, dst=dst, tc=traffic_class, fl=fields["flow_label"], hlim=hops)
        if fields["framing"] == Framing.GRH:
            header.nh = wire.IpProtocol.IB_TRANSPORT
        return header

    def _transport(self):
        fields = self.fields
        headers = fields["extension"].to_bytes(28)[: self._extension_size()]
        if self._has_immediate():
            headers += fields["immediate"].to_bytes(4)
        return transport(
            fields["opcode"],
            Raw(headers),
            payload=self.payload,
            solicited=fields["solicited"],
            migreq=fields["mig_req"],
            pkey=fields["pkey"],
            fecn=fields["fecn"],
            becn=fields["becn"],
            dqpn=fields["dest_qp"],
            ackreq=fields["ack_req"],
            psn=fields["psn"],
        )


def every_shape(rng):
    """Each opcode with headers of its own, and a few without, in every framing, tagged or not."""
    opcodes = [*HEADERS_BY_OPCODE, SEND_ONLY, 0x0E, 0x15, 0x2C, 0x31, 0x36, 0x66, CNP, 0xFF]
    return [
        Packet.random(rng, rng.randrange(70), opcode=opcode, framing=framing, has_vlan=has_vlan)
        for opcode in opcodes
        for framing in Framing
        for has_vlan in (0, 1)
    ]
