"""Subnet management packets and the attributes that a channel adapter answers."""

from collections.abc import Mapping
from enum import IntEnum

from goldwire.wire import Deth, Framing, Opcode, Packet, Route, Service, encode

MAD_SIZE = 256
SMP_DATA_OFFSET = 64
SMP_DATA_SIZE = 64
MAD_VERSION = 1
SMI_QPN = 0
MANAGEMENT_LANE = 15
PERMISSIVE_LID = 0xFFFF
FIRST_MULTICAST_LID = 0xC000
SMP_OPCODE = Service.UD | Opcode.SEND_ONLY


class ManagementClass(IntEnum):
    LID_ROUTED = 0x01
    DIRECTED_ROUTE = 0x81


class Method(IntEnum):
    GET = 0x01
    SET = 0x02
    GET_RESPONSE = 0x81


class Status(IntEnum):
    OK = 0x00
    BAD_VERSION = 0x04
    UNSUPPORTED_METHOD = 0x08
    UNSUPPORTED_ATTRIBUTE = 0x0C
    BAD_VALUE = 0x1C


class Attribute(IntEnum):
    NODE_INFO = 0x11
    PORT_INFO = 0x15
    SL_TO_VL_TABLE = 0x17


class Layout:
    """Big-endian fields, each as (byte offset, bits before it in that byte, width)."""

    def __init__(self, size: int, **fields: tuple[int, int, int]) -> None:
        self._size = size
        self._fields = {
            name: (8 * (size - offset) - skipped - width, (1 << width) - 1)
            for name, (offset, skipped, width) in fields.items()
        }

    def unpack(self, data: bytes) -> dict[str, int]:
        bits = int.from_bytes(data[: self._size])
        return {name: bits >> shift & mask for name, (shift, mask) in self._fields.items()}

    def pack(self, values: Mapping[str, int], over: bytes = b"") -> bytes:
        """Return the record. What `values` leaves out is as in `over`, or else zero."""
        bits = int.from_bytes(over)
        for name, value in values.items():
            shift, mask = self._fields[name]
            bits = bits & ~(mask << shift) | value << shift
        return bits.to_bytes(self._size)


SMP_HEADER = Layout(
    SMP_DATA_OFFSET,
    base_version=(0, 0, 8),
    management_class=(1, 0, 8),
    class_version=(2, 0, 8),
    method=(3, 0, 8),
    is_returning=(4, 0, 1),
    status=(4, 1, 15),
    hop_pointer=(6, 0, 8),
    hop_count=(7, 0, 8),
    attribute=(16, 0, 16),
    modifier=(20, 0, 32),
    m_key=(24, 0, 64),
    directed_slid=(32, 0, 16),
    directed_dlid=(34, 0, 16),
)

NODE_INFO = Layout(
    SMP_DATA_SIZE,
    base_version=(0, 0, 8),
    class_version=(1, 0, 8),
    node_type=(2, 0, 8),
    ports=(3, 0, 8),
    system_guid=(4, 0, 64),
    node_guid=(12, 0, 64),
    port_guid=(20, 0, 64),
    partition_cap=(28, 0, 16),
    local_port=(36, 0, 8),
)

PORT_INFO = Layout(
    SMP_DATA_SIZE,
    m_key=(0, 0, 64),
    gid_prefix=(8, 0, 64),
    lid=(16, 0, 16),
    sm_lid=(18, 0, 16),
    capability_mask=(20, 0, 32),
    local_port=(28, 0, 8),
    width_enabled=(29, 0, 8),
    width_supported=(30, 0, 8),
    width_active=(31, 0, 8),
    speed_supported=(32, 0, 4),
    state=(32, 4, 4),
    physical_state=(33, 0, 4),
    m_key_protection=(34, 0, 2),
    lmc=(34, 5, 3),
    speed_active=(35, 0, 4),
    speed_enabled=(35, 4, 4),
    neighbor_mtu=(36, 0, 4),
    sm_sl=(36, 4, 4),
    vl_cap=(37, 0, 4),
    mtu_cap=(41, 4, 4),
    operational_vls=(43, 0, 4),
    m_key_violations=(44, 0, 16),
    p_key_violations=(46, 0, 16),
    q_key_violations=(48, 0, 16),
    guid_cap=(50, 0, 8),
)


def smp_frame(mad: bytes, *, slid: int, dlid: int, service_level: int = 0) -> bytes:
    """Return the frame that carries a MAD from one QP0 to another."""
    route = Route(
        Framing.IB_LOCAL,
        slid=slid,
        dlid=dlid,
        service_level=service_level,
        virtual_lane=MANAGEMENT_LANE,
    )
    return encode(route, Packet(SMP_OPCODE, SMI_QPN, 0, mad, deth=Deth(0, SMI_QPN)))
