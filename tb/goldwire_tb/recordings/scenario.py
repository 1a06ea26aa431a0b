"""The recordings that list their QPs, memory, work requests and completions."""

import re
from functools import lru_cache, reduce
from ipaddress import ip_address
from operator import or_
from typing import cast

from goldwire.verbs import Access, QPChanges, QpState, QpType, SendFlags, WcStatus, WrOpcode
from goldwire.verbs.flags import REMOTE_ACCESS
from goldwire_tb.recordings.document import Node
from goldwire_tb.recordings.recording import (
    SIDES,
    Area,
    Completion,
    Frame,
    Mismatch,
    Party,
    Recording,
    Region,
    Step,
    Work,
    peer_of,
)
from goldwire_tb.recordings.timeline import with_late_receives

_MEMORY_SIZE_BITS = 26
_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}")

# For each type of QP, the recording's name of each attribute that it must give.
_CONNECTED = ["sq_psn", "rq_psn", "path_mtu", "dest_qpn"]
_RELIABLE = ["timeout", "retry_cnt", "rnr_retry", "min_rnr_timer"]
_ATTRIBUTES = {
    QpType.UD: ["sq_psn", "qkey"],
    QpType.UC: _CONNECTED,
    QpType.RC: [*_CONNECTED, *_RELIABLE, "max_rd_atomic", "max_dest_rd_atomic"],
}
_ATTRIBUTE_BITS = {"timeout": 5, "min_rnr_timer": 5}
_OPERANDS = [
    "remote_addr",
    "rkey",
    "imm",
    "invalidate_rkey",
    "compare_add",
    "swap",
    "remote_qpn",
    "remote_qkey",
]
_VERBS_NAMES = {"dest_qpn": "dest_qp_num", "imm": "imm_data"}


def load_scenario(document: Node, frames: tuple[Frame, ...]) -> Recording:
    endpoints = document["endpoints"]
    played_by_linux = [side for side in SIDES if "memory" in endpoints[side]]
    for side in SIDES:
        if side not in played_by_linux and ("mr" in endpoints[side] or not played_by_linux):
            raise endpoints[side].error('lacks "memory"')
    timeline = tuple(_step(node, len(frames)) for node in document["timeline"].elements())
    for step in timeline:
        if step.side not in played_by_linux:
            raise endpoints[step.side].error('posts work, and lacks "memory"')
    parties = {side: _party(document, side) for side in played_by_linux}
    return with_late_receives(Recording(parties=parties, timeline=timeline, frames=frames))


def side_of(node: Node) -> str:
    return SIDES[node.parsed(SIDES.index, " or ".join(SIDES))]


def mac_of(endpoint: Node) -> str:
    mac = endpoint["mac"].text().lower()
    if not _MAC.fullmatch(mac):
        raise endpoint["mac"].error(f"must be a MAC address, and is {mac!r}")
    return mac


@lru_cache(maxsize=2)
def initial_memory(seed: int, size: int) -> bytes:
    """The recordings' generator: C's classic rand(), a byte at a time."""
    memory = bytearray(size)
    for offset in range(size):
        seed = seed * 1103515245 + 12345 & 0xFFFF_FFFF
        memory[offset] = seed >> 16 & 0xFF
    return bytes(memory)


def _party(document: Node, side: str) -> Party:
    own, peer = document["endpoints"][side], document["endpoints"][peer_of(side)]
    qp_type = document["transport"].member(QpType)
    area = _area(own["memory"])
    return Party(
        name=side,
        mac=mac_of(own),
        ip=_ip_of(own),
        peer_mac=mac_of(peer),
        peer_ip=_ip_of(peer),
        vlan=document["vlan"].number(12) if "vlan" in document else None,
        hop_limit=own["hop_limit"].number(8),
        traffic_class=own.optional_number("traffic_class"),
        flow_label=own.optional_number("flow_label"),
        qp_type=qp_type,
        qpn=own["qpn"].number(24),
        attributes=_attributes(own, qp_type),
        areas=(area,),
        regions=(_region(own["mr"], area),),
        completions=tuple(map(_completion, document["completions"][side].elements())),
        async_events=tuple(
            event.text().removeprefix("IBV_EVENT_") for event in own["async_events"].elements()
        ),
        final_state=own["final_qp_state"].member(QpState),
    )


def _ip_of(endpoint: Node) -> str:
    return str(endpoint["ip"].parsed(ip_address, "an IP address"))


def _attributes(endpoint: Node, qp_type: QpType) -> QPChanges:
    attributes = {
        _VERBS_NAMES.get(name, name): endpoint[name].number(_ATTRIBUTE_BITS.get(name, 32))
        for name in _ATTRIBUTES[qp_type]
    }
    if qp_type != QpType.UD:
        has_flags = "qp_access" in endpoint
        attributes["qp_access_flags"] = (
            _flags(endpoint["qp_access"], Access) if has_flags else REMOTE_ACCESS
        )
    return cast(QPChanges, attributes)


def _flags(names: Node, kind: type[Access] | type[SendFlags]) -> int:
    return reduce(or_, (int(name.member(kind)) for name in names.elements()), 0)


def _area(memory: Node) -> Area:
    samples = tuple(
        (change["offset"].number(), change["first_bytes"].parsed(bytes.fromhex, "hexadecimal"))
        for change in memory.optional_elements("changed")
    )
    unchanged = not samples if "changed" in memory else None
    return Area(
        base=memory["base"].number(),
        initial=initial_memory(memory["seed"].number(), memory["size"].number(_MEMORY_SIZE_BITS)),
        final_sha256=memory["final_sha256"].text().lower(),
        samples=samples,
        unchanged=memory["unchanged"].truth() if "unchanged" in memory else unchanged,
    )


def _region(node: Node, area: Area) -> Region:
    key, addr, length = node["lkey"].number(32), node["addr"].number(), node["length"].number()
    if node["rkey"].number(32) not in (key, 0):
        raise node["rkey"].error("must equal lkey, as it does under Linux")
    if not area.base <= addr <= addr + length <= area.base + len(area.initial):
        raise node.error("must lie inside the endpoint's memory")
    return Region(addr=addr, length=length, access=_flags(node["access"], Access), key=key)


def _completion(node: Node) -> Completion:
    status = node["status"].member(WcStatus)
    return node.members() | {"wr_id": node["wr_id"].number(), "status": status.name}


def _step(node: Node, frame_count: int) -> Step:
    is_send = node["verb"].parsed(["post_recv", "post_send"].index, "post_recv or post_send")
    after_frame = node["after_frame"].number()
    if after_frame > frame_count:
        raise Mismatch(f"work is posted after frame {after_frame}, which does not exist")
    works = tuple(_work(wr, bool(is_send)) for wr in node["wrs"].elements())
    return Step(side=side_of(node["side"]), after_frame=after_frame, works=works)


def _work(node: Node, is_send: bool) -> Work:
    return Work(
        wr_id=node["wr_id"].number(),
        addr=node["addr"].number(),
        length=node["length"].number(32),
        lkey=node["lkey"].number(32),
        opcode=node["opcode"].member(WrOpcode) if is_send else None,
        flags=_flags(node["flags"], SendFlags) if is_send else 0,
        window_access=node.optional_number("access"),
        operands={
            _VERBS_NAMES.get(name, name): node[name].number() for name in _OPERANDS if name in node
        },
    )
