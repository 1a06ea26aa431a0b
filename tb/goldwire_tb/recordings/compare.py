"""Compares a frame that the device sent with a recorded one."""

from dataclasses import fields

from goldwire.wire import OPCODES, Decoded, Framing, Packet
from goldwire_tb.recordings.allowances import Allowance, Used
from goldwire_tb.recordings.recording import Frame, Kind, Mismatch, Party

_KERNEL_HOP_LIMIT = 64


def describe(packet: Packet) -> str:
    info = OPCODES.get(packet.opcode)
    syndrome = f", syndrome {packet.aeth.syndrome:#04x}" if packet.aeth else ""
    return f"{info.name if info else hex(packet.opcode)} (PSN {packet.psn:#x}{syndrome})"


def difference(recorded: Packet, sent: Packet, kind: Kind) -> str | None:
    """Name the first field that differs and that the rules leave no freedom in."""
    free = {"mig_req"} if kind == Kind.RESPONSE else {"mig_req", "ack_request"}
    for name in (field.name for field in fields(Packet) if field.name not in free):
        theirs, ours = getattr(recorded, name), getattr(sent, name)
        if theirs == ours:
            continue
        if name != "payload":
            return f"{name} is {theirs} in the recording and {ours} from the device"
        if len(theirs) != len(ours):
            return f"the payload has {len(theirs)} bytes, and {len(ours)} from the device"
        at = next(at for at in range(len(ours)) if theirs[at] != ours[at])
        return f"payload byte {at} is {theirs[at]:#04x}, and {ours[at]:#04x} from the device"
    return None


def mismatch(frame: Frame, cause: str) -> Mismatch:
    return Mismatch(f"frame {frame.number}, {describe(frame.packet)}: {cause}")


def check_packet(frame: Frame, sent: Packet) -> None:
    assert frame.kind is not None
    if cause := difference(frame.packet, sent, frame.kind):
        raise mismatch(frame, cause)


def check_route(frame: Frame, sent: Decoded, party: Party, used: Used) -> None:
    assert frame.decoded is not None
    recorded = frame.decoded.route._replace(src_port=sent.route.src_port, ip_id=sent.route.ip_id)
    if frame.kind != Kind.MANAGEMENT:
        if recorded.hop_limit == _KERNEL_HOP_LIMIT != party.hop_limit:
            used.add(Allowance.OWN_HOP_LIMIT)
            recorded = recorded._replace(hop_limit=party.hop_limit)
        if (
            recorded.framing == Framing.ROCE_V2_IPV6
            and recorded.flow_label == 0 != party.flow_label
        ):
            used.add(Allowance.NO_FLOW_LABEL)
            recorded = recorded._replace(flow_label=party.flow_label)
    for name, theirs, ours in zip(recorded._fields, recorded, sent.route, strict=True):
        if theirs != ours:
            raise mismatch(frame, f"{name} is {theirs!r}, and {ours!r} from the device")
