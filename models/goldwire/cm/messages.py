"""Connection management messages, and the 256-byte MADs that carry them."""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from struct import Struct
from typing import Any, ClassVar

MAD_SIZE = 256
NO_LID = 0xFFFF

_HEADER = Struct("!4sHHQHHI")
_CM_SEND = bytes([1, 7, 2, 3])  # base version, class, class version and method
_BODY_SIZE = MAD_SIZE - _HEADER.size


class RejectReason(IntEnum):
    """The reasons that this implementation gives. A peer may give others."""

    NO_RESOURCES = 3
    TIMEOUT = 4
    INVALID_SERVICE_ID = 8
    INVALID_TRANSPORT_TYPE = 9
    STALE_CONNECTION = 10
    INVALID_MTU = 26
    CONSUMER = 28


class Rejected(IntEnum):
    """The message that a REJ answers."""

    REQ = 0
    REP = 1
    OTHER = 2


class Transport(IntEnum):
    RC = 0
    UC = 1


def _bits(byte: int, width: int, *, skip: int = 0) -> Any:
    """A number that starts `skip` bits into the byte at this offset after the MAD header."""
    return field(default=0, metadata={"start": 8 * byte + skip, "width": width})


def _octets(byte: int, size: int) -> Any:
    """Bytes, which are padded with zeros."""
    return field(default=b"", metadata={"start": 8 * byte, "width": 8 * size})


@dataclass(frozen=True, kw_only=True)
class Message:
    ATTRIBUTE: ClassVar[int]

    tid: int = 0
    local_id: int = _bits(0, 32)

    def pack(self) -> bytes:
        body = 0
        for name, shift, width, is_bytes in _layout(type(self)):
            value = getattr(self, name)
            if is_bytes:
                value = int.from_bytes(value.ljust(width // 8, b"\0"))
            if value >> width:
                raise ValueError(f"{type(self).__name__}.{name} does not fit in {width} bits")
            body |= value << shift
        header = _HEADER.pack(_CM_SEND, 0, 0, self.tid, self.ATTRIBUTE, 0, 0)
        return header + body.to_bytes(_BODY_SIZE)

    @classmethod
    def private_size(cls) -> int:
        return next(width // 8 for name, _, width, _ in _layout(cls) if name == "private_data")


@dataclass(frozen=True, kw_only=True)
class Req(Message):
    ATTRIBUTE = 0x10

    service_id: int = _bits(8, 64)
    guid: int = _bits(16, 64)
    qkey: int = _bits(28, 32)
    qpn: int = _bits(32, 24)
    responder_resources: int = _bits(35, 8)
    initiator_depth: int = _bits(39, 8)
    remote_cm_timeout: int = _bits(43, 5)
    transport: int = _bits(43, 2, skip=5)
    flow_control: int = _bits(43, 1, skip=7)
    starting_psn: int = _bits(44, 24)
    local_cm_timeout: int = _bits(47, 5)
    retry_count: int = _bits(47, 3, skip=5)
    pkey: int = _bits(48, 16)
    mtu_code: int = _bits(50, 4)
    rnr_retry_count: int = _bits(50, 3, skip=5)
    max_cm_retries: int = _bits(51, 4)
    srq: int = _bits(51, 1, skip=4)
    local_lid: int = _bits(52, 16)
    remote_lid: int = _bits(54, 16)
    local_gid: bytes = _octets(56, 16)
    remote_gid: bytes = _octets(72, 16)
    flow_label: int = _bits(88, 20)
    packet_rate: int = _bits(91, 6, skip=2)
    traffic_class: int = _bits(92, 8)
    hop_limit: int = _bits(93, 8)
    sl: int = _bits(94, 4)
    subnet_local: int = _bits(94, 1, skip=4)
    ack_timeout: int = _bits(95, 5)
    private_data: bytes = _octets(140, 92)


@dataclass(frozen=True, kw_only=True)
class Reply(Message):
    """Every message but the REQ names the peer's end of the connection too."""

    remote_id: int = _bits(4, 32)


@dataclass(frozen=True, kw_only=True)
class Rej(Reply):
    ATTRIBUTE = 0x12

    rejected: int = _bits(8, 2)
    info_length: int = _bits(9, 7)
    reason: int = _bits(10, 16)
    info: bytes = _octets(12, 72)
    private_data: bytes = _octets(84, 148)


@dataclass(frozen=True, kw_only=True)
class Rep(Reply):
    ATTRIBUTE = 0x13

    qkey: int = _bits(8, 32)
    qpn: int = _bits(12, 24)
    starting_psn: int = _bits(20, 24)
    responder_resources: int = _bits(24, 8)
    initiator_depth: int = _bits(25, 8)
    target_ack_delay: int = _bits(26, 5)
    failover: int = _bits(26, 2, skip=5)
    flow_control: int = _bits(26, 1, skip=7)
    rnr_retry_count: int = _bits(27, 3)
    srq: int = _bits(27, 1, skip=3)
    guid: int = _bits(28, 64)
    private_data: bytes = _octets(36, 196)


@dataclass(frozen=True, kw_only=True)
class Rtu(Reply):
    ATTRIBUTE = 0x14

    private_data: bytes = _octets(8, 224)


@dataclass(frozen=True, kw_only=True)
class Dreq(Reply):
    ATTRIBUTE = 0x15

    remote_qpn: int = _bits(8, 24)
    private_data: bytes = _octets(12, 220)


@dataclass(frozen=True, kw_only=True)
class Drep(Reply):
    ATTRIBUTE = 0x16

    private_data: bytes = _octets(8, 224)


_BY_ATTRIBUTE = {kind.ATTRIBUTE: kind for kind in (Req, Rej, Rep, Rtu, Dreq, Drep)}


def unpack_message(mad: bytes) -> Message | None:
    """Return the message in a MAD, or None if it holds none of those above."""
    if len(mad) != MAD_SIZE:
        return None
    class_and_method, _, _, tid, attribute, _, _ = _HEADER.unpack_from(mad)
    kind = _BY_ATTRIBUTE.get(attribute)
    if class_and_method != _CM_SEND or kind is None:
        return None
    body = int.from_bytes(mad[_HEADER.size :])
    values: dict[str, Any] = {}
    for name, shift, width, is_bytes in _layout(kind):
        value = body >> shift & (1 << width) - 1
        values[name] = value.to_bytes(width // 8) if is_bytes else value
    return kind(tid=tid, **values)


def _layout(kind: type[Message]) -> list[tuple[str, int, int, bool]]:
    """Return each field's name, its shift and width in the body, and whether it is bytes."""
    layout = []
    for member in fields(kind):
        if member.metadata:
            start, width = member.metadata["start"], member.metadata["width"]
            shift = 8 * _BODY_SIZE - start - width
            layout.append((member.name, shift, width, isinstance(member.default, bytes)))
    return layout
