"""The virtio-mmio registers through which a guest reaches its vNIC."""

from collections.abc import Callable

from goldwire.regs.virtio import VnicFault
from goldwire.virtio.limits import LARGEST_QUEUE, OFFERED_FEATURES, VENDOR
from goldwire.virtio.queue import Queue, fits
from goldwire.virtio.spec import (
    MAGIC,
    MMIO_VERSION,
    NEED_CONTROL_QUEUE,
    NET_CONFIG,
    NETWORK_DEVICE,
    Feature,
    LinkStatus,
    Mmio,
    Status,
)
from goldwire.virtio.vnic import Vnic

WORD_MASK = 0xFFFF_FFFF

#: Returns once the vNIC has finished all the chains that it has taken.
Drain = Callable[[Vnic], None]

_IDENTITY: dict[int, int] = {Mmio.MAGIC: MAGIC, Mmio.VERSION: MMIO_VERSION, Mmio.VENDOR_ID: VENDOR}
_SHARED_MEMORY = range(0xB0, 0xC0)  # all ones say that there is none
_DRIVER_BITS = sum(Status) - Status.NEEDS_RESET
_NO_FEATURE_WORD = 2
_NO_QUEUE = 0xFF
_NO_SIZE = 0xFFFF
_AREAS: dict[int, str] = {
    Mmio.QUEUE_DESCRIPTORS: "descriptors",
    Mmio.QUEUE_AVAILABLE: "available",
    Mmio.QUEUE_USED: "used",
}


def read(vnic: Vnic | None, offset: int) -> int:
    if vnic is None or offset in _IDENTITY:
        return _IDENTITY.get(offset, 0)
    settings = vnic.settings
    queue = vnic.queue(settings.queue_select)
    match offset:
        case Mmio.DEVICE_ID:
            return NETWORK_DEVICE
        case Mmio.DEVICE_FEATURES:
            return OFFERED_FEATURES >> 32 * settings.device_features_select & WORD_MASK
        case Mmio.QUEUE_SIZE_MAX:
            return LARGEST_QUEUE if queue else 0
        case Mmio.QUEUE_READY:
            return int(queue is not None and queue.ready)
        case Mmio.INTERRUPT_STATUS:
            return int(settings.interrupt_status)
        case Mmio.STATUS:
            return int(settings.device_status)
        case Mmio.CONFIG_GENERATION:
            return settings.generation
    if offset >= Mmio.CONFIG:
        link = LinkStatus.LINK_UP | (LinkStatus.ANNOUNCE if settings.announce else 0)
        config = NET_CONFIG.pack(settings.mac, link, vnic.pairs, vnic.mtu)
        return int.from_bytes(config[offset - Mmio.CONFIG :][:4], "little")
    return WORD_MASK if offset in _SHARED_MEMORY else 0


def write(vnic: Vnic, offset: int, value: int, drain: Drain) -> None:
    settings = vnic.settings
    match offset:
        case Mmio.DEVICE_FEATURES_SELECT:
            settings.device_features_select = min(value, _NO_FEATURE_WORD)
        case Mmio.DRIVER_FEATURES_SELECT:
            settings.driver_features_select = min(value, _NO_FEATURE_WORD)
        case Mmio.DRIVER_FEATURES:
            half = settings.driver_features_select
            if half < _NO_FEATURE_WORD and not settings.device_status & Status.FEATURES_OK:
                settings.features = _with_half(settings.features, half, value)
        case Mmio.QUEUE_SELECT:
            settings.queue_select = min(value, _NO_QUEUE)
        case Mmio.QUEUE_NOTIFY:
            if (queue := vnic.queue(value)) and queue.ready:
                queue.poll_due = True
        case Mmio.INTERRUPT_ACK:
            settings.interrupt_status = int(settings.interrupt_status) & ~value
        case Mmio.STATUS if value:
            refused = 0 if _are_acceptable(settings.features) else Status.FEATURES_OK
            settings.device_status |= value & _DRIVER_BITS & ~int(refused)
        case Mmio.STATUS:
            drain(vnic)
            vnic.reset()
        case _:
            if queue := vnic.queue(settings.queue_select):
                _write_queue(vnic, queue, offset, value, drain)


def _write_queue(vnic: Vnic, queue: Queue, offset: int, value: int, drain: Drain) -> None:
    if queue.ready:
        if offset == Mmio.QUEUE_READY and not value & 1:
            drain(vnic)
            queue.set_ready(False)
    elif offset == Mmio.QUEUE_READY and value & 1:
        if fits(queue.rings, vnic.window):
            queue.set_ready(True)
        else:
            vnic.fail(VnicFault.RING)
    elif offset == Mmio.QUEUE_SIZE:
        queue.rings = queue.rings._replace(size=min(value, _NO_SIZE))
    elif area := _AREAS.get(offset & ~4):
        address = _with_half(getattr(queue.rings, area), offset // 4 % 2, value)
        queue.rings = queue.rings._replace(**{area: address})


def _with_half(whole: int, half: int, value: int) -> int:
    return whole & ~(WORD_MASK << 32 * half) | value << 32 * half


def _are_acceptable(features: int) -> bool:
    if features & ~int(OFFERED_FEATURES) or not features & Feature.VERSION_1:
        return False
    return bool(features & Feature.CTRL_VQ or not features & NEED_CONTROL_QUEUE)
