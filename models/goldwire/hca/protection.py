"""Regions and windows: which key lets whom reach which bytes."""

from collections.abc import Sequence
from dataclasses import dataclass

from goldwire.hca.config import HcaConfig
from goldwire.hca.errors import WorkError
from goldwire.regs.hca import Access, BindSegment, GatherEntry, WcStatus

KEY_TAG_BITS = 8
#: Access that changes memory, which a region must also allow locally.
REMOTE_CHANGE = Access.REMOTE_WRITE | Access.REMOTE_ATOMIC


@dataclass(frozen=True, slots=True)
class Region:
    key: int
    pd: int
    access: int
    start: int
    end: int
    #: Added to a virtual page number, gives that page's index in the page table.
    page_bias: int


@dataclass(frozen=True, slots=True)
class Binding:
    """What a window was bound to, and through which QP."""

    region_key: int
    qpn: int
    access: int
    start: int
    end: int


@dataclass(slots=True)
class Window:
    key: int
    pd: int
    binding: Binding | None = None


#: A range that has passed its checks: region, virtual address and length.
Segment = tuple[Region, int, int]


class Protection:
    """The two key tables. A key's index selects an entry, and then the whole key is compared."""

    def __init__(self, config: HcaConfig) -> None:
        self.regions: dict[int, Region] = {}
        self.windows: dict[int, Window] = {}
        self._region_mask = config.regions - 1
        self._window_mask = config.windows - 1

    def region_slot(self, key: int) -> int:
        return key >> KEY_TAG_BITS & self._region_mask

    def window_slot(self, key: int) -> int:
        return key >> KEY_TAG_BITS & self._window_mask

    def window_of_any_tag(self, key: int) -> Window | None:
        window = self.windows.get(self.window_slot(key))
        return window if window and window.key >> KEY_TAG_BITS == key >> KEY_TAG_BITS else None

    def check_local(self, entries: Sequence[GatherEntry], pd: int, access: int) -> list[Segment]:
        """Return the segments of a scatter/gather list, or raise `WorkError`."""
        segments = []
        for address, length, key in entries:
            region = self._region(key, pd, access, address, length)
            if region is None:
                raise WorkError(WcStatus.LOC_PROT_ERR)
            segments.append((region, address, length))
        return segments

    def check_remote(
        self, key: int, pd: int, qpn: int, access: int, address: int, length: int
    ) -> Region | None:
        """Return the region behind an R_Key, if a peer of this QP may use the range so."""
        region = self._region(key, pd, access, address, length)
        if region is not None:
            return region
        binding = self.binding(key, pd)
        if binding is None or binding.qpn != qpn or not _permits(binding, access, address, length):
            return None
        return self._region(binding.region_key, pd, _needed_to_bind(access), address, length)

    def binding(self, key: int, pd: int) -> Binding | None:
        window = self.windows.get(self.window_slot(key))
        return window.binding if window and window.key == key and window.pd == pd else None

    def bind(self, request: BindSegment, pd: int, qpn: int) -> None:
        """Bind a free window, or raise `WorkError`."""
        address, length, region_key, window_key, access = request
        window = self.window_of_any_tag(window_key)
        region = self._region(region_key, pd, _needed_to_bind(access), address, length)
        if window is None or window.pd != pd or window.binding or region is None:
            raise WorkError(WcStatus.MW_BIND_ERR)
        window.key = window_key
        window.binding = Binding(region_key, qpn, access, address, address + length)

    def invalidate(self, key: int, pd: int) -> None:
        """Free a bound window, or raise `WorkError`."""
        if self.binding(key, pd) is None:
            raise WorkError(WcStatus.MW_BIND_ERR)
        self.windows[self.window_slot(key)].binding = None

    def _region(self, key: int, pd: int, access: int, address: int, length: int) -> Region | None:
        region = self.regions.get(key >> KEY_TAG_BITS & self._region_mask)
        if region is None or region.key != key or region.pd != pd:
            return None
        return region if _permits(region, access, address, length) else None


def _permits(grant: Region | Binding, access: int, address: int, length: int) -> bool:
    return grant.access & access == access and grant.start <= address <= grant.end - length


def _needed_to_bind(window_access: int) -> int:
    return Access.MW_BIND | (Access.LOCAL_WRITE if window_access & REMOTE_CHANGE else 0)
