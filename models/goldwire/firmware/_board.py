"""Carries out the calls that firmware/sim/board.c sends."""

import socket
import struct
import sys
import time
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import BinaryIO

from goldwire.driver import RegisterBus
from goldwire.fabric import Device, Fabric
from goldwire.hca import Hca

_REQUEST = struct.Struct("=4Q")
_ANSWER = struct.Struct("=q")
_PIPELINE = 64  # its device number, which follows those of the HCAs
_PAGE_BYTES = 4096
_HEAP_BYTES = 256 << 20
_REGISTER_SPACE = 1 << 16
_POLL_NS = 2000
_EINVAL, _ENOTSUP = -22, -95


class _Call(IntEnum):
    EXISTS = 0
    READ32 = 1
    WRITE32 = 2
    DELAY = 3
    DMA_READ = 4
    DMA_WRITE = 5
    DMA_ALLOC = 6
    WAIT_FOR_INTERRUPT = 7
    INJECT_SEND_ERROR = 8
    INJECT_RECEIVE_ERROR = 9
    INJECT_EVENT = 10


class BadCall(Exception):
    """On a board it would be a bus error."""


class Board:
    def __init__(
        self,
        hcas: Sequence[Device],
        fabric: Fabric | None,
        pipeline: RegisterBus | None,
        timeout_s: float | None,
    ) -> None:
        if len(hcas) > _PIPELINE:
            raise ValueError(f"a board has at most {_PIPELINE} HCAs, not {len(hcas)}")
        self._hcas = hcas
        self._fabric = fabric
        self._buses: dict[int, RegisterBus] = dict(enumerate(hcas))
        if pipeline is not None:
            self._buses[_PIPELINE] = pipeline
        self._free_from = [_PAGE_BYTES] * len(hcas)  # address 0 stands for no memory
        self._deadline = None if timeout_s is None else time.monotonic() + timeout_s

    def seconds_left(self) -> float | None:
        if self._deadline is None:
            return None
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def serve(self, connection: socket.socket) -> None:
        """Return when the program has closed its end."""
        with connection.makefile("rb") as stream:
            try:
                while True:
                    connection.settimeout(self.seconds_left())
                    call, device, first, second = _REQUEST.unpack(_take(stream, _REQUEST.size))
                    answer = self._perform(_Call(call), device, first, second, stream)
                    if isinstance(answer, int):
                        connection.sendall(_ANSWER.pack(answer))
                    elif answer:
                        connection.sendall(answer)
            except (EOFError, ConnectionError):
                return

    def _perform(
        self, call: _Call, device: int, first: int, second: int, stream: BinaryIO
    ) -> int | bytes | None:
        match call:
            case _Call.EXISTS:
                return device in self._buses
            case _Call.READ32:
                return self._buses[device].read32(_register(first))
            case _Call.WRITE32:
                self._buses[device].write32(_register(first), second)
            case _Call.DELAY:
                self._delay(device, first)
            case _Call.DMA_READ:
                return self._hca_with(device, first, second).memory.read(first, second)
            case _Call.DMA_WRITE:
                self._hca_with(device, first, second).memory.write(first, _take(stream, second))
            case _Call.DMA_ALLOC:
                return self._allocate(device, first)
            case _Call.WAIT_FOR_INTERRUPT:
                return self._wait_for_interrupt(device, first)
            case _:
                return _inject(self._hca(device), call, first, second)
        return None

    def _hca(self, index: int) -> Device:
        if index >= len(self._hcas):
            raise BadCall(f"device {index} is none of the board's {len(self._hcas)} HCAs")
        return self._hcas[index]

    def _hca_with(self, index: int, address: int, length: int) -> Device:
        hca = self._hca(index)
        if address + length > hca.memory.size:
            raise BadCall(f"{length} bytes at {address:#x} are outside the memory of HCA {index}")
        return hca

    def _delay(self, device: int, duration_ns: int) -> None:
        if self._fabric is None or device == _PIPELINE:
            self._buses[device].wait(duration_ns)
        else:
            self._fabric.run(duration_ns)

    def _allocate(self, index: int, length: int) -> int:
        memory, address = self._hca(index).memory, self._free_from[index]
        if address + length > min(memory.size, _HEAP_BYTES):
            return 0
        memory.write(address, bytes(length))
        self._free_from[index] += length + -length % _PAGE_BYTES
        return address

    def _wait_for_interrupt(self, index: int, timeout_ns: int) -> bool:
        hca = self._hca(index)
        if not hasattr(hca, "interrupt"):
            self._delay(index, min(timeout_ns, _POLL_NS))
            return True
        if self._fabric is not None:
            return self._fabric.run_until(lambda: hca.interrupt, timeout_ns)
        while timeout_ns > 0 and not hca.interrupt:
            hca.wait(min(timeout_ns, _POLL_NS))
            timeout_ns -= _POLL_NS
        return bool(hca.interrupt)


def _take(stream: BinaryIO, length: int) -> bytes:
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data


def _register(offset: int) -> int:
    if offset % 4 or offset >= _REGISTER_SPACE:
        raise BadCall(f"register offset {offset:#x} is not a multiple of 4 below 0x10000")
    return offset


def _inject(hca: Device, call: _Call, first: int, second: int) -> int:
    if not isinstance(hca, Hca):
        return _ENOTSUP
    injections: dict[_Call, Callable[[int, int], None]] = {
        _Call.INJECT_SEND_ERROR: hca.inject_send_error,
        _Call.INJECT_RECEIVE_ERROR: hca.inject_receive_error,
        _Call.INJECT_EVENT: hca.inject_event,
    }
    try:
        injections[call](first, second)
    except ValueError as refusal:
        print(f"goldwire: {refusal}", file=sys.stderr)
        return _EINVAL
    return 0
