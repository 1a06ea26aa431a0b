"""The subnet management agent: answers Get and Set of NodeInfo, PortInfo and the SL-to-VL table."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from goldwire.hca.config import code_of_mtu
from goldwire.hca.native.smp import (
    FIRST_MULTICAST_LID,
    MAD_SIZE,
    MAD_VERSION,
    NODE_INFO,
    PERMISSIVE_LID,
    PORT_INFO,
    SMP_DATA_OFFSET,
    SMP_DATA_SIZE,
    SMP_HEADER,
    Attribute,
    ManagementClass,
    Method,
    Status,
    smp_frame,
)
from goldwire.hca.port import PORT_NUMBER, PortState
from goldwire.regs.hca import Counter
from goldwire.wire import Route

if TYPE_CHECKING:
    from goldwire.hca.native.port import NativePort

DEFAULT_GID_PREFIX = 0xFE80 << 48
SERVICE_LEVELS = 16

#: How many data lanes each code of VLCap and OperationalVLs stands for.
_LANES_OF_CODE = {1: 1, 2: 2, 3: 4, 4: 8, 5: 15}
_CHANNEL_ADAPTER = 1
_SL_MAPPING_SUPPORTED = 1 << 6
_WIDTH_4X = 2
_SPEED_SDR = 1
_LINK_UP = 5
_MAX_HOPS = 63
_RETURN_PATH_OFFSET = 192
_MAX_VIOLATIONS = 0xFFFF
#: From this M_Key protection level on, a Get needs the key too.
_PROTECT_READS = 2
#: The moves that a Set may ask for, besides none (0) and Down.
_STATE_MOVES = {(PortState.INIT, PortState.ARMED), (PortState.ARMED, PortState.ACTIVE)}
_VIOLATIONS = {
    "p_key_violations": Counter.BAD_PKEY_CNTR,
    "q_key_violations": Counter.QKEY_VIOL_CNTR,
}


class _Refused(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


class ManagementAgent:
    def __init__(self, port: NativePort) -> None:
        self._port = port
        self._replies: deque[bytes] = deque()
        self.lanes_by_level = [0] * SERVICE_LEVELS
        #: The fields of PortInfo that a Set changes, the LID and the state aside.
        self.settings = {
            "m_key": 0,
            "m_key_protection": 0,
            "m_key_violations": 0,
            "gid_prefix": DEFAULT_GID_PREFIX,
            "sm_lid": 0,
            "sm_sl": 0,
            "lmc": 0,
            "neighbor_mtu": code_of_mtu(port.config.max_mtu),
            "operational_vls": max(_LANES_OF_CODE),
        }
        #: What each device counter held when its field in PortInfo was last cleared.
        self._cleared_at = dict.fromkeys(_VIOLATIONS, 0)

    @property
    def data_lanes(self) -> int:
        return _LANES_OF_CODE[self.settings["operational_vls"]]

    def take_turn(self) -> bytes | None:
        frame = self._replies.popleft()
        if self._replies:
            self._port.agenda.senders[self] = None
        is_sent = self._port.state is not PortState.DOWN
        self._port.counters[Counter.SENT_PKTS if is_sent else Counter.PORT_XMIT_DISCARDS] += 1
        return frame if is_sent else None

    def receive(self, route: Route, mad: bytes) -> bool:
        """Answer an SMP. Return false if it has to be dropped."""
        if len(mad) != MAD_SIZE:
            return False
        header = SMP_HEADER.unpack(mad)
        if not _ends_here(header, route) or not self._passes_m_key(header):
            return False
        data = mad[SMP_DATA_OFFSET:][:SMP_DATA_SIZE]
        try:
            status, data = Status.OK, self._answer(header, data)
        except _Refused as refusal:
            status = refusal.status
        self._reply(route, mad, header, status, data)
        return True

    def _passes_m_key(self, header: dict[str, int]) -> bool:
        settings = self.settings
        is_open = header["method"] == Method.GET and settings["m_key_protection"] < _PROTECT_READS
        if is_open or settings["m_key"] in (0, header["m_key"]):
            return True
        settings["m_key_violations"] = min(settings["m_key_violations"] + 1, _MAX_VIOLATIONS)
        return False

    def _reply(
        self, route: Route, mad: bytes, header: dict[str, int], status: Status, data: bytes
    ) -> None:
        is_directed = header["management_class"] == ManagementClass.DIRECTED_ROUTE
        changes = {"method": Method.GET_RESPONSE, "status": status, "is_returning": is_directed}
        reply = bytearray(mad)
        reply[:SMP_DATA_OFFSET] = SMP_HEADER.pack(changes, over=mad[:SMP_DATA_OFFSET])
        reply[SMP_DATA_OFFSET : SMP_DATA_OFFSET + SMP_DATA_SIZE] = data.ljust(SMP_DATA_SIZE, b"\0")
        if is_directed and header["hop_count"]:
            reply[_RETURN_PATH_OFFSET + header["hop_count"]] = PORT_NUMBER
        frame = smp_frame(
            bytes(reply), slid=route.dlid, dlid=route.slid, service_level=route.service_level
        )
        self._replies.append(frame)
        self._port.agenda.senders[self] = None

    def _answer(self, header: dict[str, int], data: bytes) -> bytes:
        if header["base_version"] != MAD_VERSION or header["class_version"] != MAD_VERSION:
            raise _Refused(Status.BAD_VERSION)
        if header["method"] not in (Method.GET, Method.SET):
            raise _Refused(Status.UNSUPPORTED_METHOD)
        is_set = header["method"] == Method.SET
        match header["attribute"]:
            case Attribute.NODE_INFO if not is_set:
                return self._node_info()
            case Attribute.PORT_INFO:
                if header["modifier"] > PORT_NUMBER:
                    raise _Refused(Status.BAD_VALUE)
                if is_set:
                    self._set_port_info(PORT_INFO.unpack(data))
                return self._port_info(
                    knows_key=is_set or header["m_key"] == self.settings["m_key"]
                )
            case Attribute.SL_TO_VL_TABLE:
                if is_set:
                    self.lanes_by_level = [int(digit, 16) for digit in data.hex()[:SERVICE_LEVELS]]
                    self._port.readdress()
                return bytes.fromhex("".join(f"{lane:x}" for lane in self.lanes_by_level))
        raise _Refused(Status.UNSUPPORTED_ATTRIBUTE)

    def _node_info(self) -> bytes:
        guid = self._port.guid
        return NODE_INFO.pack(
            {
                "base_version": MAD_VERSION,
                "class_version": MAD_VERSION,
                "node_type": _CHANNEL_ADAPTER,
                "ports": 1,
                "system_guid": guid,
                "node_guid": guid,
                "port_guid": guid,
                "partition_cap": self._port.config.pkeys,
                "local_port": PORT_NUMBER,
            }
        )

    def _port_info(self, *, knows_key: bool) -> bytes:
        port = self._port
        fields = self.settings | {
            "lid": port.lid,
            "state": port.state,
            "physical_state": _LINK_UP,
            "capability_mask": _SL_MAPPING_SUPPORTED,
            "local_port": PORT_NUMBER,
            "vl_cap": max(_LANES_OF_CODE),
            "mtu_cap": code_of_mtu(port.config.max_mtu),
            "guid_cap": port.config.gids,
        }
        fields |= dict.fromkeys(("width_enabled", "width_supported", "width_active"), _WIDTH_4X)
        fields |= dict.fromkeys(("speed_enabled", "speed_supported", "speed_active"), _SPEED_SDR)
        for name, counter in _VIOLATIONS.items():
            fields[name] = min(port.counters[counter] - self._cleared_at[name], _MAX_VIOLATIONS)
        if self.settings["m_key_protection"] and not knows_key:
            fields["m_key"] = 0
        return PORT_INFO.pack(fields)

    def _set_port_info(self, fields: dict[str, int]) -> None:
        port, state = self._port, fields["state"]
        for name in ("neighbor_mtu", "operational_vls"):
            fields[name] = fields[name] or self.settings[name]
        is_valid = (
            0 < fields["lid"] < FIRST_MULTICAST_LID
            and fields["sm_lid"] < FIRST_MULTICAST_LID
            and fields["neighbor_mtu"] <= code_of_mtu(port.config.max_mtu)
            and fields["operational_vls"] in _LANES_OF_CODE
            and (state in (0, PortState.DOWN, port.state) or (port.state, state) in _STATE_MOVES)
        )
        if not is_valid:
            raise _Refused(Status.BAD_VALUE)
        self.settings = {name: fields[name] for name in self.settings}
        for name, counter in _VIOLATIONS.items():
            if fields[name] == 0:
                self._cleared_at[name] = port.counters[counter]
        port.lid = fields["lid"]
        port.readdress()
        if state:
            # A link that is told to go down trains again at once.
            port.enter(PortState.INIT if state == PortState.DOWN else PortState(state))


def _ends_here(header: dict[str, int], route: Route) -> bool:
    """Return whether an SMP is a request that is at the end of its way. An HCA forwards none."""
    if header["method"] == Method.GET_RESPONSE:
        return False
    if header["management_class"] == ManagementClass.LID_ROUTED:
        return route.dlid != PERMISSIVE_LID
    return (
        header["management_class"] == ManagementClass.DIRECTED_ROUTE
        and not header["is_returning"]
        and header["hop_pointer"] == header["hop_count"] <= _MAX_HOPS
        and header["directed_dlid"] == PERMISSIVE_LID
    )
