"""The messages of the vhost-user protocol, and how they cross a UNIX socket."""

import os
import socket
from enum import IntEnum
from struct import Struct
from typing import Any, NamedTuple

from goldwire.errors import GoldwireError

PROTOCOL_FEATURES = 1 << 30  # among the virtio features
MULTIQUEUE = 1 << 0  # among the protocol's own
RING_MASK = 0xFF
NO_DESCRIPTOR = 1 << 8

WORD = Struct("=Q")
RING_STATE = Struct("=II")  # ring, value
RING_ADDRESSES = Struct("=IIQQQQ")  # ring, flags, descriptors, used, available, log
REGION_COUNT = Struct("=II")
REGION = Struct("=QQQQ")  # guest address, size, the front end's address, offset in the file

_HEADER = Struct("=III")  # request, flags, payload bytes
_VERSION = 1
_VERSION_MASK = 3
_REPLY = 4
_MOST_REGIONS = 8
_LONGEST_PAYLOAD = REGION_COUNT.size + _MOST_REGIONS * REGION.size


class VhostUserError(GoldwireError):
    """The front end sent what this back end cannot carry out."""


class Request(IntEnum):
    GET_FEATURES = 1
    SET_FEATURES = 2
    SET_OWNER = 3
    RESET_OWNER = 4
    SET_MEM_TABLE = 5
    SET_VRING_NUM = 8
    SET_VRING_ADDR = 9
    SET_VRING_BASE = 10
    GET_VRING_BASE = 11
    SET_VRING_KICK = 12
    SET_VRING_CALL = 13
    SET_VRING_ERR = 14
    GET_PROTOCOL_FEATURES = 15
    SET_PROTOCOL_FEATURES = 16
    GET_QUEUE_NUM = 17
    SET_VRING_ENABLE = 18


class Message(NamedTuple):
    request: Request
    payload: bytes
    descriptors: list[int]  # files, which whoever receives the message must close

    def fields(self, layout: Struct, offset: int = 0) -> tuple[Any, ...]:
        if len(self.payload) < offset + layout.size:
            needed = offset + layout.size
            raise VhostUserError(f"{self.request.name} has {len(self.payload)} of {needed} bytes")
        return layout.unpack_from(self.payload, offset)


def receive(connection: socket.socket) -> Message | None:
    """The next message, or None if the front end has gone."""
    try:
        header, descriptors, _, _ = socket.recv_fds(connection, _HEADER.size, _MOST_REGIONS)
    except ConnectionResetError:
        return None
    if not header:
        return None
    try:
        header += _read(connection, _HEADER.size - len(header))
        number, flags, length = _HEADER.unpack(header)
        if flags & _VERSION_MASK != _VERSION:
            raise VhostUserError(f"the front end speaks version {flags & _VERSION_MASK}, not 1")
        if number not in list(Request):
            raise VhostUserError(f"request {number} is not supported")
        if length > _LONGEST_PAYLOAD:
            raise VhostUserError(f"{Request(number).name} cannot have {length} bytes")
        return Message(Request(number), _read(connection, length), descriptors)
    except VhostUserError:
        for descriptor in descriptors:
            os.close(descriptor)
        raise


def reply(connection: socket.socket, request: Request, payload: bytes) -> None:
    connection.sendall(_HEADER.pack(request, _VERSION | _REPLY, len(payload)) + payload)


def _read(connection: socket.socket, length: int) -> bytes:
    data = b""
    while len(data) < length:
        more = connection.recv(length - len(data))
        if not more:
            raise VhostUserError("the front end went in the middle of a message")
        data += more
    return data
