"""What the checker keeps of a packet."""

from dataclasses import dataclass
from functools import lru_cache, partial
from ipaddress import ip_address
from struct import Struct
from zlib import crc32

from goldwire.check.findings import Finding, Rule, Severity
from goldwire.wire import Aeth, OpcodeInfo, Reth, gid_to_address

#: Source, destination, and the virtual networks that they are in, outermost first.
Hosts = tuple[bytes, bytes, tuple[int, ...]]

_LID_SIZE = 2
_DMA_LENGTH = slice(12, 16)
_RETH = Struct("!QII")
# A named tuple's own constructor is a Python function, and too slow to call for every READ.
_new_reth = partial(tuple.__new__, Reth)


def reverse(hosts: Hosts) -> Hosts:
    return hosts[1], hosts[0], hosts[2]


@lru_cache(maxsize=1024)
def address_text(address: bytes) -> str:
    if len(address) == _LID_SIZE:
        return f"LID {int.from_bytes(address)}"
    return str(ip_address(gid_to_address(address)))


def networks_text(hosts: Hosts) -> str:
    return "".join(f" in network {network}" for network in hosts[2])


@lru_cache(maxsize=1024)
def subject_text(hosts: Hosts, qp: int | None = None) -> str:
    target = "" if qp is None else f" QP {qp}"
    return f"{address_text(hosts[0])} > {address_text(hosts[1])}{target}{networks_text(hosts)}"


@dataclass(slots=True)
class Write:
    """A WRITE of several packets, as its first one describes it."""

    position: int
    length: int
    path_mtu: int


@dataclass(slots=True)
class Packet:
    """A well-formed packet. Only a digest of the payload is kept, except on QP 1."""

    frame: int
    time_ns: int | None
    hosts: Hosts
    src_port: int
    info: OpcodeInfo
    qp: int
    psn: int
    pkey: int
    #: The extended headers, as far as they were captured.
    headers: bytes
    #: Bytes of payload on the wire, and how many of them were captured.
    size: int
    captured: int
    #: The CRC-32 of the captured payload, continued from `digest_seed`.
    digest: int
    digest_seed: int = 0
    #: The IPv4 identification, which tells a resend from a copy if the sender varies it.
    ip_id: bytes = b""
    #: For a packet to QP 1, the captured payload.
    mad: bytes = b""
    #: The WRITE that this packet is known to be a part of.
    write: Write | None = None
    #: The latest resend of this packet.
    resend: "Packet | None" = None
    #: Whether it broke a rule. Later packets are not held to what it says.
    is_faulty: bool = False

    @property
    def payload_digest(self) -> int:
        """A digest of the captured payload alone."""
        # A CRC is linear, so the seed's share of it is the CRC of as many zeros.
        return self.digest ^ crc32(bytes(self.captured), self.digest_seed)

    @property
    def dma_length(self) -> int | None:
        """Of a packet whose opcode has a RETH. None if the capture cut it."""
        headers = self.headers
        return int.from_bytes(headers[_DMA_LENGTH]) if len(headers) >= _DMA_LENGTH.stop else None

    @property
    def reth(self) -> Reth | None:
        """Of a packet whose opcode has one. None if the capture cut it."""
        if len(self.headers) < _RETH.size:
            return None
        return _new_reth(_RETH.unpack_from(self.headers))

    @property
    def aeth(self) -> Aeth | None:
        """Of a response. None if it has none, or the capture cut it."""
        headers = self.headers
        return Aeth(headers[0], int.from_bytes(headers[1:4])) if len(headers) >= 4 else None

    @property
    def name(self) -> str:
        return f"{self.info.name} at PSN {self.psn}"

    def finding(self, rule: Rule, message: str) -> Finding:
        return rule.at(self.frame, message, subject_text(self.hosts, self.qp))

    def report(self, findings: list[Finding], rule: Rule, message: str) -> None:
        self.record(findings, self.finding(rule, message))

    def record(self, findings: list[Finding], finding: Finding | None) -> None:
        """Add a finding about this packet, if there is one, and remember a violation."""
        if finding:
            findings.append(finding)
            self.is_faulty |= finding.severity is Severity.VIOLATION
