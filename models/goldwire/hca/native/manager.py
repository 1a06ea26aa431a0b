"""As much of a subnet manager as it takes to bring one port up."""

from goldwire.hca.native.agent import DEFAULT_GID_PREFIX
from goldwire.hca.native.smp import (
    FIRST_MULTICAST_LID,
    MAD_SIZE,
    MAD_VERSION,
    PERMISSIVE_LID,
    PORT_INFO,
    SMP_HEADER,
    Attribute,
    ManagementClass,
    Method,
    smp_frame,
)
from goldwire.hca.port import PortState

_SET_NEIGHBORS_PORT_INFO = {
    "base_version": MAD_VERSION,
    "management_class": ManagementClass.DIRECTED_ROUTE,
    "class_version": MAD_VERSION,
    "method": Method.SET,
    "hop_pointer": 1,
    "hop_count": 1,
    "attribute": Attribute.PORT_INFO,
    "directed_slid": PERMISSIVE_LID,
    "directed_dlid": PERMISSIVE_LID,
}


def activation_frames(lid: int) -> list[bytes]:
    """Return the two SMPs that give the port that receives them this LID and make it Active."""
    if not 0 < lid < FIRST_MULTICAST_LID:
        raise ValueError(f"a port's LID is from 1 to {FIRST_MULTICAST_LID - 1:#x}, not {lid:#x}")
    frames = []
    for state in (PortState.ARMED, PortState.ACTIVE):
        info = PORT_INFO.pack({"gid_prefix": DEFAULT_GID_PREFIX, "lid": lid, "state": state})
        mad = (SMP_HEADER.pack(_SET_NEIGHBORS_PORT_INFO) + info).ljust(MAD_SIZE, b"\0")
        frames.append(smp_frame(mad, slid=PERMISSIVE_LID, dlid=PERMISSIVE_LID))
    return frames
