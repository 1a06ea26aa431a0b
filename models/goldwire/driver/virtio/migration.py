"""Moves a running vNIC, with its guest's memory, to another device."""

from goldwire.driver.virtio.errors import VirtioError
from goldwire.driver.virtio.host import HostDriver
from goldwire.driver.virtio.state import SavedState
from goldwire.driver.virtio.vnic import Vnic
from goldwire.virtio.limits import PAGE_BYTES
from goldwire.virtio.spec import Feature, Status


class Migration:
    """Adds `target`, turns the log on and copies all memory once, while `source` goes on working.

    From then on only the pages that the log names are copied.
    """

    def __init__(self, source: Vnic, destination: HostDriver, *, number: int | None = None) -> None:
        self._source = source
        self._is_over = False
        source.start_log()
        try:
            self.target = destination.add_vnic(
                source.mac,
                mtu=source.mtu,
                pairs=source.pairs,
                memory_bytes=len(source.window),
                guest_address=source.memory.start,
                number=number,
                suspended=True,
            )
        except VirtioError:
            source.stop_log()
            raise
        source._is_migrating = True
        for page in range(len(source.window) // PAGE_BYTES):
            self._copy(page)

    def copy_dirty_pages(self) -> int:
        """Make one more round, and return the number of pages that it copied."""
        self._check_open()
        pages = self._source._take_dirty_pages()
        for page in pages:
            self._copy(page)
        return len(pages)

    def finish(self) -> Vnic:
        """With the guest paused: stop the source, and return the target, running in its place.

        The source stays, suspended, until the caller has steered its traffic away and removes it.
        """
        self._check_open()
        source, target = self._source, self.target
        if not source.suspended:
            source.suspend()
        self.copy_dirty_pages()
        state = source.save()
        target.restore(state)
        self._is_over = True
        source.stop_log()
        target.resume()
        device = SavedState.unpack(state).device
        started = Status.FEATURES_OK | Status.DRIVER_OK
        if device.device_status & started == started and device.features & Feature.GUEST_ANNOUNCE:
            target.announce()
        return target

    def cancel(self) -> None:
        """Remove the target, and leave the source running."""
        self._check_open()
        self._is_over = True
        self.target.remove()
        self._source.stop_log()
        if self._source.suspended:
            self._source.resume()

    def _copy(self, page: int) -> None:
        address = self._source.memory.start + page * PAGE_BYTES
        self.target.memory.write(address, self._source.memory.read(address, PAGE_BYTES))

    def _check_open(self) -> None:
        if self._is_over:
            raise VirtioError("the migration is over")
