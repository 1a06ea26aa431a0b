"""From a located packet to a `Packet`, judging its lengths, versions and CRCs on the way."""

from struct import Struct, error
from zlib import crc32

from goldwire.capture import Record
from goldwire.check.cuts import Cuts
from goldwire.check.diagnosis import diagnose
from goldwire.check.envelope import ENVELOPE_READERS, Broken
from goldwire.check.findings import Finding, Rule
from goldwire.check.locate import Tunnel
from goldwire.check.packet import Packet, subject_text
from goldwire.wire import (
    CNP_OPCODE,
    DEFAULT_PKEY,
    ETHERNET_SIZE,
    ICRC_SIZE,
    IPV4_SIZE,
    OPCODES,
    PSN_MASK,
    SERVICE_MASK,
    UDP_SIZE,
    VCRC_SIZE,
    Ecn,
    Framing,
    Malformed,
    Service,
    icrc,
    internet_checksum,
    vcrc,
)
from goldwire.wire.crc import BTH_OFFSETS
from goldwire.wire.transport import BTH_SIZE, QPN_MASK

CM_QP = 1

_BTH = Struct("!BBHII")
_FECN = 1 << 31
_VERSION_MASK = 0x0F
_IP_ID_AT = 4
_CONGESTED = Ecn.CE
_IPV4 = Framing.ROCE_V2_IPV4
_ROCE_V2 = (Framing.ROCE_V2_IPV4, Framing.ROCE_V2_IPV6)
_NATIVE = frozenset({Framing.IB_LOCAL, Framing.IB_GLOBAL})

#: InfiniBand and RoCEv1 give their CNP another opcode than RoCEv2 does.
_KNOWN_OPCODES = {**OPCODES, Service.CNP: OPCODES[CNP_OPCODE]}
#: FLUSH and ATOMIC WRITE, which are later additions to RC.
_NEWER_OPCODES = (0x1C, 0x1D)
#: The sizes to which switches cut mirrored frames, without telling the capture.
_MIRROR_SLICES = (64, 96, 128, 192, 256)
_SERVER_PORTS = range(1, 1024)


class Dissector:
    """Judges what a receiver checks before it looks at a connection."""

    def __init__(self, findings: list[Finding], cuts: Cuts) -> None:
        self._findings = findings
        self._cuts = cuts
        self.rdma_packets = 0

    def dissect(
        self, record: Record, framing: Framing, start: int, tunnel: Tunnel
    ) -> Packet | None:
        """Return the packet, or None if a receiver would drop it or too little was captured."""
        if _is_reply_to_client(record.data, framing, start):
            return None
        self.rdma_packets += 1
        try:
            return self._dissect(record, framing, start, tunnel)
        except Broken as broken:
            self._report(record, framing, start, tunnel, broken)
        except (IndexError, error, Malformed):
            if len(record.data) < record.wire_length or tunnel.may_be_partial:
                self._cuts.add(record, in_headers=True)
            else:
                message = f"the frame ends inside its headers, after {len(record.data)} bytes"
                self._findings.append(Rule.LENGTH.at(record.number, message))
        return None

    def _dissect(self, record: Record, framing: Framing, start: int, tunnel: Tunnel) -> Packet:
        data = record.data
        src, dst, port, ecn, bth, end = ENVELOPE_READERS[framing](data, start)
        crc_at = end - ICRC_SIZE
        if bth + BTH_SIZE > crc_at:
            raise Broken(Rule.LENGTH, f"{max(end - bth, 0)} bytes cannot hold a BTH and an ICRC")
        is_whole = end <= len(data) and end <= tunnel.end
        if not is_whole:
            _check_shortfall(record, tunnel, end)
            data = data[: tunnel.end]
        opcode, flags, pkey, qp_word, psn_word = _BTH.unpack_from(data, bth)
        hosts, qp = (src, dst, tunnel.networks), qp_word & QPN_MASK

        if framing is _IPV4:
            if internet_checksum(data[start : start + IPV4_SIZE]):
                message = "the IPv4 header checksum is wrong"
                self._note(Rule.IP_CHECKSUM, record, message, subject_text(hosts, qp))
        elif framing in _NATIVE:
            self._check_vcrc(record, end, subject_text(hosts, qp))
        if is_whole and icrc(framing, data[start:crc_at]) != data[crc_at:end]:
            message = _explain_icrc(framing, data, start, crc_at)
            self._note(Rule.ICRC, record, message, subject_text(hosts, qp))

        info = _KNOWN_OPCODES.get(opcode)
        if info is None or flags & _VERSION_MASK:
            raise _unusable_bth(opcode, flags & _VERSION_MASK)
        payload_at = bth + BTH_SIZE + info.extensions_size
        pad = flags >> 4 & 3
        size = crc_at - payload_at - pad
        if size < 0 or (crc_at - bth) & 3:
            raise _misfit(info.name, crc_at - payload_at, pad)
        if not is_whole:
            self._cuts.add(record, in_headers=len(data) < payload_at)

        payload = data[payload_at : payload_at + size]
        packet = Packet(
            record.number,
            record.time_ns,
            hosts,
            port,
            info,
            qp,
            psn_word & PSN_MASK,
            pkey,
            data[bth + BTH_SIZE : payload_at],
            size,
            len(payload),
            crc32(payload),
            ip_id=data[start + _IP_ID_AT : start + _IP_ID_AT + 2] if framing is _IPV4 else b"",
            mad=payload if qp == CM_QP else b"",
        )
        if ecn == _CONGESTED or qp_word & _FECN or tunnel.congested:
            message = f"{packet.name} is marked as having met congestion"
            self._findings.append(packet.finding(Rule.ECN_MARK, message))
        return packet

    def _check_vcrc(self, record: Record, end: int, subject: str) -> None:
        # Some capture tools leave the VCRC out.
        if record.wire_length not in (end, end + VCRC_SIZE):
            message = f"the LRH states {end} bytes and a VCRC, but {record.wire_length} were sent"
            raise Broken(Rule.LENGTH, message)
        sent = record.data[end:]
        if len(sent) == VCRC_SIZE and sent != (right := vcrc(record.data[:end])):
            message = f"the VCRC is {sent.hex()} but should be {right.hex()}"
            self._note(Rule.VCRC, record, message, subject)

    def _note(self, rule: Rule, record: Record, message: str, subject: str) -> None:
        self._findings.append(rule.at(record.number, message, subject))

    def _report(
        self, record: Record, framing: Framing, start: int, tunnel: Tunnel, broken: Broken
    ) -> None:
        """Report a dropped packet, with as much of its address as can be trusted."""
        try:
            src, dst, _, _, bth, _ = ENVELOPE_READERS[framing](record.data, start)
        except Broken:
            self._note(broken.rule, record, broken.message, "")
            return
        bth_bytes = record.data[bth : bth + BTH_SIZE]
        qp = int.from_bytes(bth_bytes[5:8]) if len(bth_bytes) == BTH_SIZE else None
        subject = subject_text((src, dst, tunnel.networks), qp)
        self._note(broken.rule, record, broken.message, subject)


