"""The port's addresses and keys, and how a path is resolved against them."""

from dataclasses import dataclass
from ipaddress import IPv6Address

from goldwire.driver.hca.device import HcaDevice
from goldwire.driver.hca.errors import VerbsError, check_bits, check_range
from goldwire.regs.hca import (
    PORT_STATUS,
    AddressVector,
    Command,
    Feature,
    GidArgs,
    GidType,
    PkeyArgs,
)
from goldwire.verbs.address import (
    GID_BYTES,
    MAC_BYTES,
    AHAttr,
    Gid,
    GidEntry,
    Mac,
    Neighbours,
    gid_address,
    gid_bytes,
    implied_mac,
    is_ipv4,
    mac_bytes,
    source_port,
)
from goldwire.verbs.flags import PortState
from goldwire.wire import DEFAULT_PKEY

_MAX_VLAN = 4094


@dataclass(frozen=True, kw_only=True)
class PortAttr:
    """`ibv_port_attr`. Only an InfiniBand port has a LID, from its subnet manager."""

    state: PortState
    lid: int


class Port:
    """Keeps a copy of the device's GID and P_Key tables, which cannot be read back."""

    def __init__(self, device: HcaDevice, mac: Mac) -> None:
        self._device = device
        self.native = Feature.INFINIBAND in device.attr.features
        self.mac = mac_bytes(mac, "mac")
        self.gids: dict[int, GidEntry] = {}
        self.pkeys = [DEFAULT_PKEY] + [0] * (device.attr.max_pkeys - 1)
        self.neighbours = Neighbours()
        device.set_mac(self.mac)

    def query(self) -> PortAttr:
        status = PORT_STATUS.decode(self._device.bus.read32(PORT_STATUS.offset))
        return PortAttr(state=PortState(status["state"]), lid=status["lid"])

    def add_gid(self, address: Gid, gid_type: GidType | None, vlan: int | None) -> int:
        gid = gid_bytes(address, "address")
        if gid_type is None:
            gid_type = GidType.INFINIBAND if self.native else GidType.ROCE_V2
        self._check_gid(gid, gid_type, vlan)
        table_size = self._device.attr.gid_tbl_len
        index = next((index for index in range(table_size) if index not in self.gids), None)
        if index is None:
            raise VerbsError(f"all {table_size} entries of the GID table are in use")
        arguments = GidArgs(
            gid=gid, index=index, kind=gid_type, has_vlan=vlan is not None, vlan_id=vlan or 0
        )
        self._device.execute(Command.SET_GID, arguments.pack(), f"GID {gid_address(gid)}")
        self.gids[index] = GidEntry(gid=IPv6Address(gid), gid_type=gid_type, vlan=vlan)
        self.neighbours[gid] = self.mac
        return index

    def del_gid(self, index: int) -> None:
        self.gid_entry(index, "index")
        arguments = GidArgs(index=index, kind=GidType.UNUSED)
        self._device.execute(Command.SET_GID, arguments.pack(), f"GID entry {index}")
        del self.gids[index]

    def gid_entry(self, index: int, name: str) -> GidEntry:
        if not isinstance(index, int) or index not in self.gids:
            raise VerbsError(f"{name} {index!r} names an empty entry of the GID table")
        return self.gids[index]

    def set_pkey(self, index: int, pkey: int) -> None:
        check_range("index", index, 0, len(self.pkeys) - 1)
        check_bits("pkey", pkey, 16)
        arguments = PkeyArgs(pkey=pkey, index=index)
        self._device.execute(Command.SET_PKEY, arguments.pack(), f"P_Key entry {index}")
        self.pkeys[index] = pkey

    def address_vector(self, path: AHAttr, local_qpn: int, remote_qpn: int) -> bytes:
        """Return the record that tells the device how to reach a peer."""
        if not isinstance(path, AHAttr):
            raise VerbsError(f"a path must be an AHAttr, not {path!r}")
        dgid, dmac = self._native_address(path) if self.native else self._ethernet_address(path)
        udp_sport = path.udp_sport
        if udp_sport is None:
            udp_sport = source_port(path.flow_label, local_qpn, remote_qpn)
        return AddressVector(
            dgid=dgid,
            dmac=dmac,
            udp_source_port=udp_sport,
            flow_label=path.flow_label,
            sl=path.sl,
            sgid_index=path.sgid_index,
            traffic_class=path.traffic_class,
            hop_limit=path.hop_limit,
        ).pack()

    def _check_gid(self, gid: bytes, gid_type: GidType, vlan: int | None) -> None:
        require = self._device.require
        allowed = [GidType.INFINIBAND] if self.native else [GidType.ROCE_V1, GidType.ROCE_V2]
        if gid_type not in allowed:
            names = " or ".join(kind.name for kind in allowed)
            raise VerbsError(f"gid_type must be {names} on this port, not {gid_type!r}")
        if gid_address(gid).is_multicast:
            raise VerbsError(f"address {gid_address(gid)} is multicast; attach a QP to it instead")
        if gid_type == GidType.ROCE_V1:
            require(Feature.ROCE_V1, "a RoCEv1 GID")
        if gid_type == GidType.ROCE_V2 and not is_ipv4(gid):
            require(Feature.IPV6, "an IPv6 address")
        if vlan is not None:
            require(Feature.VLAN, "vlan")
            check_range("vlan", vlan, 0, _MAX_VLAN)

    def _native_address(self, path: AHAttr) -> tuple[bytes, bytes]:
        if not path.dlid:
            raise VerbsError("a path on native InfiniBand needs a dlid")
        check_range("sgid_index", path.sgid_index, 0, self._device.attr.gid_tbl_len - 1)
        has_grh = path.dgid is not None
        dgid = bytes(GID_BYTES) if path.dgid is None else gid_bytes(path.dgid, "dgid")
        return dgid, (path.dlid.to_bytes(2, "big") + bytes([has_grh])).ljust(MAC_BYTES, b"\0")

    def _ethernet_address(self, path: AHAttr) -> tuple[bytes, bytes]:
        if path.dgid is None:
            raise VerbsError("a path over Ethernet needs a dgid")
        dgid = gid_bytes(path.dgid, "dgid")
        source = self.gid_entry(path.sgid_index, "sgid_index")
        if source.gid_type == GidType.ROCE_V2 and is_ipv4(dgid) != is_ipv4(source.gid.packed):
            raise VerbsError(
                f"dgid {gid_address(dgid)} and sgid_index {path.sgid_index} "
                f"({gid_address(source.gid.packed)}) are of different IP versions"
            )
        dmac = path.dmac or self.neighbours.get(dgid) or implied_mac(dgid)
        if dmac is None:
            raise VerbsError(f"dgid {gid_address(dgid)} is no known neighbour: give a dmac")
        return dgid, mac_bytes(dmac, "dmac")
