"""A suspended vNIC's state, as the blocks that SAVE gives and RESTORE takes."""

from goldwire.regs.virtio import SAVED_DEVICE_SIZE, SavedBlock, SavedDevice, SavedQueue, VnicResult
from goldwire.virtio.limits import FILTER_ADDRESSES, STATE_VERSION
from goldwire.virtio.queue import Queue, fits
from goldwire.virtio.spec import MAC_BYTES, Rings
from goldwire.virtio.vnic import Vnic

BLOCK_BYTES = SAVED_DEVICE_SIZE

_ENTRY_BYTES = 8
_ENTRIES_IN_BLOCK = BLOCK_BYTES // _ENTRY_BYTES
_BLOCK_BITS = 8 * BLOCK_BYTES
_BLOCK_MASK = (1 << _BLOCK_BITS) - 1
_SETTINGS = [name for name in SavedDevice._fields if name not in ("version", "pairs", "mtu")]


def save_block(vnic: Vnic, index: int) -> bytes:
    settings = vnic.settings
    if index == SavedBlock.DEVICE:
        fields = {name: getattr(settings, name) for name in _SETTINGS}
        return SavedDevice(STATE_VERSION, vnic.pairs, vnic.mtu, **fields).pack()
    if index < SavedBlock.VLANS:
        first = (index - SavedBlock.ADDRESSES) * _ENTRIES_IN_BLOCK
        entries = settings.filter[: settings.addresses][first : first + _ENTRIES_IN_BLOCK]
        return b"".join(mac.ljust(_ENTRY_BYTES, b"\0") for mac in entries).ljust(BLOCK_BYTES, b"\0")
    if index < SavedBlock.CONTROL_QUEUE:
        bits = settings.vlans >> (index - SavedBlock.VLANS) * _BLOCK_BITS
        return (bits & _BLOCK_MASK).to_bytes(BLOCK_BYTES, "little")
    queue = _queue(vnic, index)
    size, descriptors, available, used = queue.rings
    return SavedQueue(descriptors, available, used, size, queue.taken, queue.ready).pack()


def restore_block(vnic: Vnic, index: int, block: bytes) -> VnicResult:
    settings = vnic.settings
    if index == SavedBlock.DEVICE:
        return _restore_device(vnic, SavedDevice.unpack(block))
    if index < SavedBlock.VLANS:
        first = (index - SavedBlock.ADDRESSES) * _ENTRIES_IN_BLOCK
        entries = [block[at : at + MAC_BYTES] for at in range(0, BLOCK_BYTES, _ENTRY_BYTES)]
        settings.filter[first : first + _ENTRIES_IN_BLOCK] = entries
    elif index < SavedBlock.CONTROL_QUEUE:
        shift = (index - SavedBlock.VLANS) * _BLOCK_BITS
        settings.vlans &= ~(_BLOCK_MASK << shift)
        settings.vlans |= int.from_bytes(block, "little") << shift
    else:
        saved = SavedQueue.unpack(block)
        rings = Rings(saved.size, saved.descriptors, saved.available, saved.used)
        if saved.ready and not fits(rings, vnic.window):
            return VnicResult.INVALID
        queue = _queue(vnic, index)
        queue.rings = rings
        queue.set_ready(bool(saved.ready), saved.position if saved.ready else 0)
    return VnicResult.OK


def _restore_device(vnic: Vnic, saved: SavedDevice) -> VnicResult:
    if (saved.version, saved.pairs, saved.mtu) != (STATE_VERSION, vnic.pairs, vnic.mtu):
        return VnicResult.INCOMPATIBLE
    if not 1 <= saved.active_pairs <= vnic.pairs or saved.addresses > FILTER_ADDRESSES:
        return VnicResult.INVALID
    for name in _SETTINGS:
        setattr(vnic.settings, name, getattr(saved, name))
    return VnicResult.OK


def _queue(vnic: Vnic, index: int) -> Queue:
    if index == SavedBlock.CONTROL_QUEUE:
        return vnic.control_queue
    return vnic.data_queues[index - SavedBlock.DATA_QUEUES]
