"""Puts a front end's rings into a vNIC and takes them out again, as saved state."""

from goldwire.driver.virtio import HostDriver, Vnic
from goldwire.driver.virtio.state import SavedState
from goldwire.regs.virtio import SavedBlock, SavedDevice, SavedQueue
from goldwire.vhost_user.ring import Ring
from goldwire.virtio.limits import STATE_VERSION
from goldwire.virtio.saved import BLOCK_BYTES
from goldwire.virtio.spec import Feature, Status

# The front end keeps the configuration space, the control queue and so the guest's real address.
_MAC = bytes.fromhex("020000000000")
_RUNNING = Status.ACKNOWLEDGE | Status.DRIVER | Status.FEATURES_OK | Status.DRIVER_OK


def start(host: HostDriver, number: int, window: range, features: int, rings: list[Ring]) -> Vnic:
    """A running, promiscuous vNIC of the largest MTU, with the rings that are started."""
    receivers = [ring.is_live for ring in rings[::2]]
    device = SavedDevice(
        version=STATE_VERSION,
        pairs=host.max_pairs,
        mtu=host.max_mtu,
        device_status=_RUNNING,
        promiscuous=True,
        active_pairs=max([*receivers, False].index(False), 1),
        features=features | Feature.MQ | Feature.CTRL_VQ,
        mac=_MAC,
    )
    blocks = [device.pack(), *[bytes(BLOCK_BYTES)] * (SavedBlock.DATA_QUEUES - 1)]
    for ring in rings:
        blocks.append(SavedQueue(*ring.addresses, ring.size, ring.position, ring.is_live).pack())
    state = SavedState(_MAC, 0, len(window), blocks).pack()
    vnic = host.restore_vnic(state, host_address=window.start, number=number)
    vnic.resume()
    return vnic


def stop(vnic: Vnic, rings: list[Ring]) -> None:
    """Note in each ring how far the vNIC has come, which stays suspended."""
    vnic.suspend()
    blocks = SavedState.unpack(vnic.save()).blocks[SavedBlock.DATA_QUEUES :]
    for ring, queue in zip(rings, map(SavedQueue.unpack, blocks), strict=True):
        if queue.ready:
            ring.position = queue.position
