"""Parses the `set` commands that describe tunnels."""

from goldwire.flow.actions import Tunnel, TunnelType
from goldwire.flow.items import ITEM_FIELDS, ItemField, field_value
from goldwire.flow.testpmd.gre import FLOW_ID_BITS, parse_gre
from goldwire.flow.testpmd.items import parse_item
from goldwire.flow.testpmd.text import Words
from goldwire.wire import EtherType

TUNNEL_COMMANDS = {
    "vxlan": TunnelType.VXLAN,
    "vxlan-with-vlan": TunnelType.VXLAN,
    "vxlan-tos-ttl": TunnelType.VXLAN,
    "nvgre": TunnelType.NVGRE,
    "nvgre-with-vlan": TunnelType.NVGRE,
    "geneve": TunnelType.GENEVE,
    "pbb": TunnelType.PBB,
    "stt": TunnelType.STT,
}

_DEFAULT_TTL = 64
_SHORT = ("number", 16)
_OPTIONAL = ("vlan-tci", "ip-tos", "ip-ttl", "udp-src", "udp-dst", "tcp-src", "tcp-dst")
# Lengths and next-header types may be given, as testpmd needs them, but are worked out here.
_RAW_FIELDS = {
    **{name: ITEM_FIELDS[name] for name in ("eth", "vlan", "ipv6", "udp", "tcp")},
    **{kind.value: ITEM_FIELDS[kind.value] for kind in TunnelType},
    "ipv4": {
        **ITEM_FIELDS["ipv4"],
        "version_ihl": ItemField(8),
        "length": ItemField(16),
        "packet_id": ItemField(16),
    },
    "geneve": {**ITEM_FIELDS["geneve"], "optlen": ItemField(6)},
}
_ALWAYS_SENT = {"version_ihl": 0x45, "packet_id": 0, "fragment_offset": 0x4000, "flow": 0}
_CARRIERS = {TunnelType.VXLAN: "udp", TunnelType.GENEVE: "udp", TunnelType.STT: "tcp"}


def _id_field(kind: TunnelType) -> tuple[str, int]:
    name, field = next(iter(ITEM_FIELDS[kind.value].items()))
    return name, field.bits


def parse_tunnel(kind: TunnelType, words: Words) -> Tunnel:
    """Parse what follows `set vxlan` and its like."""
    id_name, id_bits = _id_field(kind)
    formats = {id_name: ("number", id_bits), "vlan-tci": _SHORT}
    version = "ipv4"
    if kind is not TunnelType.PBB:
        words.choose(["ip-version"])
        version = words.choose(["ipv4", "ipv6"])
        formats |= dict.fromkeys(["ip-src", "ip-dst"], (version, 32))
        formats |= dict.fromkeys(["ip-tos", "ip-ttl"], ("number", 8))
    formats |= dict.fromkeys(["eth-src", "eth-dst"], ("mac", 48))
    if carrier := _CARRIERS.get(kind):
        formats |= dict.fromkeys([f"{carrier}-src", f"{carrier}-dst"], _SHORT)
    values = words.arguments(formats, _OPTIONAL)
    flow_id: int | None = 0
    if kind is TunnelType.NVGRE and words.skip("flow-id"):
        flow_id = None if words.skip("hash") else words.number(8)
    has_options = kind is TunnelType.GENEVE and words.skip("options")
    return Tunnel(
        type=kind,
        id=values[id_name],
        eth_src=values["eth-src"],
        eth_dst=values["eth-dst"],
        vlan_tci=values.get("vlan-tci"),
        ipv6=version == "ipv6",
        ip_src=values.get("ip-src", 0),
        ip_dst=values.get("ip-dst", 0),
        dscp=values.get("ip-tos", 0) >> 2,
        ttl=values.get("ip-ttl", _DEFAULT_TTL),
        src_port=values.get(f"{carrier}-src", 0),
        dst_port=values.get(f"{carrier}-dst"),
        flow_id=flow_id,
        options=words.hex_bytes() if has_options else b"",
    )


