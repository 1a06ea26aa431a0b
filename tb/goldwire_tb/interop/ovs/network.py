"""The ports, tunnels and values that rules and frames share."""

from typing import NamedTuple

UPLINK = 0
PLAIN_PORTS = (1, 2, 3)
LOCAL_MAC, REMOTE_MAC = "02:00:00:00:aa:01", "02:00:00:00:aa:02"
#: The local and the remote end of the tunnels, by IP version.
TUNNEL_ENDS = {4: ("203.0.113.1", "203.0.113.2"), 6: ("2001:db8:aa::1", "2001:db8:aa::2")}
#: None that Wireshark knows, since the payloads mean nothing.
L4_PORTS = (40001, 40002, 40130, 61007)
DSCPS = (0, 26, 46)

_FIRST_TUNNEL_PORT = 10


class Tunnel(NamedTuple):
    kind: str
    ip_version: int

    @property
    def name(self) -> str:
        return f"{self.kind}{self.ip_version}"

    @property
    def ovs_port(self) -> int:
        return _FIRST_TUNNEL_PORT + TUNNELS.index(self)

    def ovs_key(self, tunnel_id: int) -> int:
        """Open vSwitch's NVGRE is GRE with a key, whose low byte is the flow ID."""
        return tunnel_id << 8 if self.kind == "nvgre" else tunnel_id


TUNNELS = [Tunnel(kind, version) for kind in ("vxlan", "geneve", "nvgre") for version in (4, 6)]
