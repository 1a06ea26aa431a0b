"""Takes a frame through the tables' steps, with the golden model's parser, edits and ports."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace

from goldwire.driver.flow.templates import TEMPLATE_BYTES
from goldwire.firmware._flow_tables import FlowTable, key_bits
from goldwire.flow import actions as act
from goldwire.flow.journey import Journey, Stage, State, _Copy
from goldwire.flow.parser import Headers
from goldwire.flow.results import Dropped, DropReason
from goldwire.regs.flow import Edit, Fate, Step, TableId, TunnelKind
from goldwire.wire import ETHERNET_SIZE, IPV4_SIZE, IPV6_SIZE, VLAN_SIZE

_ACL_GROUPS = 32


@dataclass(slots=True)
class Programmed:
    """All that a driver has written, apart from the settings in the model's own state."""

    tables: Mapping[int, FlowTable]
    templates: bytearray
    acl_groups: list[int]


def meter_id(table: int, number: int) -> int:
    """Each table has meters of its own, and the model one set."""
    return number * len(TableId) + table


class StepJourney(Journey):
    def __init__(self, state: State, port: int, frame: bytes, programmed: Programmed) -> None:
        super().__init__(state, port, frame, None)
        self._programmed = programmed

    def receive(self) -> None:
        copy = _Copy(self._frame, self._headers)
        now_ns = self._state.clock.now_ns
        try:
            self._state.ports.admit(self._port, self._headers, len(self._frame), now_ns)
            self._search_acl(Stage(egress=False, acl=True), copy)
            if not self._follow(TableId.MAIN, copy):
                self._upcall(copy)
        except Dropped as dropped:
            self._drop(dropped)

    def _search_acl(self, stage: Stage, copy: _Copy) -> None:
        table = TableId.EGRESS_ACL if stage.egress else TableId.INGRESS_ACL
        if stage.egress:  # the model's own egress rules, which come just before, are empty
            self._follow(TableId.EGRESS, copy)
        searched = self._programmed.acl_groups[stage.egress]
        groups = [group for group in range(_ACL_GROUPS) if searched >> group & 1]
        for steps in [self._steps(table, group, copy, self._headers) for group in groups]:
            for step in steps:
                self._take(table, step, copy)

    def _follow(self, table: TableId, copy: _Copy) -> bool:
        """Run rules from group 0 on. Return false after a miss."""
        group = 0
        for _ in range(self._state.settings.max_lookups):
            steps = self._steps(table, group, copy, copy.headers)
            for step in steps:
                self._take(table, step, copy)
            if not steps or steps[-1].fate != Fate.JUMP:
                return bool(steps)
            group = steps[-1].target
        raise Dropped(DropReason.JUMP_LOOP)

    def _steps(self, table: TableId, group: int, copy: _Copy, headers: Headers) -> list[Step]:
        if table not in self._programmed.tables:
            return []
        fields = headers.key() | {"group": group, "port": self._port, "meta": copy.meta}
        fields |= {"mark": copy.mark or 0, "out_port": copy.out_port or 0}
        return self._programmed.tables[table].look_up(key_bits(fields), len(self._frame))

    def _take(self, table: TableId, step: Step, copy: _Copy) -> None:
        if step.edit == Edit.SAMPLE and not self._programmed.tables[table].samples(step.operand):
            return
        if edit := _edit_of(table, step):
            self._apply(edit, copy)
        fate = _fate_of(step)
        if step.tunnel:
            copy = replace(copy) if fate else copy
            start = step.tunnel_index * TEMPLATE_BYTES
            header = self._programmed.templates[start : start + 2 * step.tunnel_words]
            self._apply(act.Encap(_tunnel_of(step, bytes(header))), copy)
        if fate:
            self._apply(fate, copy)


def _edit_of(table: TableId, step: Step) -> act.Action | None:
    operand = step.operand
    match edit := Edit(step.edit):
        case Edit.NONE | Edit.SAMPLE | Edit.RESTORE_STT_TAG:  # the model's Decap restores the tag
            return None
        case Edit.DECAP:
            return act.Decap(act.TunnelType[TunnelKind(operand).name])
        case Edit.PUSH_VLAN:
            return act.PushVlan(operand)
        case Edit.POP_VLAN:
            return act.PopVlan()
        case Edit.DEC_TTL:
            return act.DecTtl()
        case Edit.MARK:
            return act.Mark(operand)
        case Edit.SET_META:
            return act.SetMeta(operand & 0xFFFF_FFFF, operand >> 32)
        case Edit.METER:
            return act.Meter(meter_id(table, operand))
    return act.SetField(act.Field[edit.name.removeprefix("SET_")], operand)


def _fate_of(step: Step) -> act.Action | None:
    match step.fate:
        case Fate.OUTPUT:
            return act.Output(step.target)
        case Fate.DROP:
            return act.Drop()
        case Fate.UPCALL:
            return act.Upcall()
        case Fate.QUEUE:
            return act.Queue(step.target)
        case Fate.RSS:
            return act.Rss(tuple(step.operand.to_bytes(16, "little")[: step.target]))
    return None


def _tunnel_of(step: Step, header: bytes) -> act.Tunnel:
    packet = header[ETHERNET_SIZE + VLAN_SIZE * step.tunnel_tagged :]
    tunnel = act.Tunnel(
        type=act.TunnelType[TunnelKind(step.tunnel).name],
        id=int.from_bytes(packet[1:4]),
        eth_dst=int.from_bytes(header[:6]),
        eth_src=int.from_bytes(header[6:12]),
        vlan_tci=int.from_bytes(header[14:16]) if step.tunnel_tagged else None,
    )
    if step.tunnel == TunnelKind.PBB:
        return tunnel
    if step.tunnel_ipv6:
        first_word, ttl, src, dst = struct.unpack_from("!I3xB16s16s", packet)
        tos, transport = first_word >> 20 & 0xFF, packet[IPV6_SIZE:]
    else:
        tos, ttl, src, dst = struct.unpack_from("!xB6xB3x4s4s", packet)
        transport = packet[IPV4_SIZE:]
    tunnel = replace(tunnel, ipv6=bool(step.tunnel_ipv6), dscp=tos >> 2, ttl=ttl)
    tunnel = replace(tunnel, ip_src=int.from_bytes(src), ip_dst=int.from_bytes(dst))
    if step.tunnel == TunnelKind.NVGRE:
        flow_id = None if step.tunnel_entropy else transport[7]
        return replace(tunnel, id=int.from_bytes(transport[4:7]), flow_id=flow_id)
    src_port, dst_port = struct.unpack_from("!HH", transport)
    tunnel = replace(tunnel, src_port=0 if step.tunnel_entropy else src_port, dst_port=dst_port)
    if step.tunnel == TunnelKind.STT:
        return replace(tunnel, id=int.from_bytes(transport[28:36]))
    return replace(tunnel, id=int.from_bytes(transport[12:15]), options=transport[16:])