def parse_raw_tunnel(words: Words) -> Tunnel:
    """Parse the headers of `set raw_encap` or `set raw_decap`, which must form a known tunnel."""
    headers: dict[str, dict[str, int]] = {}
    options = b""
    names = [*_RAW_FIELDS, "gre", "geneve-opt", "end_set"]
    while (name := words.choose(names, "a header or 'end_set'")) != "end_set":
        if name == "geneve-opt":
            options += _geneve_option(words)
        elif name in headers:
            raise words.error("each header may appear only once")
        elif name == "gre":
            headers["nvgre"] = _raw_gre(words)
        else:
            headers[name] = _raw_header(name, words)
    kind = next((kind for kind in TunnelType if kind.value in headers), None)
    if kind is None:
        raise words.error("the headers must include vxlan, geneve, nvgre, pbb or stt")
    if headers[kind.value].get("protocol") not in (None, EtherType.BRIDGED_ETHERNET):
        raise words.error("Geneve can carry only Ethernet here, protocol 0x6558")
    has_ip = "ipv4" in headers or "ipv6" in headers
    if "eth" not in headers or has_ip == (kind is TunnelType.PBB):
        raise words.error(f"these are not all the outer headers of {kind.value}, from eth on")
    return _tunnel_of(kind, headers, options)


def _raw_header(name: str, words: Words) -> dict[str, int]:
    word = words.last
    values = dict(parse_item(name, _RAW_FIELDS[name], words).spec or {})
    for field, value in values.items():
        if value >> (bits := _RAW_FIELDS[name][field].bits):
            raise words.error(f"{name} {field} {value} does not fit in {bits} bits", word)
        if value != (sent := _ALWAYS_SENT.get(field, value)):
            words.warn(f"{field} is ignored: a tunnel's is always {sent:#x}", word)
    return values


def _raw_gre(words: Words) -> dict[str, int]:
    _, key = parse_gre(words)
    if key is None:
        raise words.error("'gre_key' must follow: only keyed GRE with Ethernet is supported")
    tni, flow_id = divmod((key.spec or {}).get("value", 0), 1 << FLOW_ID_BITS)
    return {"tni": tni, "flow_id": flow_id}


def _tunnel_of(kind: TunnelType, headers: dict[str, dict[str, int]], options: bytes) -> Tunnel:
    eth, vlan = headers.get("eth", {}), headers.get("vlan")
    ip = headers.get("ipv4") or headers.get("ipv6", {})
    ports = headers.get("udp") or headers.get("tcp", {})
    return Tunnel(
        type=kind,
        id=headers[kind.value].get(_id_field(kind)[0], 0),
        eth_src=eth.get("src", 0),
        eth_dst=eth.get("dst", 0),
        vlan_tci=None if vlan is None else field_value("vlan", vlan, "tci"),
        ipv6="ipv6" in headers,
        ip_src=ip.get("src", 0),
        ip_dst=ip.get("dst", 0),
        dscp=(ip.get("tos") or ip.get("tc", 0)) >> 2,
        ttl=ip.get("ttl") or ip.get("hop") or _DEFAULT_TTL,
        src_port=ports.get("src", 0),
        dst_port=ports.get("dst") or None,
        flow_id=headers[kind.value].get("flow_id", 0),
        options=options,
    )


def _geneve_option(words: Words) -> bytes:
    numbers = {"class": 0, "type": 0}
    data = b""
    while (name := words.choose(["class", "type", "length", "data", "/"])) != "/":
        words.choose(["is", "spec"])
        if name == "data":
            data = words.hex_bytes()
        else:
            numbers[name] = words.number({"class": 16, "type": 8, "length": 5}[name])
    length = numbers.get("length", len(data) // 4)
    if 4 * length != len(data) or length >> 5:
        raise words.error("an option's data must be 'length' 4-byte words, 31 at most")
    return numbers["class"].to_bytes(2) + bytes([numbers["type"], length]) + data
