"""The C++ of the batched agents, which is linked into the simulator that runs this process."""

import ctypes
import struct
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_uint, c_uint64, c_void_p
from typing import Any

# Takes a record's time in ns, the two numbers whose meaning its agent defines, and its bytes.
Listener = Callable[[int, int, int, bytes], None]

_RECORD_HEADER = struct.Struct("=IIQQQ")

_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "clear": (None, []),
    "drain": (c_void_p, [POINTER(c_uint64)]),
    "set_stalls": (None, [c_int, c_double, c_uint]),
    "pending": (c_uint64, [c_int]),
    "stream_create": (c_int, [c_uint64, c_uint]),
    "stream_send": (None, [c_int, c_char_p, c_uint64, c_uint64]),
    "probe_create": (c_int, [c_uint]),
    "registers_create": (c_int, [c_uint64]),
    "registers_queue": (None, [c_int, c_uint, c_uint, c_uint]),
    "memory_create": (c_int, [c_uint64, c_uint, c_uint64]),
    "memory_read": (None, [c_int, c_uint64, c_char_p, c_uint64]),
    "memory_write": (None, [c_int, c_uint64, c_char_p, c_uint64]),
    "memory_share": (None, [c_int, c_uint64, c_void_p, c_uint64]),
    "memory_set_latency": (None, [c_int, c_uint, c_uint]),
    "memory_add_fault": (None, [c_int, c_uint64, c_uint64]),
    "memory_clear_faults": (None, [c_int]),
    "memory_erase": (None, [c_int]),
}


class Native:
    """Starts afresh: the C++ agents of any earlier test are destroyed."""

    def __init__(self) -> None:
        self.library = ctypes.PyDLL(None)
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(self.library, f"gw_tb_{name}")
            function.restype, function.argtypes = result, arguments
        self.library.gw_tb_clear()
        self.listeners: dict[int, Listener] = {}

    def drain(self) -> None:
        """Give every record logged since the last call to its listener, in the order of time."""
        size = c_uint64()
        records = ctypes.string_at(self.library.gw_tb_drain(size), size.value)
        unpack, header_size = _RECORD_HEADER.unpack_from, _RECORD_HEADER.size
        end, total = 0, len(records)
        while end < total:
            handle, length, now_ns, a, b = unpack(records, end)
            start = end + header_size
            end = start + length
            self.listeners[handle](now_ns, a, b, records[start:end])