def _is_reply_to_client(data: bytes, framing: Framing, start: int) -> bool:
    """Say whether this is a server's reply to a client that happened to send from port 4791."""
    if framing not in _ROCE_V2:
        return False
    bth_at = start + BTH_OFFSETS[framing]
    udp = data[bth_at - UDP_SIZE : bth_at]
    if len(udp) < UDP_SIZE or int.from_bytes(udp[:2]) not in _SERVER_PORTS:
        return False
    payload_size = int.from_bytes(udp[4:6]) - UDP_SIZE
    if len(data) < bth_at + BTH_SIZE:
        return payload_size < BTH_SIZE
    opcode, flags, pkey, _, _ = _BTH.unpack_from(data, bth_at)
    is_plausible = opcode in _KNOWN_OPCODES and not flags & _VERSION_MASK and not payload_size % 4
    return not is_plausible and pkey != DEFAULT_PKEY


def is_cut_short_by_sender(record: Record, tunnel: Tunnel, end: int) -> bool:
    """Say whether the packet's end is missing, and neither capture nor mirror left it out."""
    is_short = end > min(record.wire_length, tunnel.end)
    return is_short and not tunnel.may_be_partial and record.wire_length not in _MIRROR_SLICES


def _check_shortfall(record: Record, tunnel: Tunnel, end: int) -> None:
    if is_cut_short_by_sender(record, tunnel, end):
        sent = min(record.wire_length, tunnel.end)
        message = f"the length field claims {end - sent} bytes more than the frame has"
        raise Broken(Rule.LENGTH, message)


def _explain_icrc(framing: Framing, data: bytes, start: int, crc_at: int) -> str:
    """Return what is wrong with the ICRC. Raise if the packet's contents cannot be trusted."""
    covered, sent = data[start:crc_at], data[crc_at : crc_at + ICRC_SIZE]
    message = f"the ICRC is {sent.hex()} but should be {icrc(framing, covered).hex()}"
    mistake = diagnose(framing, data[max(start - ETHERNET_SIZE, 0) : start], covered, sent)
    if mistake is None:
        raise Broken(Rule.ICRC, f"{message}; no usual mistake fits, so suspect corruption")
    return f"{message}: {mistake}"


def _unusable_bth(opcode: int, version: int) -> Broken:
    if version:
        return Broken(Rule.HEADER_VERSION, f"the BTH has transport version {version}, not 0")
    service = opcode & SERVICE_MASK
    if service in (Service.RC, Service.UC, Service.UD) and opcode not in _NEWER_OPCODES:
        message = f"opcode {opcode:#04x} is reserved in the {Service(service).name} service"
        return Broken(Rule.RESERVED_OPCODE, message)
    return Broken(Rule.UNJUDGED_OPCODE, f"opcode {opcode:#04x} has no rules here beyond its CRCs")


def _misfit(name: str, padded_size: int, pad: int) -> Broken:
    if padded_size < 0:
        return Broken(Rule.LENGTH, f"{name} is {-padded_size} bytes too short for its headers")
    if padded_size < pad:
        return Broken(Rule.PAD, f"{name} has a pad count of {pad}, but {padded_size} bytes to pad")
    message = f"{name} has {padded_size} bytes of payload and pad, not a multiple of 4"
    return Broken(Rule.PAD, message)
