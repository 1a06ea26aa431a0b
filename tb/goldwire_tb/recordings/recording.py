"""A recorded scenario: what each side was, what it did, what it sent and how it ended."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum

from goldwire.cm import CMEventType
from goldwire.errors import GoldwireError
from goldwire.verbs import QPChanges, QpState, QpType, SendFlags, WcStatus, WrOpcode
from goldwire.verbs.qp import GSI_QPN
from goldwire.wire import OPCODES, Decoded, Packet

SIDES = ("A", "B")

# In a work request's Q_Key, this bit asks for the QP's own.
CONTROLLED_QKEY = 1 << 31

# A completion by the recordings' own keys. A recording may give just `wr_id` and `status`.
Completion = dict[str, object]


class Mismatch(GoldwireError):
    """The device and the recording differ, or the recording contradicts itself."""


class Action(Enum):
    """What the link did to a frame."""

    DELIVER = "deliver"
    DROP = "drop"
    DUPLICATE = "duplicate"
    CORRUPT = "flip_bit0_of_last_icrc_byte"
    REORDER = "deliver_after_next"


class Kind(Enum):
    REQUEST = "request"
    RESPONSE = "response"
    MANAGEMENT = "management datagram"


def kind_of(packet: Packet) -> Kind:
    if packet.deth and packet.dest_qp == GSI_QPN:
        return Kind.MANAGEMENT
    info = OPCODES.get(packet.opcode)
    return Kind.RESPONSE if info and info.is_response else Kind.REQUEST


def peer_of(side: str) -> str:
    return SIDES[1 - SIDES.index(side)]


@dataclass(frozen=True)
class Frame:
    """A frame as sent. Only one that was malformed on purpose has no `decoded`."""

    number: int
    sender: str
    data: bytes
    decoded: Decoded | None
    action: Action

    @property
    def packet(self) -> Packet:
        assert self.decoded is not None
        return self.decoded.packet

    @property
    def kind(self) -> Kind | None:
        return kind_of(self.packet) if self.decoded else None

    @property
    def vlan(self) -> int | None:
        return (
            self.decoded.route.vlans[0].vid if self.decoded and self.decoded.route.vlans else None
        )

    @property
    def is_sound(self) -> bool:
        """Whether the frame arrives as a valid packet."""
        return self.decoded is not None and self.action not in (Action.DROP, Action.CORRUPT)


@dataclass(frozen=True, kw_only=True)
class Area:
    """A buffer. `samples` are offsets with the bytes that stand there at the end."""

    base: int
    initial: bytes
    final_sha256: str
    samples: tuple[tuple[int, bytes], ...] = ()
    unchanged: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Region:
    """A registered part of an area. One that the recording does not show has no key."""

    addr: int
    length: int
    access: int
    key: int | None = None


@dataclass(frozen=True, kw_only=True)
class Work:
    """A work request. A receive has no opcode. Without `lkey`, the address finds the region."""

    wr_id: int
    addr: int
    length: int
    lkey: int | None = None
    opcode: WrOpcode | None = None
    flags: int = SendFlags.SIGNALED
    window_access: int = 0
    operands: Mapping[str, int] = field(default_factory=dict)  # keywords of SendWR

    @property
    def has_controlled_qkey(self) -> bool:
        return bool(self.operands.get("remote_qkey", 0) & CONTROLLED_QKEY)


@dataclass(frozen=True, kw_only=True)
class Step:
    """What a program did once `after_frame` frames had passed: store bytes, then post."""

    side: str
    after_frame: int
    store: tuple[int, bytes] | None = None
    works: tuple[Work, ...] = ()

    @property
    def posts_receives(self) -> bool:
        return bool(self.works) and self.works[0].opcode is None


def in_order(steps: Iterable[Step]) -> tuple[Step, ...]:
    """Merge the steps of two programs. At the same moment, receives are posted first."""
    return tuple(sorted(steps, key=lambda step: (step.after_frame, not step.posts_receives)))


@dataclass(frozen=True, kw_only=True)
class Handshake:
    """A side's part in connection management. A server that is not running has no port."""

    is_active: bool
    port: int | None
    events: tuple[tuple[CMEventType, int], ...]  # each with its status


@dataclass(frozen=True, kw_only=True)
class Party:
    """A side that Linux played."""

    name: str
    mac: str
    ip: str
    peer_mac: str
    peer_ip: str
    vlan: int | None = None
    hop_limit: int
    traffic_class: int = 0
    flow_label: int = 0
    qp_type: QpType
    qpn: int | None
    attributes: QPChanges
    handshake: Handshake | None = None
    areas: tuple[Area, ...]
    regions: tuple[Region, ...]
    completions: tuple[Completion, ...]
    async_events: tuple[str, ...] = ()
    final_state: QpState

    def failed_with(self, status: WcStatus) -> bool:
        return any(completion["status"] == status.name for completion in self.completions)


@dataclass(frozen=True, kw_only=True)
class Recording:
    """A side whose frames were made by a script proves nothing, and is not among `parties`."""

    parties: Mapping[str, Party]
    timeline: tuple[Step, ...]
    frames: tuple[Frame, ...]

    def sent_by(self, side: str, kind: Kind) -> list[Frame]:
        return [frame for frame in self.frames if frame.sender == side and frame.kind == kind]

    def works(self, side: str, *, receives: bool) -> list[Work]:
        works = (work for step in self.timeline if step.side == side for work in step.works)
        return [work for work in works if (work.opcode is None) == receives]

    def arrivals(self, side: str) -> Iterator[tuple[int, Frame]]:
        """Yield what reached a side, in order, each with the number of the frame it came with."""
        held: list[Frame] = []
        for frame in self.frames:
            if frame.sender == side or frame.action == Action.DROP:
                continue
            if frame.action == Action.REORDER:
                held.append(frame)
                continue
            copies = 2 if frame.action == Action.DUPLICATE else 1
            for arrived in [frame] * copies + held:
                yield frame.number, arrived
            held = []
