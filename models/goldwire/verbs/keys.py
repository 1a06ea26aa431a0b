"""Memory regions and type 2 windows: the objects that keys name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goldwire.driver.hca.device import PAGE_SIZE
from goldwire.driver.hca.errors import VerbsError, check_bits, check_bytes, check_range
from goldwire.regs.hca import Command, Feature, PageArgs, RegionArgs
from goldwire.verbs.buffer import Buffer, check_span, pages_spanned
from goldwire.verbs.flags import ALL_ACCESS, Access
from goldwire.verbs.resource import Resource
from goldwire.verbs.work import SGE

if TYPE_CHECKING:
    from goldwire.driver.hca.table import SlotTable
    from goldwire.verbs.context import Context
    from goldwire.verbs.pd import PD

TAG_BITS = 8
TAG_MASK = (1 << TAG_BITS) - 1

# Keys that the driver picks: regions and windows come from separate halves of the space.
REGION_INDICES = range(1, 1 << 23)
WINDOW_INDICES = range(1 << 23, 1 << 24)


def inc_rkey(rkey: int) -> int:
    """Return the key with its tag advanced, for a window's next bind: `ibv_inc_rkey`."""
    return rkey & ~TAG_MASK | rkey + 1 & TAG_MASK


def _choose_key(context: Context, table: SlotTable[MR] | SlotTable[MW], key: int | None) -> int:
    # The device looks a key up in both tables, and a bind can give a window any tag.
    def owner_of(index: int) -> MR | MW | None:
        return context._regions.get(index) or context._windows.get(index)

    if key is None:
        return table.next_free(avoid=owner_of) << TAG_BITS
    check_bits("key", key, 32)
    index = key >> TAG_BITS
    table.check_free(index, f"key {key:#x}")
    if namesake := owner_of(index):
        raise VerbsError(f"key {key:#x} differs from that of {namesake} in its tag alone")
    return key


class MR(Resource):
    """A registered range of a buffer. Offsets count from the region's first byte."""

    def __init__(
        self,
        pd: PD,
        buffer: Buffer,
        access: int,
        *,
        key: int | None,
        offset: int,
        length: int | None,
        owns_buffer: bool,
    ) -> None:
        check_range("access", access, 0, ALL_ACCESS)
        if (
            access & (Access.REMOTE_WRITE | Access.REMOTE_ATOMIC)
            and not access & Access.LOCAL_WRITE
        ):
            raise VerbsError("access with REMOTE_WRITE or REMOTE_ATOMIC needs LOCAL_WRITE too")
        self.pd = pd
        self.buffer = buffer
        self.access = Access(access)
        self.length = check_span(buffer, buffer.length, offset, length)
        self.addr = buffer.addr + offset
        self.lkey = self.rkey = _choose_key(pd.context, pd.context._regions, key)
        self._offset = offset
        self._owns_buffer = owns_buffer
        self._device = pd.context._device
        name = f"MR {self.lkey:#x}"
        self._register(name)
        pd.context._regions.add(self.lkey >> TAG_BITS, self)
        super().__init__(name, [pd, buffer])

    def read(self, length: int | None = None, offset: int = 0) -> bytes:
        length = check_span(self, self.length, offset, length)
        return self.buffer.read(length, self._offset + offset)

    def write(self, data: bytes, offset: int = 0) -> None:
        data = check_bytes("data", data)
        check_span(self, self.length, offset, len(data))
        self.buffer.write(data, self._offset + offset)

    def sge(self, length: int | None = None, offset: int = 0) -> SGE:
        """Return the scatter/gather entry for a part of the region; by default all of it."""
        length = check_span(self, self.length, offset, length)
        return SGE(self.addr + offset, length, self.lkey)

    def close(self) -> None:
        """Deregister the region, and free the buffer if it was made for this region alone."""
        super().close()
        if self._owns_buffer and not self.buffer._users:
            self.buffer.close()

    def _register(self, name: str) -> None:
        skipped = self.addr // PAGE_SIZE - self.buffer.addr // PAGE_SIZE
        pages = self.buffer.pages[skipped : skipped + pages_spanned(self.addr, self.length)]
        first_page = self._device.page_table.allocate(len(pages)) if pages else 0
        if first_page is None:
            raise VerbsError(f"the device's page table has no room for the {len(pages)} of {name}")
        self._entries = (first_page, len(pages))
        region = RegionArgs(
            address=self.addr,
            length=self.length,
            key=self.lkey,
            first_page=first_page,
            pd=self.pd.pdn,
            access=int(self.access),
        )
        try:
            for index, page in enumerate(pages, first_page):
                self._device.execute(Command.SET_PAGE, PageArgs(page, index).pack(), name)
            self._device.execute(Command.REG_MR, region.pack(), name)
        except VerbsError:
            self._device.page_table.free(*self._entries)
            raise

    def _destroy(self) -> None:
        self._device.execute(Command.DEREG_MR, RegionArgs(key=self.lkey).pack(), repr(self))
        self._device.page_table.free(*self._entries)
        self.pd.context._regions.remove(self.lkey >> TAG_BITS)


class MW(Resource):
    """A type 2 window. A BIND_MW work request gives it a range, and a key with a new tag."""

    def __init__(self, pd: PD, key: int | None) -> None:
        context = pd.context
        context._device.require(Feature.WINDOWS, "a memory window")
        self.pd = pd
        self.rkey = _choose_key(context, context._windows, key)
        name = f"MW {self.rkey:#x}"
        context._device.execute(Command.ALLOC_MW, RegionArgs(key=self.rkey, pd=pd.pdn).pack(), name)
        context._windows.add(self.rkey >> TAG_BITS, self)
        super().__init__(name, [pd])

    def _destroy(self) -> None:
        context = self.pd.context
        context._device.execute(Command.DEALLOC_MW, RegionArgs(key=self.rkey).pack(), repr(self))
        context._windows.remove(self.rkey >> TAG_BITS)
