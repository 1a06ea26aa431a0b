"""The codec and the scapy layers were written apart. Here each is held to the other."""

from ipaddress import ip_address

from hypothesis import given, settings
from hypothesis import strategies as st
from scapy.contrib import roce
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.layers.vxlan import VXLAN
from scapy.packet import Raw
from scapy.utils import checksum

from goldwire import wire
from goldwire.wire import Framing, Packet, Route
from goldwire_tb import layers

examples = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def bits(count):
    return st.integers(0, (1 << count) - 1)


def octets(count):
    return st.binary(min_size=count, max_size=count)


#: For each scapy layer: the codec's attribute, a strategy for its value, and the layer's fields.
EXTENSIONS = {
    layers.RETH: ("reth", st.builds(wire.Reth, bits(64), bits(32), bits(32)), "va rkey dlen"),
    layers.AETH: ("aeth", st.builds(wire.Aeth, bits(8), bits(24)), "syndrome msn"),
    layers.DETH: ("deth", st.builds(wire.Deth, bits(32), bits(24)), "qkey sqpn"),
    layers.AtomicETH: (
        "atomic_eth",
        st.builds(wire.AtomicEth, bits(64), bits(32), bits(64), bits(64)),
        "va rkey swap_add compare",
    ),
    layers.AtomicAckETH: ("atomic_ack", bits(64), "original"),
    layers.ImmDt: ("immediate", bits(32), "data"),
    layers.IETH: ("invalidate_key", bits(32), "rkey"),
}
BTH_FIELDS = {
    "dqpn": ("dest_qp", bits(24)),
    "psn": ("psn", bits(24)),
    "pkey": ("pkey", bits(16)),
    "ackreq": ("ack_request", st.booleans()),
    "solicited": ("solicited", st.booleans()),
    "migreq": ("mig_req", st.booleans()),
    "fecn": ("fecn", st.booleans()),
    "becn": ("becn", st.booleans()),
}


@st.composite
def packets(draw):
    opcode = draw(st.sampled_from(sorted(set(wire.OPCODES) - {wire.CNP_OPCODE})))
    fields = {attribute: draw(values) for attribute, values in BTH_FIELDS.values()}
    for layer in layers.HEADERS_BY_OPCODE.get(opcode, ()):
        attribute, values, _ = EXTENSIONS[layer]
        fields[attribute] = draw(values)
    return Packet(opcode, payload=draw(st.binary(max_size=70)), **fields)


@st.composite
def routes(draw):
    ipv4 = draw(st.booleans())
    vlan = st.builds(wire.Vlan, bits(12), bits(3), bits(1), st.just(0x8100))
    address = octets(4 if ipv4 else 16)
    return Route(
        Framing.ROCE_V2_IPV4 if ipv4 else Framing.ROCE_V2_IPV6,
        src=draw(address),
        dst=draw(address),
        src_mac=draw(octets(6)),
        dst_mac=draw(octets(6)),
        vlans=tuple(draw(st.lists(vlan, max_size=2))),
        traffic_class=draw(bits(8)),
        hop_limit=draw(bits(8)),
        flow_label=0 if ipv4 else draw(bits(20)),
        src_port=draw(st.integers(0xC000, 0xFFFF)),
        ip_id=draw(bits(16)) if ipv4 else 0,
    )


def scapy_underlay(route):
    frame = Ether(src=route.src_mac.hex(":"), dst=route.dst_mac.hex(":"))
    for vlan in route.vlans:
        frame /= Dot1Q(vlan=vlan.vid, prio=vlan.pcp, dei=vlan.dei)
    ends = {"src": str(ip_address(route.src)), "dst": str(ip_address(route.dst))}
    if route.framing is Framing.ROCE_V2_IPV4:
        frame /= IP(**ends, tos=route.traffic_class, ttl=route.hop_limit, id=route.ip_id, flags=2)
    else:
        frame /= IPv6(**ends, tc=route.traffic_class, hlim=route.hop_limit, fl=route.flow_label)
    return frame / UDP(sport=route.src_port, dport=4791, chksum=0)


def scapy_headers(packet):
    for layer in layers.HEADERS_BY_OPCODE.get(packet.opcode, ()):
        attribute, _, names = EXTENSIONS[layer]
        value = getattr(packet, attribute)
        values = value if isinstance(value, tuple) else (value,)
        yield layer(**dict(zip(names.split(), values, strict=True)))


def scapy_frame(route, packet):
    bth = {name: int(getattr(packet, attribute)) for name, (attribute, _) in BTH_FIELDS.items()}
    inner = layers.transport(packet.opcode, *scapy_headers(packet), payload=packet.payload, **bth)
    return bytes(scapy_underlay(route) / inner)


@examples
@given(routes(), packets())
def test_codec_and_scapy_build_the_same_bytes_and_the_codec_reads_them(route, packet):
    frame = scapy_frame(route, packet)
    assert wire.first_difference(frame, wire.encode(route, packet)) is None
    assert wire.decode(frame)[:2] == (route, packet)


@examples
@given(routes(), packets())
def test_scapy_reads_what_the_codec_builds(route, packet):
    frame = Ether(wire.encode(route, packet))
    for name, (attribute, _) in BTH_FIELDS.items():
        assert frame[layers.BTH].getfieldval(name) == getattr(packet, attribute)
    for header in scapy_headers(packet):
        assert frame[type(header)].self_build() == header.self_build()
    assert layers.payload_of(frame) == packet.payload


def test_opcode_tables_agree():
    for opcode in range(256):
        theirs = tuple(EXTENSIONS[layer][0] for layer in layers.HEADERS_BY_OPCODE.get(opcode, ()))
        assert theirs == (wire.OPCODES[opcode].extensions if opcode in wire.OPCODES else ())


def test_cnp_equals_scapys():
    route = Route(Framing.ROCE_V2_IPV4, b"\1\2\3\4", b"\5\6\7\x08", b"source", b"target")
    underlay = layers.rocev2(b"source".hex(":"), b"target".hex(":"), "1.2.3.4", "5.6.7.8")
    assert wire.encode(route._replace(src_port=0xC000), wire.cnp(9)) == bytes(
        underlay / roce.cnp(9)
    )


@examples
@given(st.binary(max_size=64) | st.sampled_from([bytes(4), b"\xff" * 4, b"\x80\0\x7f\xff"]))
def test_internet_checksum_equals_scapys(data):
    assert wire.internet_checksum(data) == checksum(data)


@examples
@given(routes(), bits(24), st.binary(max_size=40))
def test_vxlan_and_the_udp_checksum_equal_scapys(route, vni, inner):
    theirs = scapy_underlay(route) / VXLAN(flags=8, vni=vni) / Raw(inner)
    theirs[UDP].dport, theirs[UDP].chksum = 4789, None

    body = wire.Vxlan(vni).pack() + inner
    udp = wire.Udp(route.src_port, wire.VXLAN_PORT, wire.UDP_SIZE + len(body))
    total = wire.transport_checksum(route.src, route.dst, wire.IpProtocol.UDP, udp.pack() + body)
    ours = udp._replace(checksum=total or 0xFFFF).pack() + body

    assert bytes(theirs).endswith(ours)
    assert wire.Vxlan.unpack(ours, wire.UDP_SIZE).vni == vni
